"""Adapting a model to a site from its unlabelled footage. Needs the `train` extra."""
