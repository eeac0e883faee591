"""What the timed benchmarks share: clocks, the command's peak memory, the server, and the papers' plain pipelines."""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
from harness import COMMAND
from PIL import Image, ImageOps


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def median_s(job, inputs):
    job(inputs[0])
    return statistics.median(seconds(lambda one=one: job(one)) for one in inputs)


def command(*call):
    """Seconds from process start to exit, and peak memory in MB."""
    start = time.perf_counter()
    # The peak of a forked process starts at its parent's size, so the child reports its own.
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    code = f"{report}; from emberwatch.cli.main import main; main()"
    output = subprocess.run([sys.executable, "-c", code, *map(str, call)], check=True, capture_output=True)
    return time.perf_counter() - start, memory_mb(output.stdout.decode(), "VmHWM")


def memory_mb(status, field):
    return int(status.rpartition(f"{field}:")[2].split()[0]) // 1024


@contextmanager
def server(state):
    """A client of `emberwatch serve`, and the server's process number."""
    with subprocess.Popen([*COMMAND, "serve", "--port", "0", "--state", state], stderr=subprocess.PIPE) as process:
        try:
            address = process.stderr.readline().split()[-1].decode()
            with httpx.Client(base_url=address, timeout=None, trust_env=False) as client:
                yield client, process.pid
        finally:
            process.terminate()


def frames_720p(options):
    """Real pictures that are at least this large, and an even draw from the scored rows."""
    folder = options.work / "720p"
    if not folder.exists():
        folder.mkdir()
        paths = [*sorted(options.data.glob("sequences/*/*.jpg"))[::2], *options.data.glob("drone/*/*0*[0-9].[Jt]*")]
        paths += [sample.path for sample in options.scored.samples[::15]]
        for index, path in enumerate(paths):
            ImageOps.fit(Image.open(path).convert("RGB"), (1280, 720)).save(folder / f"{index}.jpg", quality=90)
    return sorted(folder.iterdir())


def copies(paths, count, folder):
    if not folder.exists():
        folder.mkdir()
        for index, path in zip(range(count), itertools.cycle(paths)):
            shutil.copyfile(path, folder / f"{index}{path.suffix}")
    return folder


def plain(name, *arguments):
    """The seconds of a pipeline of plain.py, in a process that has none of Emberwatch's settings."""
    environment = {key: value for key, value in os.environ.items() if key != "THP_MEM_ALLOC_ENABLE"}
    call = [sys.executable, os.path.join(os.path.dirname(__file__), "plain.py"), name, *map(str, arguments)]
    return float(subprocess.run(call, env=environment, check=True, stdout=subprocess.PIPE).stdout)
