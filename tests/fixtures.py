"""Files and places that tests share."""

import importlib
import json
import subprocess
import sys
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from emberwatch.data.drawing import draw_flame
from emberwatch.sample import draw_hills

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data in ../shared/data is absent")


def run(*arguments, **options):
    call = [sys.executable, "-m", "emberwatch", *map(str, arguments)]
    return subprocess.run(call, capture_output=True, text=True, timeout=600, **options)


@contextmanager
def few_drawings():
    """Drawn fires are most of the work of `adapt`. This is for tests whose outcome does not rest on them."""
    module = importlib.import_module("emberwatch.adapt.candidates")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_TAUGHT_DRAWINGS", 12)
        patch.setattr(module, "_TESTED_DRAWINGS", 12)
        yield


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def write_video(path, pictures, times_ms=None, *, rotation=0, codec="h264", options=None):
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, 10)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000) if times_ms else Fraction(1, 10)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = times_ms[index] if times_ms else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def draw_scenes(folder, count, *, seed=0, tint=(1, 1, 1), fire_every=2, domain=""):
    """Drawn pictures with flame, smoke and a blue "vehicle", and their manifest's rows."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(seed), []
    for index in range(count):
        pixels = draw_hills(1000 * seed + index, (128, 128))
        flame = bool(fire_every) and index % fire_every == 0
        smoke, vehicle = flame and index % 3 == 0, index % 5 < 2
        if smoke:
            pixels[10:50, 20:90] = 128
        if flame:
            draw_flame(pixels, (int(rng.integers(40, 90)), 115), 60, rng)
        if vehicle:
            pixels[100:125, 4:34] = (20, 40, 255)
        Image.fromarray((pixels * tint).astype(np.uint8)).save(folder / f"{index}.jpg")
        split = "test" if index >= 0.8 * count else "train"
        rows.append(f"{folder.name}/{index}.jpg,{domain},{split},{flame:d},{flame:d},{smoke:d},{vehicle:d}")
    return rows


def write_scenes(folder, *parts):
    (folder / "labels.csv").write_text("\n".join(["path,domain,split,fire,flame,smoke,vehicle", *chain(*parts)]))
    return folder / "labels.csv"
