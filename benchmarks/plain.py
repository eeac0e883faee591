"""The papers' pipelines in plain eager fp32 PyTorch, as the baselines of speed. Weights do not affect it."""

import itertools
import sys
import time

import numpy as np
import timm
import torch
from PIL import Image
from torch.nn import functional


def tiles(path):
    pixels = torch.from_numpy(np.array(Image.open(path))).permute(2, 0, 1) / 255
    corners = itertools.product(np.linspace(0, 496, 4, dtype=int), np.linspace(0, 1056, 7, dtype=int))
    return torch.stack([pixels[:, y : y + 224, x : x + 224] for y, x in corners]).contiguous().to(DEVICE)


def scores(path):
    """DenseNet-121 on 28 tiles."""
    network = timm.create_model("densenet121", num_classes=6).eval().requires_grad_(False).to(DEVICE)
    return lambda: network(tiles(path)).sigmoid().cpu()


def grad_cam(path):
    """The same with the grad-cam package, for one label."""
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    network = timm.create_model("densenet121", num_classes=6).eval().to(DEVICE)
    explain = GradCAM(network, [network.features[-1]])
    return lambda: explain(tiles(path), [ClassifierOutputTarget(0)] * 28)


def dsan_step():
    """ResNet-50 on 32 + 32 pictures. The means' distance stands for LMMD, which costs next to nothing."""
    network, judge = timm.create_model("resnet50", num_classes=256).to(DEVICE), torch.nn.Linear(256, 2).to(DEVICE)
    optimizer = torch.optim.SGD([*network.parameters(), *judge.parameters()], 0.001, momentum=0.9)

    def step():
        source, target = map(network, torch.randn(2, 32, 3, 224, 224, device=DEVICE))
        loss = functional.cross_entropy(judge(source), torch.arange(32, device=DEVICE) % 2)
        optimizer.zero_grad()
        (loss + (source.mean(0) - target.mean(0)).square().mean()).backward()
        optimizer.step()
        return loss.item()

    return step


if __name__ == "__main__":
    DEVICE = sys.argv[2]
    job, times = globals()[sys.argv[1]](*sys.argv[3:]), []
    for _ in range(6 if sys.argv[1] == "scores" else 3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    print(np.median(times[1:]))
