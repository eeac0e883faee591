"""Labelled pictures: readers, tools and drawn fire."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emberwatch.data.tools import dedupe, fuse, import_public, statistics

__all__ = ["dedupe", "fuse", "import_public", "statistics"]


def __getattr__(name: str) -> Any:
    """Import the tools on first use: reading a table must not wait for the decoders of pictures and video."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.tools"), name)
