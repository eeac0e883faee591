"""What the light, the air and the camera do to a view."""

import math
from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from emberwatch.core.labels import FIRE
from emberwatch.core.results import Pixels
from emberwatch.media.jpeg import from_jpeg, to_jpeg
from emberwatch.media.resizing import resize
from emberwatch.train.cascade.scenes import Scene

_LAMPS = ((255, 255, 255), (255, 235, 190), (255, 200, 110), (255, 40, 30), (190, 220, 255))
_FLARES = ((255, 255, 255), (255, 190, 150), (255, 150, 130), (170, 255, 200), (190, 170, 255))


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform in the logarithm, as suits a scale."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def at_night(view: Scene, rng: np.random.Generator) -> Scene:
    """Darken the view, and light a few lamps in it."""
    pixels = (view.pixels * rng.uniform(0.02, 0.25)).astype(np.uint8)
    lamps = np.zeros_like(pixels)
    for _ in range(rng.integers(0, 7)):
        colour = _LAMPS[rng.integers(len(_LAMPS))]
        cv2.circle(lamps, rng.integers(len(pixels), size=2).tolist(), int(between(rng, 1, 6)), colour, -1)
    glow = cv2.addWeighted(cv2.GaussianBlur(lamps, (0, 0), 0.8), 1.2, cv2.GaussianBlur(lamps, (0, 0), 3), 0.8, 0)
    labels = {name: value for name, value in view.labels.items() if not value}
    return Scene(cast(Pixels, cv2.add(pixels, glow)), labels, (), view.located & set(labels))


def in_haze(view: Scene, rng: np.random.Generator) -> Scene:
    """Fade the view towards the colour of its sky, as distance does."""
    sky = np.percentile(view.pixels[::4, ::4], 95, axis=(0, 1)) * rng.uniform(0.85, 1.1)
    clear = rng.uniform(0.45, 1)
    return replace(view, pixels=np.clip(view.pixels * clear + sky * (1 - clear), 0, 255).astype(np.uint8))


def through_a_dirty_lens(view: Scene, rng: np.random.Generator) -> Scene:
    """Add the sun's ghosts, or dirt out of focus. Both are as soft and as pale as smoke."""
    pixels, side, flare = view.pixels.astype(np.float32), len(view.pixels), rng.random() < 0.6
    for _ in range(rng.integers(1, 5)):
        radius, alpha = between(rng, 4, side / 4), np.zeros(pixels.shape[:2], np.float32)
        axes = (round(radius), round(radius * between(rng, 1, 2)))
        cv2.ellipse(alpha, rng.integers(side, size=2).tolist(), axes, rng.uniform(0, 180), 0, 360, 1, -1)
        blur = radius * (between(rng, 0.06, 0.4) if flare else rng.uniform(0.25, 0.6))
        strength = cv2.GaussianBlur(alpha, (0, 0), blur)[..., None] * rng.uniform(0.12, 0.5)
        colour = np.array(_FLARES[rng.integers(len(_FLARES))]) if flare else rng.uniform(30, 190)
        pixels += strength * (colour - pixels)
    return replace(view, pixels=pixels.astype(np.uint8))


def weathered(view: Scene, rng: np.random.Generator, *, grey: bool = True) -> Scene:
    """Another camera's exposure, colour, sharpness and compression."""
    pixels = view.pixels
    if (
        grey
        and view.labels.get("flame") is not True
        and (view.boxes or not view.labels.get(FIRE))
        and rng.random() < 0.08
    ):
        pixels = cast(Pixels, cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))
    else:
        curve = np.linspace(0, 1, 256)[:, None] ** between(rng, 0.75, 1.35)
        curve = curve * between(rng, 0.75, 1.2) * rng.uniform(0.94, 1.06, 3) + rng.uniform(-0.03, 0.06)
        pixels = cast(Pixels, cv2.LUT(pixels, np.clip(curve * 255, 0, 255).astype(np.uint8)[None]))
    if rng.random() < 0.25:
        smaller = round(len(pixels) * rng.uniform(0.6, 0.9))
        pixels = resize(resize(pixels, (smaller, smaller)), view.size)
    if rng.random() < 0.15:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(2, 8)
        pixels = np.clip(pixels + noise, 0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        pixels = from_jpeg(to_jpeg(pixels, int(rng.integers(50, 96))))
    return replace(view, pixels=pixels)
