"""An operator's corrections, and the list of frames that are most worth correcting."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emberwatch.adapt.footage import Mark, SiteFrame
from emberwatch.core.errors import DataError
from emberwatch.core.labels import FIRE
from emberwatch.core.spreadsheet import csv_line
from emberwatch.data.manifest import CORNERS, corners_of, label_value, resolve_path
from emberwatch.data.tables import read_table
from emberwatch.media.sources import Shot
from emberwatch.models.adapter import unit_length


@dataclass(frozen=True)
class _Correction:
    place: str
    time_s: float | None
    fire: bool
    box: tuple[float, float, float, float] | None


class Corrections:
    """A CSV with `path`, `fire` and, for a video's frame, `time_s`. A row with `fire` empty says nothing.

    A row with `x0`, `y0`, `x1` and `y1` speaks of that region alone.
    """

    def __init__(self, table: Path | None, fps: float) -> None:
        self._half_period_s = 0.5 / fps
        self._by_file: dict[str, list[_Correction]] = defaultdict(list)
        for place, row in read_table(table, {"path", FIRE}) if table else ():
            fire = label_value(row[FIRE], f"{place}: fire")
            if fire is None or table is None:
                continue
            path = resolve_path(table, row["path"])
            path = path if path.is_file() else resolve_path(Path(table.name), row["path"])
            if not path.is_file():
                raise DataError(f"{place}: there is no file {row['path']!r}")
            box = corners_of(row, place) if any(row.get(name) for name in CORNERS) else None
            found = _Correction(place, _seconds(row.get("time_s", ""), place), fire, box)
            self._by_file[os.path.realpath(path)].append(found)

    @property
    def files(self) -> list[str]:
        """The real path of each file that has a correction."""
        return list(self._by_file)

    def covers(self, shot: Shot) -> bool:
        """Whether the frame has a correction."""
        return bool(self._matching(shot))

    def marks(self, shot: Shot) -> list[Mark]:
        """The frame's corrections of single regions."""
        return [Mark(found.box, found.fire) for found in self._matching(shot) if found.box]

    def of(self, shots: Sequence[Shot]) -> np.ndarray:
        """1, 0 or NaN for each frame as a whole. Every correction must be for one of them."""
        matches = [self._matching(shot) for shot in shots]
        unused = {found for rows in self._by_file.values() for found in rows}.difference(*matches)
        if unused:
            raise DataError(
                f"{min(found.place for found in unused)}: no readable frame was sampled there; check time_s and --fps"
            )
        matches = [[found for found in rows if not found.box] for rows in matches]
        for rows in matches:
            if len({found.fire for found in rows}) > 1:
                raise DataError(f"{' and '.join(found.place for found in rows)} disagree about one frame")
        return np.array([rows[0].fire if rows else np.nan for rows in matches], float)

    def _matching(self, shot: Shot) -> list[_Correction]:
        rows = self._by_file.get(os.path.realpath(shot.name), []) if self._by_file else []
        return [
            found
            for found in rows
            if found.time_s is None
            or shot.time_s is None
            or -self._half_period_s < shot.time_s - found.time_s <= self._half_period_s
        ]


def _seconds(cell: str, place: str) -> float | None:
    try:
        return float(np.polyval([float(part) for part in cell.replace(",", ".").split(":")], 60)) if cell else None
    except ValueError:
        raise DataError(f"{place}: time_s is {cell!r}; expected seconds, or h:mm:ss") from None


def worth_labelling(
    frames: Sequence[SiteFrame], scores: np.ndarray, corrected: np.ndarray, count: int = 24
) -> list[int]:
    """The frames that the model is least sure of, passing over those that resemble one already listed."""
    features = unit_length(np.concatenate([frame.scene.features for frame in frames]))
    doubt = np.where(corrected, -np.inf, scores * (1 - scores) + 1e-4)
    novelty, ranked = np.ones(len(frames)), []
    for _ in range(min(count, int((~corrected).sum()))):
        ranked.append(int((doubt * novelty).argmax()))
        doubt[ranked[-1]] = -np.inf
        novelty = np.minimum(novelty, np.clip(4 * (1 - features @ features[ranked[-1]]), 0.01, 1))
    return ranked


def labelling_table(frames: Sequence[SiteFrame], scores: Sequence[float]) -> str:
    """A corrections file with its `fire` column still to be filled in."""
    rows = ((os.path.abspath(f.shot.name), f.shot.time_s, score, None) for f, score in zip(frames, scores, strict=True))
    return "".join(map(csv_line, [("path", "time_s", "score", FIRE), *rows]))
