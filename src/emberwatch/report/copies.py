"""The annotated copies of a scan: a JPEG of each picture, and an MP4 of each video's sampled frames."""

import logging
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Pixels, Result
from emberwatch.core.text import frame_name
from emberwatch.media.files import OUTPUT_MARKER, PICTURE_SUFFIXES, VIDEO_SUFFIXES, claim, walk
from emberwatch.media.pictures import Decoder
from emberwatch.media.resizing import fit_within
from emberwatch.report.annotation import annotate

PICTURE_PX = 1920
VIDEO_PX = 1280
_LONGEST_STEM_BYTES = 160
_STAND_IN_GREY = 96


def annotated_copy(result: Result, decode: Decoder | None) -> Image.Image:
    """Decode the frame again, since the scan may have needed it smaller, and draw its result.

    A file may be gone or changed by now. Its result still stands, and is drawn on plain grey.
    """
    longest_px = PICTURE_PX if result.time_s is None else VIDEO_PX
    try:
        pixels = _decoded(decode, longest_px)
    except MediaError as error:
        logging.getLogger(__name__).warning("The annotated copy of %s has no picture: %s", frame_name(result), error)
        width, height = fit_within((result.width, result.height), longest_px)
        pixels = np.full((height, width, 3), _STAND_IN_GREY, np.uint8)
    return annotate(pixels, result, longest_px=longest_px)


def _decoded(decode: Decoder | None, longest_px: int) -> Pixels:
    if decode is None:
        raise MediaError("the file can no longer be read")
    return decode(partial(fit_within, longest_px=longest_px)).pixels


class CopiesFolder:
    """A folder that later scans pass over, in which no name is used twice."""

    def __init__(self, folder: Path) -> None:
        # The marker hides a folder from scans, so it must never land among a user's own pictures.
        while not (folder / OUTPUT_MARKER).exists() and any(walk(folder, PICTURE_SUFFIXES | VIDEO_SUFFIXES)):
            folder = folder.with_name(f"{folder.name}-copies")
        self._folder = folder
        self._name_counts: Counter[str] = Counter()

    def create(self) -> None:
        """Make the folder and its marker."""
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / OUTPUT_MARKER).touch()

    def new_file(self, source: str, suffix: str) -> Path:
        """Create an empty file that is named after the source."""
        stem = "".join(char if char.isalnum() or char in "-_+ " else "_" for char in Path(source).stem.strip("<>"))
        name = stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") + suffix
        self._name_counts[name] += 1
        return claim(self._folder / name, self._name_counts[name])
