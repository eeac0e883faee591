"""The time to adapt on 1,000 frames, against scanning them and against full DSAN. Needs a quiet machine."""

import shutil
import subprocess

from harness import COMMAND, arguments, table
from timing import copies, plain, seconds


def main():
    options, rows, dsan_s = arguments(__doc__), [], 300 * plain("dsan_step", "cpu")
    out = options.work / "timed-model"

    def timed(*call):
        return seconds(lambda: subprocess.run([*COMMAND, *map(str, call)], check=True, capture_output=True))

    for domain in ("tower", "mixed"):
        paths = [
            sample.path for sample in options.dataset.samples if sample.domain == domain and sample.split != "test"
        ]
        folder = copies(paths[:: max(len(paths) // 1000, 1)], 1000, options.work / f"{domain}-1000")
        shutil.rmtree(out, ignore_errors=True)
        scan_s, adapt_s = timed("scan", folder), timed("adapt", folder, "--out", out)
        rows.append((domain, f"{scan_s:.0f}", f"{adapt_s:.0f}", f"{adapt_s / scan_s:.1f}", f"1/{dsan_s / adapt_s:.0f}"))
    table(("1,000 frames", "Scan, s", "Adapt, s", "Times a scan", f"Share of 300 DSAN steps ({dsan_s:.0f} s)"), rows)


if __name__ == "__main__":
    main()
