"""The views that a patch head learns from: real ones, and ones with small things put in.

Every view draws on the pictures of one fold only, and it names the pictures that it draws on. So
features are computed once, and any fold or domain can then be left out without a leak.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import TypeVar, cast

import cv2
import numpy as np

from emberwatch.core.errors import DataError, MediaError
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Floats, Pixels
from emberwatch.data.drawing import draw_flame, draw_plume, find_ground
from emberwatch.data.labelled import Box, Dataset, Sample
from emberwatch.media.pictures import read_picture
from emberwatch.media.resizing import fit_within, resize
from emberwatch.models.detail import DEFAULT_DETAIL
from emberwatch.models.tiled.tiling import Level, Tiling
from emberwatch.train.cascade.conditions import at_night, between, in_haze, through_a_dirty_lens, weathered
from emberwatch.train.cascade.scenes import Scene

_T = TypeVar("_T")
_ENLARGED_PX = 1280
_SMALL_PX = {"flame": (9, 44), "person": (22, 64)}
"""The labels whose boxes are cut out and pasted, with the range of heights that they are given."""
_WIDEST = {"flame": 1.6, "person": 0.9}
_OWN_SCALE, _CLOSER_SCALE = (0.7, 1.7), (1.5, 2.3)


class Kind(IntEnum):
    """How a view was made. The first three and the two closer looks are exactly what a scan sees."""

    WHOLE = 0
    TILE = 1
    ENLARGED_TILE = 2
    VARIED_WHOLE = 3
    CROP = 4
    MOSAIC = 5
    PASTED = 6
    DRAWN = 7
    BLIND = 8
    ZOOMED = 9
    CLOSER = 10
    ENLARGED_CLOSER = 11
    OUTDOORS = 12
    OUTDOORS_ZOOMED = 13


@dataclass(frozen=True)
class Example:
    """One view. `rows` are the samples that it shows, the main one first.

    `sought` is the output for which a closer look was taken.
    """

    scene: Scene
    kind: Kind
    rows: tuple[int, ...]
    sought: int = -1


def load_scene(sample: Sample, longest_px: int = _ENLARGED_PX) -> Scene:
    """Decode a sample, reduced if it is far larger than `longest_px`."""
    try:
        frame = read_picture(sample.path, partial(fit_within, longest_px=longest_px))
    except MediaError as error:
        raise DataError(f"{sample.path}: {error}") from error
    return Scene.of(sample, frame.pixels, frame.size_wh)


def tiled_levels(scene: Scene, tiling: Tiling, *, enlarged: bool) -> list[Level]:
    """The tiles that a scan takes of a picture, or of a large copy of it."""
    scale = _ENLARGED_PX / max(scene.size) if enlarged else 1
    return tiling.levels((max(round(scene.size[0] * scale), 1), max(round(scene.size[1] * scale), 1)), DEFAULT_DETAIL)


class Examples:
    """Makes the views of one fold."""

    def __init__(self, dataset: Dataset, rows: Sequence[int], tiling: Tiling, rng: np.random.Generator) -> None:
        self._samples, self._labels = dataset.samples, dataset.labels
        self._tiling, self._side, self._rng = tiling, tiling.view_px, rng
        self._quiet: dict[str, list[int]] = defaultdict(list)
        self._cutouts: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._peopled, self._unpeopled = (
            [row for row in rows if self._samples[row].labels.get("person") is value] for value in (True, False)
        )
        for row in rows:
            sample = self._samples[row]
            if sample.labels.get(FIRE) is False:
                self._quiet[sample.domain].append(row)
            for index, box in enumerate(sample.boxes):
                x0, y0, x1, y1 = box.xyxy
                if (
                    box.label in _SMALL_PX
                    and y1 - y0 >= _SMALL_PX[box.label][0] + 10
                    and 0.2 < (x1 - x0) / (y1 - y0) < _WIDEST[box.label]
                ):
                    self._cutouts[box.label].append((row, index))

    def of(self, row: int) -> Iterator[Example]:
        """Every view whose main picture is this row."""
        scene = load_scene(self._samples[row])
        yield from self._seen(scene, row)
        yield from self._varied(scene, row)
        if min(scene.size) > 2 * self._side:
            yield from self._outdoors(scene, row)
        if scene.labels.get(FIRE) is False:
            for example in self._composed(scene, row):
                yield example
                if example.kind in (Kind.PASTED, Kind.DRAWN) and self._rng.random() < 0.4:
                    yield self._zoomed(example.scene, example.rows)

    def _seen(self, scene: Scene, row: int) -> Iterator[Example]:
        """The views that a scan takes of the picture and, for some, of an enlarged copy."""
        yield Example(scene.resized((self._side, self._side)), Kind.WHOLE, (row,))
        enlarge = max(scene.size) < 2.5 * self._side and self._rng.random() < 0.15
        for kind in (Kind.TILE, Kind.ENLARGED_TILE)[: 1 + enlarge]:
            for level in tiled_levels(scene, self._tiling, enlarged=kind == Kind.ENLARGED_TILE):
                working = scene.resized(level.size_wh)
                for x, y in level.corners_xy:
                    yield Example(working.cropped(x, y, self._side, self._side), kind, (row,))

    def _varied(self, scene: Scene, row: int) -> Iterator[Example]:
        width, height = (max(round(side * self._rng.uniform(0.85, 1)), 1) for side in scene.size)
        x, y = self._rng.integers(scene.size[0] - width + 1), self._rng.integers(scene.size[1] - height + 1)
        whole = scene.cropped(int(x), int(y), width, height).resized((self._side, self._side))
        yield Example(weathered(whole.flipped(), self._rng), Kind.VARIED_WHOLE, (row,))
        if scene.boxes and min(scene.size) > 1.25 * self._side:
            for _ in range(2):
                yield Example(weathered(self._crop(scene, self._pick(scene.boxes)), self._rng), Kind.CROP, (row,))
            yield self._zoomed(weathered(self._crop(scene, self._pick(scene.boxes)), self._rng), (row,))

    def _outdoors(self, scene: Scene, row: int) -> Iterator[Example]:
        """A wide view's hard cases: real smoke made small and hazy, faint drawn smoke, and marks on the lens."""
        rng, plumes = self._rng, [box for box in scene.boxes if box.label == "smoke"]
        quiet = scene.labels.get(FIRE) is False
        for _ in range(3 if plumes else int(quiet)):
            view = weathered(in_haze(self._crop(scene, self._pick(plumes) if plumes else None, (0.35, 0.8)), rng), rng)
            yield Example(view, Kind.OUTDOORS, (row,))
            yield replace(self._zoomed(view, (row,)), kind=Kind.OUTDOORS_ZOOMED)
        if not quiet:
            return
        for kind, zooms in ((Kind.OUTDOORS, _OWN_SCALE), (Kind.OUTDOORS_ZOOMED, _CLOSER_SCALE)):
            yield Example(weathered(through_a_dirty_lens(self._crop(scene, None, zooms), rng), rng), kind, (row,))
        # Only tiles learn these: they should point at a wisp, and a closer look should still doubt it.
        for _ in range(2):
            yield Example(weathered(self._faint(self._crop(scene, None, (0.7, 1.2))), rng), Kind.OUTDOORS, (row,))

    def _faint(self, view: Scene) -> Scene:
        """The view with a thin wisp of smoke, if there is a place where one shows."""
        rng, pixels = self._rng, view.pixels.copy()
        for _ in range(4):
            if box := draw_plume(pixels, find_ground(pixels, rng), between(rng, 10, 30), rng):
                strength = rng.uniform(0.4, 0.9)
                cv2.addWeighted(pixels, strength, view.pixels, 1 - strength, 0, dst=pixels)
                return replace(view, pixels=pixels).with_box(box)
        return view

    def _composed(self, scene: Scene, row: int) -> Iterator[Example]:
        """Views built on a fire-free picture. A large picture has more ground to offer."""
        for _ in range(3 if min(scene.size) > 2 * self._side else 1):
            if self._cutouts:
                yield self._pasted(self._crop(scene), row)
            if self._rng.random() < 0.6:
                yield self._drawn(self._crop(scene), row)
        if self._rng.random() < 0.3:
            yield self._mosaic(scene, row)
        if self._peopled and scene.labels.get("person") is False and self._rng.random() < 0.6:
            yield self._distant_people(self._crop(scene), row)
        if self._rng.random() < 0.05:
            yield self._blind(scene, row)

    def _distant_people(self, view: Scene, row: int) -> Example:
        """Pictures of people have few boxes, so whole ones are made small; as often, ones without people are."""
        source = self._pick(self._peopled) if self._rng.random() < 0.6 else self._pick(self._unpeopled)
        side = round(self._side * between(self._rng, 0.3, 0.6))
        piece = load_scene(self._samples[source]).resized((round(side * between(self._rng, 0.7, 1)), side))
        x, y = self._rng.integers(self._side - side, size=2).tolist()
        view = view.pasted(piece, x, y, self._matte(piece, by_colour=False))
        return Example(weathered(view, self._rng, grey=False), Kind.MOSAIC, (row, source))

    def _zoomed(self, view: Scene, rows: tuple[int, ...]) -> Example:
        """Part of a view, enlarged as a closer look is."""
        return Example(
            self._crop(view, self._pick(view.boxes) if view.boxes else None, _CLOSER_SCALE), Kind.ZOOMED, rows
        )

    def _blind(self, scene: Scene, row: int) -> Example:
        """What a fogged lens, or a finger on it, shows. It is easily taken for smoke or flame."""
        blobs = int(self._rng.integers(1, 5))
        colours = resize(scene.pixels, (blobs, blobs)) * self._rng.uniform(0, 1.5)
        colours *= self._pick([(1, 1, 1), (1, 1, 1), (1.5, 0.5, 0.25)])
        pixels = cv2.resize(colours, (self._side, self._side), interpolation=cv2.INTER_CUBIC).clip(0, 255)
        nothing = Scene(
            pixels.astype(np.uint8), dict.fromkeys((FIRE, *self._labels), False), (), frozenset(self._labels)
        )
        return Example(weathered(nothing, self._rng), Kind.BLIND, (row,))

    def _crop(self, scene: Scene, around: Box | None = None, zooms: tuple[float, float] = _OWN_SCALE) -> Scene:
        """A part of the scene, by default at about its own resolution."""
        zoom, stretch = between(self._rng, *zooms), between(self._rng, 0.85, 1.2)
        width, height = (
            min(round(self._side / zoom * factor), side)
            for factor, side in zip((stretch, 1 / stretch), scene.size, strict=True)
        )
        if around:
            x0, y0, x1, y1 = around.xyxy
            x = (x0 + x1) / 2 - width * self._rng.uniform(0.08, 0.92)
            y = (y0 + y1) / 2 - height * self._rng.uniform(0.08, 0.92)
        else:
            x, y = self._rng.uniform(0, scene.size[0] - width), self._rng.uniform(0, scene.size[1] - height)
        left, top = int(np.clip(x, 0, scene.size[0] - width)), int(np.clip(y, 0, scene.size[1] - height))
        view = scene.cropped(left, top, width, height).resized((self._side, self._side))
        return view.flipped() if self._rng.random() < 0.5 else view

    def _mosaic(self, scene: Scene, row: int) -> Example:
        """Fire-free pictures made small: their lamps, leaves and clouds are what small fires look like."""
        count = int(self._rng.integers(2, 4))
        side, rows = self._side // count, [row]
        view = scene.resized((self._side, self._side))
        view = replace(view, labels={name: value for name, value in view.labels.items() if not value}, boxes=())
        for place in range(count**2):
            rows.append(self._neighbour(row) if place else row)
            piece = load_scene(self._samples[rows[-1]]).resized((side, side))
            view = view.pasted(piece, place % count * side, place // count * side)
        return Example(weathered(view, self._rng), Kind.MOSAIC, tuple(rows))

    def _pasted(self, view: Scene, row: int) -> Example:
        """Small cut-outs, beside patches of nothing, so that a pasted edge is no evidence."""
        view = at_night(view, self._rng) if self._rng.random() < 0.12 else view
        label = self._pick(sorted(self._cutouts))
        first, _ = self._pick(self._cutouts[label])
        alike = [
            entry for entry in self._cutouts[label] if self._samples[entry[0]].domain == self._samples[first].domain
        ]
        rows, taken = [row], [box.xyxy for box in view.boxes]
        for is_control in (True, True, False, False, True, False)[: self._rng.integers(2, 7)]:
            height = between(self._rng, *_SMALL_PX[label])
            if is_control:
                # Controls must look as foreign as the cut-outs do, so they come from elsewhere too.
                source = self._neighbour(first if self._samples[first].labels.get(FIRE) is False else row)
                piece = self._control(load_scene(self._samples[source]), height)
            else:
                source, index = self._pick(alike)
                piece = self._cutout(load_scene(self._samples[source]), index, height)
            if piece is None:
                continue
            # Loose boxes hold some cut-outs with no flame to speak of.
            if max(piece.size) >= self._side or (
                piece.labels.get("flame") and np.percentile(_warmth(piece.pixels), 85) < 150
            ):
                continue
            x, y = (int(self._rng.integers(self._side - side)) for side in piece.size)
            right, bottom = x + piece.size[0], y + piece.size[1]
            if not any(x < x1 and x0 < right and y < y1 and y0 < bottom for x0, y0, x1, y1 in taken):
                view = view.pasted(piece, x, y, self._matte(piece, by_colour=label == "flame"))
                rows.append(source)
                taken.append((x, y, right, bottom))
        return Example(weathered(view, self._rng, grey=label != "flame"), Kind.PASTED, tuple(rows))

    def _cutout(self, scene: Scene, index: int, height_px: float) -> Scene:
        box = scene.boxes[index]
        x0, y0, x1, y1 = box.xyxy
        margin = (y1 - y0) * self._rng.uniform(0, 0.2)
        x, y = (int(np.clip(edge - margin, 0, side - 1)) for edge, side in zip((x0, y0), scene.size, strict=True))
        piece = scene.cropped(x, y, max(round(x1 + margin) - x, 1), max(round(y1 + margin) - y, 1))
        scale = height_px / (y1 - y0)
        width, height = piece.size[0] * scale * between(self._rng, 0.75, 1.15), piece.size[1] * scale
        piece = piece.resized((max(round(width), 2), max(round(height), 2)))
        # So small a piece shows its own label and no other, though a flame may bring smoke with it.
        others = set(self._labels) - {box.label} - ({FIRE, "smoke"} if box.label == "flame" else set())
        labels = dict.fromkeys(others, False) | {box.label: True} | ({FIRE: True} if box.label == "flame" else {})
        boxes = tuple(kept for kept in piece.boxes if kept.label == box.label)
        piece = Scene(piece.pixels, labels, boxes, frozenset({box.label, *others, "smoke"}))
        return piece.flipped() if self._rng.random() < 0.5 else piece

    def _control(self, scene: Scene, height_px: float) -> Scene | None:
        """A patch with no fire and no person: of a few at random, often the reddest."""
        aspect, patches = between(self._rng, 0.3, 1.2), []
        for _ in range(6 if self._rng.random() < 0.5 else 1):
            height = max(round(min(scene.size) * self._rng.uniform(0.1, 0.6)), 1)
            width = max(round(height * aspect), 1)
            x, y = self._rng.integers(scene.size[0] - width + 1), self._rng.integers(scene.size[1] - height + 1)
            patches.append(scene.cropped(int(x), int(y), width, height))
        patch = max(patches, key=lambda found: float(_warmth(found.pixels).mean()))
        patch = patch.resized((max(round(height_px * aspect), 2), round(height_px)))
        if scene.labels.get("person"):
            return patch if patch.labels.get("person") is False else None
        return replace(patch, labels={**patch.labels, "person": False}, located=patch.located | {"person"})

    def _matte(self, piece: Scene, *, by_colour: bool) -> Floats | None:
        """A hard rectangle, a soft oval or, for a flame and for its controls, the outline of what is warmest."""
        choice = self._rng.random()
        if by_colour and choice < 0.5:
            warmth = _warmth(piece.pixels)
            outline = np.clip((warmth / max(float(np.percentile(warmth, 90)), 1) - 0.5) * 4, 0, 1).astype(np.float32)
            if outline.mean() > 0.2:
                return cast(Floats, outline)
        if choice > 0.7:
            return None
        across, down = (np.linspace(-1, 1, side, dtype=np.float32) ** 4 for side in piece.size)
        return cast(Floats, np.clip((1.1 - across - down[:, None]) * 2, 0, 1))

    def _drawn(self, view: Scene, row: int) -> Example:
        flame = self._rng.random() < 0.25
        view = at_night(view, self._rng) if flame and self._rng.random() < 0.4 else view
        view = replace(view, pixels=view.pixels.copy())
        for _ in range(self._rng.integers(1, 3)):
            base = find_ground(view.pixels, self._rng)
            if flame:
                box = draw_flame(view.pixels, base, between(self._rng, 8, 40), self._rng)
            else:
                box = draw_plume(view.pixels, base, between(self._rng, 16, 110), self._rng)
            view = view.with_box(box) if box else view
        return Example(weathered(view, self._rng, grey=not flame), Kind.DRAWN, (row,))

    def _neighbour(self, row: int) -> int:
        return self._pick(self._quiet[self._samples[row].domain])

    def _pick(self, options: Sequence[_T]) -> _T:
        return options[int(self._rng.integers(len(options)))]


def _warmth(pixels: Pixels) -> Floats:
    """High where a pixel is bright and red to yellow, or white-hot."""
    red, _, blue = np.moveaxis(pixels.astype(np.float32), 2, 0)
    return cast(Floats, np.maximum(red - 0.4 * blue, 0))
