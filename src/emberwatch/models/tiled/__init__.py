"""Detectors that see a frame whole and in tiles. Only `models` and the recipes that train them import this."""
