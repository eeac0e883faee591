"""Time and memory of a scan, against the multilabel paper's pipeline in the same run. Needs a quiet machine."""

import itertools
import os
import shutil
import statistics
import subprocess
import time

import av
import numpy as np
from harness import COMMAND, arguments, table
from PIL import Image, ImageOps

import emberwatch


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def paper_pipeline():
    """DenseNet-121 on 28 tiles in eager fp32 PyTorch, scores only. Its weights do not affect its speed."""
    import timm
    import torch

    network = timm.create_model("densenet121", num_classes=6).eval()
    corners = list(itertools.product(np.linspace(0, 496, 4, dtype=int), np.linspace(0, 1056, 7, dtype=int)))

    @torch.no_grad()
    def score(path):
        pixels = torch.from_numpy(np.array(Image.open(path))).permute(2, 0, 1) / 255
        return network(torch.stack([pixels[:, y : y + 224, x : x + 224] for y, x in corners]).contiguous()).sigmoid()

    return score


def command(*call):
    """Seconds from process start to exit, and peak memory in MB."""
    start = time.perf_counter()
    # The peak of a forked process starts at its parent's size, so the child reports its own.
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    code = f"{report}; from emberwatch.cli.main import main; main()"
    output = subprocess.run(
        [COMMAND[0], "-c", code, "scan", "--format", "jsonl", *map(str, call)], check=True, stdout=subprocess.PIPE
    )
    return time.perf_counter() - start, int(output.stdout.rpartition(b"VmHWM:")[2].split()[0]) // 1024


def frames_720p(options):
    """Real pictures that are at least this large, and an even draw from the scored rows."""
    folder = options.work / "720p"
    folder.mkdir(exist_ok=True)
    paths = [*sorted(options.data.glob("sequences/*/*.jpg"))[::2], *options.data.glob("drone/*/*0*[0-9].[Jt]*")]
    paths += [sample.path for sample in options.scored.samples[::15]]
    for index, path in enumerate(paths):
        ImageOps.fit(Image.open(path).convert("RGB"), (1280, 720)).save(folder / f"{index}.jpg", quality=90)
    return sorted(folder.iterdir())


def copies(paths, count, folder):
    if not folder.exists():
        folder.mkdir()
        for index, path in zip(range(count), itertools.cycle(paths)):
            shutil.copyfile(path, folder / f"{index}.jpg")
    return folder


def video(frames, minutes, path):
    """720p H.264 with a new picture each ten seconds, stored at 5 frames a second."""
    if not path.exists():
        with av.open(str(path), "w") as container:
            stream = container.add_stream("h264", 5, {"preset": "ultrafast"}, width=1280, height=720)
            for _, picture in zip(range(minutes * 6), itertools.cycle(frames)):
                frame = av.VideoFrame.from_image(Image.open(picture)).reformat(format="yuv420p")
                for _ in range(50):
                    frame.pts = None
                    container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


def main():
    options = arguments(__doc__, only="")
    frames, baseline = frames_720p(options), paper_pipeline()
    small = [sample.path for sample in options.scored.samples if sample.domain in ("forest", "mixed")]
    baseline(frames[0])
    paper_s = statistics.median(seconds(lambda path=path: baseline(path)) for path in frames[:7])
    list(emberwatch.scan(frames[:10]))
    alone = [seconds(lambda path=path: list(emberwatch.scan(path))) for path in frames]
    many_s, _ = command(copies(frames, 500, options.work / "720p-500"))
    times = {
        "The paper's pipeline, one 1280×720 frame": paper_s,
        "Python, one frame at a time, median": statistics.median(alone),
        "Python, one frame at a time, mean": statistics.mean(alone),
        "Python, a folder, for each frame": seconds(lambda: list(emberwatch.scan(frames))) / len(frames),
        "Command, 500 frames, for each frame": many_s / 500,
        "Command, one small photo, start to exit": statistics.median(command(small[0])[0] for _ in range(5)),
    }
    print(f"{len(frames)} frames, {len(os.sched_getaffinity(0))} cores\n")
    table(("Job", "ms", "Times faster"), [(job, f"{s * 1000:.0f}", f"{paper_s / s:.1f}") for job, s in times.items()])
    if options.only != "speed":
        inputs = {
            f"{count:,} small files": copies(small, count, options.work / f"small-{count}") for count in (1000, 10_000)
        }
        inputs |= {
            f"{length} minutes of 720p video": video(frames, length, options.work / f"{length}.mp4")
            for length in (6, 60)
        }
        table(("Command", "Seconds", "Peak MB"), [(job, *map(round, command(path))) for job, path in inputs.items()])


if __name__ == "__main__":
    main()
