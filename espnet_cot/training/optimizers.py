"""The optimizers and the learning rate schedule."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from espnet_cot.training.ranks import laid_out_as, whole
from espnet_cot.training.settings import LoopSettings


def rate_share(step: int, settings: LoopSettings) -> float:
    """Warm up, hold, then fall in a straight line. Steps count from 0."""
    decay_steps = max(settings.decay_share * settings.max_steps, 1)
    return min((step + 1) / max(settings.warmup_steps, 1), (settings.max_steps - step) / decay_steps, 1.0)


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised (Jordan et al., 2024), and scaled so that AdamW's rate and decay carry over.

    torch.optim.Muon always iterates in bfloat16, which most CPUs emulate at a quarter of the speed of float32.
    """

    MOMENTUM = 0.95
    MOST_STACKED = 2**22  # values; small matrices of one shape are orthogonalised together

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in self._stacks(weight for weight in group["params"] if weight.grad is not None):
                updates = _orthogonalised(torch.stack([self._look_ahead(weight) for weight in weights]))
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(laid_out_as(weight, update), alpha=-group["lr"] * 0.2 * max(weight.shape) ** 0.5)

    def _stacks(self, weights: Iterable[Tensor]) -> Iterator[list[Tensor]]:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for weight in weights:
            by_shape.setdefault(weight.shape, []).append(weight)
        for shape, alike in by_shape.items():
            size = max(1, self.MOST_STACKED // shape.numel())
            yield from (alike[start : start + size] for start in range(0, len(alike), size))

    def _look_ahead(self, weight: Any) -> Tensor:
        if not self.state[weight]:
            self.state[weight]["momentum"] = torch.zeros_like(weight)
        momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - self.MOMENTUM)
        return whole(weight.grad.lerp(momentum, self.MOMENTUM))


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1: [n, rows, columns]"""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.7750, alpha=2.0315), matrices, beta=3.4445)
    return matrices


def make_optimizers(model: nn.Module, settings: LoopSettings) -> list[torch.optim.Optimizer]:
    """Muon, where asked for, takes the weights of linear layers; AdamW takes the rest. Only matrices decay."""
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    linear = {id(module.weight) for module in model.modules() if isinstance(module, nn.Linear)} - tables
    slower: list[Any] = [module for module in model.modules() if hasattr(module, "rate_scale")]
    scales = {id(weight): module.rate_scale for module in slower for weight in module.parameters()}
    groups: dict[tuple[bool, float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        if not weight.requires_grad:
            continue
        rate = settings.learning_rate * (settings.backbone_rate_scale if name.startswith("backbone.") else 1)
        rate *= scales.get(id(weight), 1)
        decay = settings.weight_decay if weight.ndim > 1 else 0.0
        groups.setdefault((settings.optimizer == "muon" and id(weight) in linear, rate, decay), []).append(weight)
    adamw, muon = (
        [
            {"params": weights, "lr": rate, "peak_lr": rate, "weight_decay": decay}
            for (for_muon, rate, decay), weights in groups.items()
            if for_muon == wanted
        ]
        for wanted in (False, True)
    )
    return [torch.optim.AdamW(adamw, betas=(0.9, 0.95), fused=True), *([Muon(muon)] if muon else [])]
