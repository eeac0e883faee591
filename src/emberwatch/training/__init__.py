"""Fitting networks with PyTorch, and saving them as models. Needs the `train` extra."""
