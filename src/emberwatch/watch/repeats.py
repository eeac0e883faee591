"""Telling a new picture from one that the camera has sent before."""

import hashlib
from collections import deque

from emberwatch.core.results import Pixels

Fingerprint = bytes


def fingerprint(pixels: Pixels) -> Fingerprint:
    """It leaves out the top and bottom eighths, where a frozen camera's clock runs."""
    margin = len(pixels) // 8
    return hashlib.sha256(pixels[margin : len(pixels) - margin].tobytes()).digest()


class RecentPictures:
    """A camera's last few different pictures."""

    def __init__(self) -> None:
        self._known: deque[Fingerprint] = deque(maxlen=8)  # A frozen picture, encoded again, comes in a few versions.

    def is_repeat(self, seen: Fingerprint) -> bool:
        """Take the next picture, and say whether it was seen before."""
        if seen in self._known:
            return True
        self._known.append(seen)
        return False
