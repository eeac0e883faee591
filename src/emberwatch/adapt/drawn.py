"""Fire drawn into a site's own frames. The frames and the drawings that teach are never those that test."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from emberwatch.adapt.footage import SiteFrame
from emberwatch.core.boxes import box_iou
from emberwatch.core.cores import WORKERS
from emberwatch.core.labels import FIRE, FIRE_SIGNS
from emberwatch.core.results import Result
from emberwatch.data.drawing import draw_flame, draw_plume, find_ground
from emberwatch.data.labelled import Box
from emberwatch.media.jpeg import from_jpeg, to_jpeg
from emberwatch.media.pictures import Frame
from emberwatch.media.resizing import size_of
from emberwatch.media.sources import Shot
from emberwatch.models.detail import DEFAULT_DETAIL
from emberwatch.models.detector import StagePoints
from emberwatch.models.model import Model
from emberwatch.models.points import Points

TEACH, TEST = 0, 1
_ATTEMPTS = 6
_USUAL_PX = 630
"""Drawings have their stated sizes in a frame with this many pixels each way, and scale with it."""


@dataclass(frozen=True)
class Drawing:
    """A frame before and after a fire was drawn into it. The box is in the pixels of both."""

    shot: Shot
    before: Frame
    after: Frame
    box: Box

    def is_found(self, result: Result) -> bool:
        """Whether a region of fire touches the drawn one. An alarm for something else does not count."""
        box = np.multiply(self.box.xyxy, np.tile(np.divide(self.after.size_wh, size_of(self.after.pixels)), 2)).tolist()
        return shows_fire(result, box)


def shows_fire(result: Result, box: Sequence[float]) -> bool:
    """Whether a region of fire touches the box."""
    return any(region.label in (FIRE, *FIRE_SIGNS) and box_iou(region.box, box) > 0 for region in result.regions)


def draw_into(model: Model, frames: Sequence[SiteFrame], count: int, use: int, seed: int) -> list[Drawing]:
    """Draw about `count` fires, each into its own copy of a frame, at sizes that the model could resolve."""
    detector = model.detector

    def draw(index: int) -> Drawing | None:
        frame = frames[index * max(len(frames) // count, 1) % len(frames)]
        shot = frame.shot
        before = shot.decode(partial(detector.decode_size, detail=DEFAULT_DETAIL))
        # Chance follows the pixels, so the same footage gives the same model wherever it lies.
        rng = np.random.default_rng((seed, use, zlib.crc32(before.pixels.tobytes()), index // len(frames)))
        pixels, scale = before.pixels.copy(), np.sqrt(before.pixels[..., 0].size) / _USUAL_PX
        if detector.working_size(before.size_wh, DEFAULT_DETAIL) == detector.working_size(before.size_wh, 0):
            scale *= 5  # So small a picture is only seen whole.
        for _ in range(_ATTEMPTS):
            paint, low, high = (draw_flame, 10, 50) if rng.random() < 0.2 else (draw_plume, 16, 120)
            if box := paint(
                pixels, find_ground(pixels, rng), scale * np.exp(rng.uniform(np.log(low), np.log(high))), rng
            ):
                if paint is draw_plume:  # Haze thins distant smoke.
                    strength = rng.uniform(0.35, 1)
                    cv2.addWeighted(pixels, strength, before.pixels, 1 - strength, 0, dst=pixels)
                after = replace(before, pixels=from_jpeg(to_jpeg(pixels, 92)))
                drawing = Drawing(replace(shot, decode=lambda _, after=after: after), before, after, box)  # type: ignore[misc]
                # One on a false alarm would count as found, and then as lost once the alarm is unlearnt.
                return None if drawing.is_found(frame.result) else drawing
        return None

    with ThreadPoolExecutor(WORKERS) as pool:
        return [drawing for drawing in pool.map(draw, range(min(count, 4 * len(frames)))) if drawing]


def drawn_points(model: Model, drawings: Sequence[Drawing]) -> list[StagePoints]:
    """What the detector sees of each drawn fire, and of the same spot without it."""
    at_box = model.detector.adaptable.at_box

    def pair(drawing: Drawing) -> StagePoints:
        after, before = at_box(drawing.after, drawing.box.xyxy), at_box(drawing.before, drawing.box.xyxy)
        return {stage: Points.stack([after[stage].labelled(fire=True), before[stage]]) for stage in after}

    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(pair, drawings))
