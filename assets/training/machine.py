"""Where the recipe runs, and the few things that differ on a GPU."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"


def set_up(seed: int) -> None:
    """Readies a process that trains."""
    # Examples that are kept would otherwise hold on to the large blocks that drawing them took.
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    torch.manual_seed(seed)
    torch.set_num_threads(max(1, (os.cpu_count() or 1) // 4))
    torch.backends.cuda.matmul.allow_tf32 = True
    torch._dynamo.config.specialize_float = True
    torch._dynamo.config.recompile_limit = 32


def compiled(function: Callable[..., Any], dynamic: bool = False) -> Callable[..., Any]:
    return torch.compile(function, dynamic=dynamic) if ON_GPU else function


def autocast() -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, enabled=ON_GPU, cache_enabled=False)


@cache
def constant(values: tuple[Any, ...]) -> Tensor:
    """Made once, because a CUDA graph cannot copy from the host."""
    return torch.tensor(values, device=DEVICE)


def uniform(*shape: int, low: float = 0.0, high: float = 1.0) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=DEVICE)


def chance(probability: float, *shape: int) -> Tensor:
    return uniform(*shape) < probability
