"""Scanning in this process."""

import itertools
import json
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

from emberwatch.core.results import Failure, Result
from emberwatch.media.pictures import Decoder
from emberwatch.media.sources import Item, Shot, shots
from emberwatch.models.detail import Detail
from emberwatch.models.model import Model

Finished = tuple[str, str]
"""A file's path, and its records as JSON."""


def scan_shots(
    frames: Iterable[Shot | Failure], model: Model, detail: Detail
) -> Iterator[tuple[Result | Failure, Decoder | None]]:
    """Each frame's result, and the means to decode it again."""
    for seen in model.detector.detect(frames, detail):
        yield (seen, None) if isinstance(seen, Failure) else (seen.result, seen.shot.decode)


def scan_files(files: Iterable[str], model: Model, detail: Detail, fps: float) -> Generator[Finished]:
    """Scan distinct files, each to its end."""
    found = scan_shots(shots((Item(file, Path(file)) for file in files), fps), model, detail)
    for file, results in itertools.groupby((result for result, _ in found), lambda result: result.source):
        yield file, json.dumps([result.to_record() for result in results])
