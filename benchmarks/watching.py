"""40 snapshot cameras at 1280×720, a frame each every 5 seconds: delay, dropped frames and memory over time."""

import io
import json
import os
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from harness import COMMAND, arguments, table
from PIL import Image
from timing import frames_720p, memory_mb

VERSIONS = 10


def with_noise(path, seed):
    pixels = np.array(Image.open(path)) + np.random.default_rng(seed).integers(-2, 3, (720, 1280, 1))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(packed := io.BytesIO(), "JPEG", quality=88)
    return packed.getvalue()


def main():
    options = arguments(__doc__, cameras=40, minutes=20)
    count, frames, rows, beats = int(options.cameras), frames_720p(options), [], []
    pictures = [[with_noise(frames[n * 2 % len(frames)], seed) for seed in range(VERSIONS)] for n in range(count)]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            versions = pictures[int(self.path[1:])]
            versions.append(versions.pop(0))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + versions[0])

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as cameras, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=cameras.serve_forever, daemon=True).start()
        sources = [f"http://127.0.0.1:{cameras.server_port}/{n}" for n in range(count)]
        call, start = [*COMMAND, "watch", *sources, "--state", folder, "--format", "jsonl"], time.monotonic()
        with subprocess.Popen(call, stdout=subprocess.PIPE) as watch:
            for event in map(json.loads, watch.stdout):
                beats += [event] * (event["event"] == "heartbeat")
                if len(beats) == count:
                    passed_s, delays = time.monotonic() - start, [1000 * beat["delay_s"] for beat in beats]
                    ticks = sum(map(int, Path(f"/proc/{watch.pid}/stat").read_text().split()[13:15]))
                    totals = [sum(beat[key] for beat in beats) for key in ("frames", "dropped")]
                    load = (
                        memory_mb(Path(f"/proc/{watch.pid}/status").read_text(), "VmRSS"),
                        f"{ticks / os.sysconf('SC_CLK_TCK') / passed_s:.2f}",
                    )
                    rows.append(
                        (round(passed_s / 60), *totals, f"{np.median(delays):.0f}", f"{max(delays):.0f}", *load)
                    )
                    beats = []
                    if passed_s > 60 * float(options.minutes):
                        watch.terminate()
    table(("Minute", "Frames", "Dropped", "Median delay, ms", "Longest", "MB", "Cores in use"), rows)


if __name__ == "__main__":
    main()
