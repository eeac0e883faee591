"""Fitting networks with PyTorch, and saving them as models. Needs the `train` extra."""

import os

# PyTorch reads this at its first allocation. Without huge pages, a CPU step of ResNet-50 spends a
# third of its time on page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
