"""The output folder of a scan: annotated copies, the records and the report."""

import itertools
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from PIL import Image

from emberwatch.core.errors import EmberwatchError
from emberwatch.core.results import Failure, Result
from emberwatch.media.files import OUTPUT_MARKER, PICTURE_SUFFIXES, VIDEO_SUFFIXES, walk
from emberwatch.media.pictures import Decoder
from emberwatch.media.resizing import fit_within
from emberwatch.report.annotation import annotate
from emberwatch.report.lines import json_line
from emberwatch.report.pages import render_page
from emberwatch.report.summary import Summary, Timeline, urgency

if TYPE_CHECKING:
    from emberwatch.report.film import Film

PICTURE_PX, VIDEO_PX = 1920, 1280


def claim(path: Path, first: int = 1) -> Path:
    """Create an empty file with this name or, if it is taken, with a number added."""
    for number in itertools.count(first):
        free = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
        try:
            free.touch(exist_ok=False)
        except FileExistsError:
            continue
        return free
    raise AssertionError


def make_way(path: Path) -> Path:
    """Free a fixed name for the newest result, keeping what held it under a numbered name."""
    if path.exists() or path.is_symlink():
        path.replace(claim(path.with_stem(f"{path.stem}-earlier")))
    return path


@dataclass
class _Video:
    film: "Film"
    link: str
    timeline: Timeline
    worst: Result
    image: Image.Image


class OutputFolder:
    """Takes a scan's results in order. The report is written on exit, also after an interruption."""

    def __init__(self, folder: Path, *, model_name: str, labels: tuple[str, ...], fps: float) -> None:
        self._folder, self._model_name, self._labels, self._fps = folder, model_name, labels, fps
        self._summary = Summary()
        self._video: _Video | None = None
        self._copies = folder / "annotated"
        self._name_counts: dict[str, int] = {}
        try:
            # The marker hides a folder from scans, so it must never land among a user's own pictures.
            while not (self._copies / OUTPUT_MARKER).exists() and any(
                walk(self._copies, PICTURE_SUFFIXES | VIDEO_SUFFIXES)
            ):
                self._copies = self._copies.with_name(f"{self._copies.name}-copies")
            self._copies.mkdir(parents=True, exist_ok=True)
            (self._copies / OUTPUT_MARKER).touch()
            self._records = make_way(folder / "results.jsonl").open("x", encoding="utf-8")
        except OSError as error:
            raise EmberwatchError(f"cannot write to {folder}: {error.strerror}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._end_video()
        self._records.close()
        values = {"summary": self._summary, "model": self._model_name, "labels": self._labels}
        make_way(self._folder / "report.html").write_bytes(render_page("scan.html", complete=kind is None, **values))

    def add(self, result: Result | Failure, decode: Decoder | None = None) -> None:
        """Take the next result. The picture is decoded again, since the scan may have needed it smaller."""
        self._records.write(json_line(result))
        if isinstance(result, Failure) or not result.time_s:
            self._end_video()
        if isinstance(result, Failure):
            self._summary.fail(result)
            return
        assert decode is not None
        longest_px = PICTURE_PX if result.time_s is None else VIDEO_PX
        image = annotate(decode(partial(fit_within, longest_px=longest_px)).pixels, result, longest_px=longest_px)
        if result.time_s is None:
            path = self._claim(result.source, ".jpg")
            image.save(path, quality=88)
            self._summary.add(result, image, self._link(path))
        else:
            self._add_frame(result, result.time_s, image)

    def _add_frame(self, result: Result, time_s: float, image: Image.Image) -> None:
        from emberwatch.report.film import Film

        if self._video is None:
            path = self._claim(result.source, ".mp4")
            self._video = _Video(Film(path, image, self._fps), self._link(path), Timeline(), result, image)
        self._video.film.add(image, time_s)
        self._video.timeline.add(result, time_s)
        if urgency(result) < urgency(self._video.worst):
            self._video.worst, self._video.image = result, image

    def _end_video(self) -> None:
        video, self._video = self._video, None
        if video:
            video.film.close()
            self._summary.add(video.worst, video.image, video.link, video.timeline)

    def _claim(self, source: str, suffix: str) -> Path:
        stem = "".join(char if char.isalnum() or char in "-_+ " else "_" for char in Path(source).stem.strip("<>"))
        name = stem.encode()[:160].decode(errors="ignore") + suffix
        self._name_counts[name] = self._name_counts.get(name, 0) + 1
        return claim(self._copies / name, self._name_counts[name])

    def _link(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()
