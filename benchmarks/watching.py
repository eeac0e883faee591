"""40 snapshot cameras at 1280×720, a frame each every 5 seconds: delay, dropped frames and memory over time."""

import io
import json
import os
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path

import numpy as np
from harness import COMMAND, arguments, table
from PIL import Image
from timing import frames_720p, memory_mb

VERSIONS = 10
COLUMNS = ("Minute", "Frames", "Dropped", "Median delay, ms", "Longest", "MB", "Cores in use")


def with_noise(path, seed):
    noise = np.random.default_rng(seed).integers(-2, 3, (720, 1280, 1))
    pixels = (np.array(Image.open(path)) + noise).clip(0, 255).astype(np.uint8)
    packed = io.BytesIO()
    Image.fromarray(pixels).save(packed, "JPEG", quality=88)
    return packed.getvalue()


@contextmanager
def snapshot_cameras(frames, count):
    """Yield the addresses of cameras that each answer with noisy versions of one frame, in turn."""
    pictures = []
    for number in range(count):
        frame = frames[number * 2 % len(frames)]
        pictures.append(cycle([with_noise(frame, seed) for seed in range(VERSIONS)]))

    class SnapshotHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            number = int(self.path[1:])
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + next(pictures[number]))

    with ThreadingHTTPServer(("127.0.0.1", 0), SnapshotHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield [f"http://127.0.0.1:{server.server_port}/{number}" for number in range(count)]


def cpu_seconds(pid):
    user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def row_of(heartbeats, pid, passed_s):
    """One row of the table, from a heartbeat of each camera."""
    delays_ms = [1000 * beat["delay_s"] for beat in heartbeats]
    return (
        round(passed_s / 60),
        sum(beat["frames"] for beat in heartbeats),
        sum(beat["dropped"] for beat in heartbeats),
        f"{np.median(delays_ms):.0f}",
        f"{max(delays_ms):.0f}",
        memory_mb(Path(f"/proc/{pid}/status").read_text(), "VmRSS"),
        f"{cpu_seconds(pid) / passed_s:.2f}",
    )


def main():
    options = arguments(__doc__, cameras=40, minutes=20)
    count = int(options.cameras)
    rows = []
    heartbeats = []
    with snapshot_cameras(frames_720p(options), count) as sources, tempfile.TemporaryDirectory() as folder:
        call = [*COMMAND, "watch", *sources, "--state", folder, "--format", "jsonl"]
        start = time.monotonic()
        with subprocess.Popen(call, stdout=subprocess.PIPE) as watch:
            for event in map(json.loads, watch.stdout):
                if event["event"] == "heartbeat":
                    heartbeats.append(event)
                if len(heartbeats) < count:
                    continue
                passed_s = time.monotonic() - start
                rows.append(row_of(heartbeats, watch.pid, passed_s))
                heartbeats = []
                if passed_s > 60 * float(options.minutes):
                    watch.terminate()
    table(COLUMNS, rows)


if __name__ == "__main__":
    main()
