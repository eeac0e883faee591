"""Drawn smoke plumes and flames, to teach with and to test with."""

from typing import cast

import cv2
import numpy as np

from emberwatch.core.results import Floats, Pixels
from emberwatch.data.labelled import Box

_FLAME_HEAT = (0.0, 0.3, 0.55, 0.8, 1.0)
_FLAME_COLOURS = np.array([(150, 30, 5), (235, 85, 15), (255, 155, 35), (255, 220, 110), (255, 250, 215)])


def fractal_noise(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float, stretch: float = 1) -> Floats:
    """Cloudy noise of unit variance, with blobs of `grain_px` that are `stretch` times as tall."""
    (height, width), noise = shape, np.zeros(shape, np.float32)
    for octave in range(4):
        step = max(grain_px / 2**octave, 1)
        coarse = rng.standard_normal((int(height / step / stretch) + 2, int(width / step) + 2), np.float32)
        noise += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) * 0.6**octave
    return cast(Floats, (noise - noise.mean()) / (noise.std() + 1e-6))


def find_ground(pixels: Pixels, rng: np.random.Generator) -> tuple[int, int]:
    """Pick a point where a fire could stand: on textured ground, most often near the skyline."""
    side = 64
    grey = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA).mean(axis=2, dtype=np.float32)
    texture = cv2.blur(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), (7, 3)) / (grey + 40)
    ground = (texture > 0.6 * np.median(texture[side // 2 :])) & (grey > 0.25 * np.median(grey))
    ground[: side // 4] = False
    weight = (ground + 1e-3) * (0.25 + np.exp(-ground.cumsum(axis=0) / 8))
    weight[:, :3] = weight[:, -3:] = weight[: side // 4] = 0
    row, column = divmod(int(rng.choice(side * side, p=weight.ravel() / weight.sum())), side)
    return int((column + rng.random()) * pixels.shape[1] / side), int((row + rng.random()) * pixels.shape[0] / side)


def draw_plume(pixels: Pixels, base_xy: tuple[int, int], length_px: float, rng: np.random.Generator) -> Box | None:
    """Draw smoke that rises from `base_xy` and drifts, in place. None: too little of it shows."""
    reach = max(int(length_px * 1.4), 8)
    rows, columns = np.mgrid[-reach : reach // 4, -reach:reach].astype(np.float32)
    shape = rows.shape
    rough = length_px * rng.uniform(0.015, 0.05)
    columns += rough * fractal_noise(rng, shape, length_px / 5)
    rows += rough * fractal_noise(rng, shape, length_px / 5)
    lean, spread, fade = rng.uniform(-1.45, 1.45), rng.uniform(0.08, 0.24), rng.uniform(0.4, 2.2)
    density, x, y, puffs = np.zeros(shape, np.float32), 0.0, 0.0, 16
    for along in np.linspace(0, 1, puffs):
        radius = length_px * (0.025 + spread * along) * rng.uniform(0.7, 1.2) + 0.5
        puff = np.exp(-fade * along - ((columns - x) ** 2 + (rows - y) ** 2) / radius**2)
        np.maximum(density, puff * rng.uniform(0.75, 1), out=density)
        heading = lean * (0.45 + 0.7 * along) + rng.normal(0, 0.25)
        x, y = x + np.sin(heading) * length_px / puffs, y - np.cos(heading) * length_px / puffs
    billows = fractal_noise(rng, shape, length_px / 6)
    alpha = rng.uniform(0.6, 1) * (1 - np.exp(-density * rng.uniform(1, 3.5) * np.exp(0.25 * billows)))
    daylight = np.percentile(pixels[::4, ::4].mean(axis=2), 92)
    shade = rng.uniform(0.15, 0.45) if rng.random() < 0.15 else rng.uniform(0.75, 1.15)
    tint = 1 + rng.normal(0, 0.05) * np.array([1, 0, -1.3]) * min(np.ptp(pixels[::8, ::8], axis=2).mean() / 10, 1)
    colour = daylight * shade * tint * (1 + rng.uniform(0.01, 0.07) * billows[..., None])
    return _blend(pixels, "smoke", (base_xy[0] - reach, base_xy[1] - reach), colour, alpha)


def draw_flame(pixels: Pixels, base_xy: tuple[int, int], height_px: float, rng: np.random.Generator) -> Box | None:
    """Draw tongues of flame that stand on `base_xy`, in place. None: too little of them shows."""
    half = height_px * rng.uniform(0.25, 0.8)
    top, side = int(height_px * 1.4) + 2, int(half * 1.5 + height_px * 0.4) + 2
    rows, columns = np.mgrid[-top : top // 4, -side:side].astype(np.float32)
    up = -rows / height_px
    licks = fractal_noise(rng, rows.shape, height_px / 5, stretch=2.5)
    across = (columns - rng.normal(0, 0.2) * rows) / half
    heat = 1.05 - np.where(up > 0, up, -7 * up) - across**2 + licks * (0.1 + 0.17 * np.clip(up, 0, 1))
    heat = cv2.GaussianBlur(heat.astype(np.float32), (0, 0), rng.uniform(0.4, 0.9))
    glow = heat * rng.uniform(0.8, 1.5)
    colour = np.stack([np.interp(glow, _FLAME_HEAT, channel) for channel in _FLAME_COLOURS.T], axis=2)
    return _blend(pixels, "flame", (base_xy[0] - side, base_xy[1] - top), colour, np.clip(heat * 4, 0, 1))


def _blend(pixels: Pixels, label: str, corner_xy: tuple[int, int], colour: np.ndarray, alpha: np.ndarray) -> Box | None:
    """Lay colour over the picture, and box the part that changes it visibly."""
    x, y = corner_xy
    x0, y0 = max(x, 0), max(y, 0)
    under = pixels[y0 : max(y + alpha.shape[0], 0), x0 : max(x + alpha.shape[1], 0)]
    inside = np.s_[y0 - y : y0 - y + under.shape[0], x0 - x : x0 - x + under.shape[1]]
    change = alpha[inside][..., None] * (np.clip(colour[inside], 0, 255) - under)
    contrast = np.abs(change).max(axis=2)
    visible = (contrast > 14) & (alpha[inside] > 0.2)
    if visible.sum() < max(0.3 * (alpha > 0.2).sum(), 16):
        return None
    if np.percentile(contrast[visible], 90) < 2.2 * under[visible].mean(axis=1).std():
        return None  # Lost in the clutter behind it.
    under[:] = np.rint(under + change)
    left, top, width, height = cv2.boundingRect(visible.astype(np.uint8))
    return Box(label, (x0 + left, y0 + top, x0 + left + width, y0 + top + height))
