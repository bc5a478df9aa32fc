"""The optimizers and the learning rate schedule."""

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

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - self.MOMENTUM)
                update = laid_out_as(weight, _orthogonalised(whole(weight.grad.lerp(momentum, self.MOMENTUM))))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-group["lr"] * 0.2 * max(weight.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def make_optimizers(model: nn.Module, settings: LoopSettings) -> list[torch.optim.Optimizer]:
    """Muon, where asked for, takes the weights of linear layers; AdamW takes the rest. Only matrices decay."""
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    linear = {id(module.weight) for module in model.modules() if isinstance(module, nn.Linear)} - tables
    groups: dict[tuple[bool, float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        if not weight.requires_grad:
            continue
        rate = settings.learning_rate * (settings.backbone_rate_scale if name.startswith("backbone.") else 1)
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
