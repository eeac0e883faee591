"""Labelled pictures: readers, tools and drawn fire."""

from emberwatch.data.tools import dedupe, fuse, import_public, statistics

__all__ = ["dedupe", "fuse", "import_public", "statistics"]
