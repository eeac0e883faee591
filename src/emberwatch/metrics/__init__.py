"""Scores for predictions, and for how far apart two domains are."""
