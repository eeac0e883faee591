"""Scoring a model against labelled pictures, and the report of that."""
