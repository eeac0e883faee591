"""Recognising which of its views a camera shows, and how far it has shaken."""

from collections.abc import Iterable, Set
from dataclasses import dataclass

import cv2
import numpy as np

from emberwatch.core.results import Floats, Pixels
from emberwatch.media.resizing import resize

SIZE_WH = (128, 96)
_MARGIN_XY = (14, 12)
"""How far a view may shift. The margin also leaves out the captions that all of a camera's views share."""
_SAME_VIEW = 0.4
_MOST_VIEWS, _ESTABLISHED = 48, 3


def outline(pixels: Pixels) -> Floats:
    """The picture's edges at even contrast, which change little with the light."""
    grey = resize(pixels, SIZE_WH).mean(axis=2, dtype=np.float32)
    edges = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 2)
    return np.asarray(edges / (np.sqrt(cv2.GaussianBlur(edges * edges, (0, 0), 5)) + 0.5), np.float32)


@dataclass
class View:
    """`outlines` are the view as it first looked and as it has looked lately."""

    number: int
    outlines: Floats
    looks: int = 1

    @property
    def established(self) -> bool:
        """Whether the camera rests on it or returns to it, and has not only passed over it."""
        return self.looks >= _ESTABLISHED


class KnownViews:
    """A camera's views, the latest seen first."""

    def __init__(self, known: Iterable[View] = ()) -> None:
        self.known = list(known)

    def locate(self, seen: Floats, protected: Set[int] = frozenset()) -> tuple[View, tuple[float, float]]:
        """The view, which is new if none fits, and what to add to a place in the frame to get its place in the view.

        Views that are not `protected` are forgotten when there are too many.
        """
        across, down = _MARGIN_XY
        best, place, view = _SAME_VIEW, _MARGIN_XY, None
        for candidate in self.known:
            for known in candidate.outlines:
                fits = cv2.matchTemplate(known, seen[down:-down, across:-across], cv2.TM_CCOEFF_NORMED)
                _, fit, _, (x, y) = cv2.minMaxLoc(fits)
                if fit > best and 0 < x < 2 * across and 0 < y < 2 * down:
                    best, place, view = fit, (x, y), candidate
            if view is self.known[0] and best > 0.6:
                break
        shift = (place[0] - across, place[1] - down)
        if view:
            view.looks += 1
            view.outlines[1] += 0.2 * (np.roll(seen, shift, axis=(1, 0)) - view.outlines[1])
        else:
            view = View(max((known.number for known in self.known), default=0) + 1, np.stack([seen, seen]))
        self.known = [view, *(known for known in self.known if known is not view)]
        if len(self.known) > _MOST_VIEWS:
            spare = [known for known in reversed(self.known[1:]) if known.number not in protected]
            forgotten = min(spare, key=lambda known: known.established, default=None)
            self.known = [known for known in self.known if known is not forgotten]
        return view, (shift[0] / SIZE_WH[0], shift[1] / SIZE_WH[1])
