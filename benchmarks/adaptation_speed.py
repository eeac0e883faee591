"""The time to adapt on 1,000 frames, against scanning them and against full DSAN. Needs a quiet machine."""

import shutil
import subprocess

import timm
import torch
from harness import COMMAND, arguments, table
from speed import copies, seconds
from torch.nn import functional

from emberwatch.training.lmmd import lmmd


def dsan_step_s():
    """One eager fp32 step of ResNet-50 on 32 + 32 pictures."""
    network, judge = timm.create_model("resnet50", num_classes=256), torch.nn.Linear(256, 2)
    optimizer = torch.optim.SGD([*network.parameters(), *judge.parameters()], 0.001, momentum=0.9)

    def step():
        source, target, classes = *map(network, torch.randn(2, 32, 3, 224, 224)), torch.arange(32) % 2
        distance = lmmd(source, target, functional.one_hot(classes), judge(target).softmax(1))
        optimizer.zero_grad()
        (functional.cross_entropy(judge(source), classes) + distance).backward()
        optimizer.step()

    return min(seconds(step) for _ in range(3))


def main():
    options, rows, dsan_s = arguments(__doc__), [], 300 * dsan_step_s()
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
