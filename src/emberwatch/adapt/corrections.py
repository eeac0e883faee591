"""An operator's corrections, and the list of frames that are most worth correcting."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emberwatch.adapt.footage import Mark, SiteFrame
from emberwatch.core.errors import DataError
from emberwatch.core.labels import FIRE
from emberwatch.core.spreadsheet import csv_line
from emberwatch.data.box_tables import CORNER_COLUMNS, CORNERS, corners_of
from emberwatch.data.columns import PATH, Column
from emberwatch.data.label_values import label_value
from emberwatch.data.labelled import Corners
from emberwatch.data.table_paths import file_of
from emberwatch.data.tables import Row, Table, read_table
from emberwatch.media.sources import Shot
from emberwatch.models.adapter import unit_length

_SECONDS = ("seconds", "second", "secs", "sec", "s", "h:mm:ss", "hh:mm:ss", "m:ss", "mm:ss")
_TIME = Column("time_s", ("time", "seconds", "timestamp", "t"), _SECONDS)
_SCORE = Column("score", units=("shares",))
"""It is not used, but its numbers show the decimal mark of a `to-label.csv` that a spreadsheet saved again."""
_CLOCK = re.compile(r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d+(?:[.,]\d*)?)")
_REMARKS = re.compile("note|remark|comment")


@dataclass(frozen=True)
class _Correction:
    place: str
    time_s: float | None
    fire: bool
    box: Corners | None


class Corrections:
    """A CSV with `path`, `fire` and, for a video's frame, `time_s`. A row with `fire` empty says nothing.

    A row with `x0`, `y0`, `x1` and `y1` speaks of that region alone.
    """

    def __init__(self, table: Path | None, fps: float) -> None:
        self._half_period_s = 0.5 / fps
        self._by_file: dict[str, list[_Correction]] = defaultdict(list)
        if table is not None:
            for file, correction in _read_corrections(table):
                self._by_file[os.path.realpath(file)].append(correction)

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
        every = {found for rows in self._by_file.values() for found in rows}
        unused = every.difference(*matches)
        if unused:
            place = min(found.place for found in unused)
            raise DataError(f"{place}: no readable frame was sampled there; check time_s and --fps")
        return np.array([_whole_frame_truth(rows) for rows in matches], float)

    def _matching(self, shot: Shot) -> list[_Correction]:
        if not self._by_file:
            return []
        rows = self._by_file.get(os.path.realpath(shot.name), [])
        return [found for found in rows if self._is_at(found.time_s, shot)]

    def _is_at(self, time_s: float | None, shot: Shot) -> bool:
        """Whether this is the sampled frame nearest to the time. Without a time, every frame is meant."""
        if time_s is None or shot.time_s is None:
            return True
        return -self._half_period_s < shot.time_s - time_s <= self._half_period_s


def _whole_frame_truth(corrections: Sequence[_Correction]) -> float:
    whole = [found for found in corrections if not found.box]
    if len({found.fire for found in whole}) > 1:
        raise DataError(f"{' and '.join(found.place for found in whole)} disagree about one frame")
    return whole[0].fire if whole else np.nan


def _read_corrections(path: Path) -> Iterator[tuple[Path, _Correction]]:
    table = read_table(path, [PATH, Column(FIRE)], [_TIME, _SCORE, *CORNER_COLUMNS])
    for row in table.rows:
        fire = label_value(row, FIRE)
        if fire is None:
            continue
        file = file_of(row, path.parent, Path())
        time_s = _time_of(table, row)
        box = corners_of(table, row) if any(row[name] for name in CORNERS) else None
        if time_s is None or box is None:
            _check_nothing_is_overlooked(table, row)
        yield file, _Correction(row.place, time_s, fire, box)


def _time_of(table: Table, row: Row) -> float | None:
    cell = row[_TIME.name]
    if not cell:
        return None
    if ":" not in cell:
        return table.number(row, _TIME)
    clock = _CLOCK.fullmatch(cell)
    if clock is None:
        raise DataError(f"{row.place}: time_s is {cell!r}; expected seconds, or h:mm:ss")
    minutes = 60 * int(clock["hours"] or 0) + int(clock["minutes"])
    return 60 * minutes + float(clock["seconds"].replace(",", "."))


def _check_nothing_is_overlooked(table: Table, row: Row) -> None:
    """A row without a time covers a whole video, and one without a box a whole frame.

    A number in a column that is not understood may be that time or box, so it cannot be ignored.
    """
    unknown = {repr(heading): row[heading] for heading in table.others if not _REMARKS.search(heading)}
    # Data-frame libraries number the rows in a first column that has no heading.
    unknown |= {str(number): cell for number, cell in row.unheaded.items() if number > 1}
    for column, cell in unknown.items():
        if re.search(r"\d", cell):
            raise DataError(
                f"{row.place}: the column {column} is not understood, and its {cell!r} may say when or where; "
                "head it time_s for seconds, x0, y0, x1 or y1 for a corner, or note if it is neither"
            )


def worth_labelling(
    frames: Sequence[SiteFrame], scores: np.ndarray, corrected: np.ndarray, count: int = 24
) -> list[int]:
    """The frames that the model is least sure of, passing over those that resemble one already listed."""
    features = unit_length(np.concatenate([frame.scene.features for frame in frames]))
    doubt = np.where(corrected, -np.inf, scores * (1 - scores) + 1e-4)
    novelty = np.ones(len(frames))
    ranked = []
    for _ in range(min(count, int(np.count_nonzero(~corrected)))):
        chosen = int((doubt * novelty).argmax())
        ranked.append(chosen)
        doubt[chosen] = -np.inf
        distance = 1 - features @ features[chosen]
        novelty = np.minimum(novelty, np.clip(4 * distance, 0.01, 1))
    return ranked


def labelling_table(frames: Sequence[SiteFrame], scores: Sequence[float]) -> str:
    """A corrections file with its `fire` column still to be filled in."""
    lines = [csv_line((PATH.name, _TIME.name, _SCORE.name, FIRE))]
    for frame, score in zip(frames, scores, strict=True):
        lines.append(csv_line((os.path.abspath(frame.shot.name), frame.shot.time_s, score, None)))
    return "".join(lines)
