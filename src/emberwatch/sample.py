"""Sample pictures that the project draws itself, so that a first scan needs no files."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from emberwatch.core.results import Pixels
from emberwatch.data.drawing import draw_flame, draw_plume, fractal_noise


def draw_hills(seed: int = 0, size_wh: tuple[int, int] = (1280, 720)) -> Pixels:
    """Wooded ridges under a clear sky, fading into the distance."""
    rng = np.random.default_rng(seed)
    width, height = size_wh
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    horizon = np.array([205, 218, 232], np.float32)
    sky = horizon + np.clip(1 - down / 0.42, 0, 1)[..., None] * np.array([-115, -75, -15], np.float32)
    picture = np.repeat(sky, width, axis=1)
    for nearness in np.linspace(0, 1, 5, dtype=np.float32):
        crest = 0.38 + 0.4 * nearness**1.5 + (0.012 + 0.02 * nearness) * fractal_noise(rng, (1, width), width / 5)
        crest += 0.002 * nearness * fractal_noise(rng, (1, width), width / 150)
        slopes = fractal_noise(rng, (height, width), width / 10, 0.4)[..., None]
        trees = fractal_noise(rng, (height, width), width / 400 * (1 + 3 * nearness), 0.8)[..., None]
        ground = (np.array([60, 76, 42]) + slopes * np.array([13, 9, 6])) * (1 + (0.1 + 0.2 * nearness) * trees)
        haze = 0.55 * (1 - nearness) ** 2
        cover = np.clip((down - crest) * height, 0, 1)[..., None]
        picture = picture + cover * (ground + haze * (horizon * (0.8, 0.85, 0.95) - ground) - picture)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), 0.6).clip(0, 255), np.uint8)


def draw_samples() -> dict[str, Pixels]:
    """Draw four pictures of one landscape to try a scan on. They are the same on every call.

    Returns:
        RGB arrays of 720 × 1280 × 3, under the names `fire`, `distant-smoke`, `quiet` and `covered-lens`.

    Example:
        >>> (result,) = emberwatch.scan(draw_samples()["distant-smoke"])
        >>> result.labels
        ('fire', 'smoke')
    """
    rng = np.random.default_rng(4)
    quiet = draw_hills()
    distant = quiet.copy()
    draw_plume(distant, (840, 385), 150, rng)
    near = quiet.copy()
    draw_plume(near, (430, 560), 380, rng)
    for x, y, height_px in ((405, 578, 45), (440, 582, 70), (478, 586, 38)):
        draw_flame(near, (x, y), height_px, rng)
    covered = np.asarray(cv2.GaussianBlur(quiet // 12, (0, 0), 30), np.uint8)
    return {"fire": near, "distant-smoke": distant, "quiet": quiet, "covered-lens": covered}


def write_samples(folder: Path) -> list[Path]:
    """Save the samples, each marked as a drawing. A file that is there already is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, pixels in draw_samples().items():
        path = folder / f"drawn-{name}.jpg"
        paths.append(path)
        if path.exists():
            continue
        image = Image.fromarray(pixels)
        caption = "A drawing by Emberwatch, not a photograph"
        ImageDraw.Draw(image).text((12, 692), caption, font=ImageFont.load_default(16))
        image.save(path, quality=92)
    return paths
