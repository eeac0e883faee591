"""Labelled pictures: manifests, class folders and their boxes."""
