"""The model format, the graph runtime, and the detectors that turn frames into results."""
