"""`adapt` on the first half of a fire-free webcam's pictures, and its false alarms in the second half."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from harness import COMMAND, said, scan, share, table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JPEG files whose names sort by time")
    parser.add_argument("--every", type=int, default=6, help="take one picture of this many")
    options = parser.parse_args()
    pictures = sorted(options.folder.glob("*.jpg"))[:: options.every]
    footage, later = pictures[: len(pictures) // 2], pictures[len(pictures) // 2 :]
    with tempfile.TemporaryDirectory() as folder:
        adapted = Path(folder, "adapted")
        subprocess.run([*COMMAND, "adapt", *footage, "--out", adapted], check=True)
        rows = [
            (name, share(said(scan(later, model=model), "fire").sum(), len(later)))
            for name, model in (("bundled", None), ("adapted", adapted))
        ]
    table(("Model", "False alarms"), rows)


if __name__ == "__main__":
    main()
