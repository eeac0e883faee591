"""Where training runs: the device, its precision, and this process's place among several."""

import os

import torch
import torch.distributed

from emberwatch.core.errors import EmberwatchError

CPU = torch.device("cpu")


def rank() -> int:
    """This process's number under `torchrun` or `accelerate launch`; 0 for a process on its own."""
    return int(os.environ.get("RANK", 0))


def world_size() -> int:
    """How many processes the launcher started."""
    return int(os.environ.get("WORLD_SIZE", 1))


def pick_device(name: str | None = None) -> torch.device:
    """`cpu` or `cuda`; by default a GPU if there is one. Each launched process takes its own."""
    if not name:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    name = name.casefold()
    if name == "cpu":
        return CPU
    if name != "cuda":
        raise EmberwatchError(f"the device must be cpu or cuda, not {name!r}")
    if not torch.cuda.is_available():
        raise EmberwatchError("the device cuda was asked for, and PyTorch finds no GPU")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cuda", torch.cuda.current_device())


def join_processes(device: torch.device) -> None:
    """Connect to the launcher's other processes, if there are any."""
    if world_size() > 1 and not torch.distributed.is_initialized():
        torch.distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")


def has_bf16(device: torch.device = CPU) -> bool:
    """Whether the device computes in bfloat16 natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def autocast(device: torch.device = CPU, *, enabled: bool = True) -> torch.autocast:
    """Mixed precision, where it is a gain."""
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and has_bf16(device))
