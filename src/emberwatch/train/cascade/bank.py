"""The features and targets of every training view, computed once and kept on disk."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from emberwatch.core.cores import WORKERS
from emberwatch.core.labels import FIRE
from emberwatch.core.prefetch import ahead
from emberwatch.models.runtime import Graph
from emberwatch.models.tiled.network import TILE, WHOLE
from emberwatch.train.cascade.encoder import LIMIT, TOKENS
from emberwatch.train.cascade.examples import Example, Kind

STEP = LIMIT / 127
_KINDS = (
    set(Kind) - {Kind.TILE, Kind.ENLARGED_TILE, Kind.OUTDOORS},
    set(Kind) - {Kind.VARIED_WHOLE, Kind.ZOOMED, Kind.CLOSER, Kind.ENLARGED_CLOSER, Kind.OUTDOORS_ZOOMED},
)
"""The views in the bank of deep features, and in the tiles' bank."""
_MAX_ROWS = 12


@dataclass(frozen=True)
class Bank:
    """One branch's views. The last column of `truth` is fire; `rows` is padded with its first column."""

    tokens: np.ndarray
    kinds: np.ndarray
    rows: np.ndarray
    sought: np.ndarray
    truth: np.ndarray
    cells: np.ndarray

    @classmethod
    def open(cls, folder: Path, branch: int) -> "Bank":
        """Open what `add_views` wrote."""
        targets = load_file(folder / f"{TOKENS[branch]}.safetensors")
        views, _, side, _ = targets["cells"].shape
        tokens = np.memmap(folder / f"{TOKENS[branch]}.int8", np.int8, "c")
        return cls(np.asarray(tokens).reshape(views, side * side + 1, -1), **targets)

    def batch(self, views: np.ndarray) -> torch.Tensor:
        """The tokens of some views, in units of `STEP`."""
        return torch.from_numpy(self.tokens).index_select(0, torch.from_numpy(views))

    def within(self, rows: np.ndarray) -> np.ndarray:
        """Which views draw on none but the chosen rows."""
        inside: np.ndarray = rows[self.rows].all(axis=1)
        return inside


def add_views(folder: Path, graph: Graph, examples: Iterable[Example], outputs: Sequence[str]) -> None:
    """Compute the features and targets of some views, and add them to the banks in `folder`."""

    def encode(example: Example) -> dict[int, tuple[np.ndarray, dict[str, np.ndarray]]]:
        branches = [branch for branch in (WHOLE, TILE) if example.kind in _KINDS[branch]]
        found = graph.run(example.scene.pixels, [TOKENS[branch] for branch in branches])
        side = round((len(found[0]) - 1) ** 0.5)
        targets: dict[str, np.ndarray] = {
            "kinds": np.array(example.kind, np.int8),
            "rows": np.array([*example.rows, *example.rows[:1] * (_MAX_ROWS - len(example.rows))], np.int32),
            "sought": np.array(example.sought, np.int32),
            "truth": np.array([example.scene.labels.get(name, np.nan) for name in (*outputs, FIRE)], np.float32),
            "cells": np.array([example.scene.cells(name, side) for name in outputs], np.float16),
        }
        return {
            branch: (np.rint(tokens / STEP).clip(-127, 127).astype(np.int8), targets)
            for branch, tokens in zip(branches, found, strict=True)
        }

    written: list[list[dict[str, np.ndarray]]] = [[], []]
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(WORKERS))
        files = [stack.enter_context((folder / f"{name}.int8").open("ab")) for name in TOKENS]
        for job in ahead((pool.submit(encode, example) for example in examples), 8 * WORKERS):
            for branch, (tokens, targets) in job.result().items():
                files[branch].write(tokens.data)
                written[branch].append(targets)
    for name, views in zip(TOKENS, written, strict=True):
        if views:
            path = folder / f"{name}.safetensors"
            earlier = load_file(path) if path.exists() else {}
            added = {key: np.stack([view[key] for view in views]) for key in views[0]}
            save_file({key: np.concatenate([earlier.get(key, new[:0]), new]) for key, new in added.items()}, path)
