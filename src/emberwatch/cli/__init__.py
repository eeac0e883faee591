"""The command line. Each command is a thin front for one Python call."""
