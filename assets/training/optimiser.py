"""Muon for a network's matrices, and Adam for the rest of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from machine import DEVICE, ON_GPU
from torch import Tensor, nn

Loss = Callable[[], Tensor]  # draws its own batch; returns the loss, followed by any figures to log


def orthogonalise(matrices: Tensor) -> Tensor:
    """Pushes the singular values of a stack of matrices towards 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if ON_GPU else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Optimiser:
    def __init__(self, model: nn.Module, matrices: Sequence[nn.Parameter], muon_rate: float, adam_rate: float) -> None:
        self.model, self.full_rates = model, (muon_rate, adam_rate)
        self.rates = torch.zeros((), device=DEVICE), torch.zeros((), device=DEVICE)  # tensors, which a graph reads
        self.groups: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        for matrix in matrices:
            self.groups[matrix.shape].append(matrix)
        self.momenta = {shape: torch.zeros(len(group), *shape, device=DEVICE) for shape, group in self.groups.items()}
        taken = {id(matrix) for matrix in matrices}
        others = [value for value in model.parameters() if value.requires_grad and id(value) not in taken]
        self.adam = torch.optim.Adam(others, self.rates[1], (0.9, 0.98), eps=1e-10, fused=True, capturable=ON_GPU)

    def set_factor(self, factor: float) -> None:
        for rate, full in zip(self.rates, self.full_rates, strict=True):
            rate.fill_(factor * full)

    def step(self, loss: Loss) -> Tensor:
        self.model.zero_grad(set_to_none=True)
        figures = loss()
        figures[0].backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.adam.step()
        with torch.no_grad():
            for shape, group in self.groups.items():
                gradient = torch.stack([matrix.grad for matrix in group])
                update = gradient.lerp(self.momenta[shape].lerp_(gradient, 0.05), 0.95).flatten(2)
                update = orthogonalise(update) * max(1, update.shape[1] / update.shape[2]) ** 0.5
                update = self.rates[0] * (update.reshape(gradient.shape) + 0.02 * torch.stack(group))
                torch._foreach_sub_(group, list(update))
        return figures.detach()
