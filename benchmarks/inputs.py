"""The inputs of the speed benchmark, made once from real pictures."""

import itertools

import av
import numpy as np
from PIL import Image, ImageOps
from timing import copies, frames_720p


def photo(options, name, size_wh):
    if not (path := options.work / f"{name}.jpg").exists():
        picture = Image.open(options.data / "drone/photos/DJI_0027.JPG")
        ImageOps.fit(picture, size_wh).save(path, quality=92, exif=picture.getexif(), xmp=picture.info["xmp"])
    return path


def pan_4k(options, codec):
    """Two seconds of a pan at 30 frames a second and 40 Mbit/s."""
    if not (path := options.work / f"4k-{codec}.mp4").exists():
        pixels = np.array(Image.open(options.data / "drone/photos/DJI_0027.JPG").convert("RGB"))
        with av.open(str(path), "w") as container:
            settings = {"preset": "superfast", "x265-params": "log-level=none"}
            stream = container.add_stream(codec, 30, settings, width=3840, height=2160, bit_rate=40_000_000)
            for step in range(60):
                view = np.ascontiguousarray(pixels[step : step + 2160, 2 * step : 2 * step + 3840])
                container.mux(stream.encode(av.VideoFrame.from_ndarray(view)))
            container.mux(stream.encode())
    return path


def long_video(options, minutes):
    """720p H.264 with a new picture each ten seconds, stored at 5 frames a second."""
    if not (path := options.work / f"{minutes}.mp4").exists():
        with av.open(str(path), "w") as container:
            stream = container.add_stream("h264", 5, {"preset": "ultrafast"}, width=1280, height=720)
            for _, picture in zip(range(minutes * 6), itertools.cycle(frames_720p(options))):
                frame = av.VideoFrame.from_image(Image.open(picture)).reformat(format="yuv420p")
                for _ in range(50):
                    frame.pts = None
                    container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


def scan_inputs(options):
    """By name: the usual files, and ten times as many."""
    small = [sample.path for sample in options.scored.samples if sample.domain in ("forest", "mixed")]
    single = {
        "A thumbnail": photo(options, "thumbnail", (160, 120)),
        "A 12 MP photo": photo(options, "12mp", (4000, 3000)),
        "A 48 MP photo": photo(options, "48mp", (8000, 6000)),
        "2 s of 4K H.264": pan_4k(options, "h264"),
        "2 s of 4K H.265": pan_4k(options, "hevc"),
    }
    inputs = {name: ([path], [path] * 10) for name, path in single.items()}
    count, minutes = (10_000, 60) if options.size == "full" else (1000, 6)
    folders = (copies(small, n, options.work / f"small-{n}") for n in (count, 10 * count))
    inputs[f"{count:,} small files"] = tuple(sorted(folder.iterdir()) for folder in folders)
    inputs[f"{minutes} min of 720p"] = tuple([long_video(options, length)] for length in (minutes, 10 * minutes))
    return inputs
