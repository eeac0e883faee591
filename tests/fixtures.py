"""Files and places that tests share."""

import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data in ../shared/data is absent")


def run(*arguments, **options):
    call = [sys.executable, "-m", "emberwatch", *map(str, arguments)]
    return subprocess.run(call, capture_output=True, text=True, timeout=600, **options)


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def write_video(path, pictures, times_ms=None, *, rotation=0, codec="h264", options=None):
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, 10)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000) if times_ms else Fraction(1, 10)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = times_ms[index] if times_ms else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
