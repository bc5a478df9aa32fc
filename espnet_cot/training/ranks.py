"""The processes that train one model. Alone or many, they make the same updates."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.tensor import DTensor, distribute_tensor

from espnet_cot.training.batching import RankSlice
from espnet_cot.training.tally import Tally


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    count: int = 1

    @property
    def share(self) -> RankSlice:
        return RankSlice(self.rank, self.count)

    def summed(self, values: Tensor) -> Tensor:
        if dist.is_initialized():
            dist.all_reduce(values)
        return values

    def wait(self) -> None:
        if dist.is_initialized():
            dist.barrier()


@contextlib.contextmanager
def process_group(device: str) -> Iterator[Ranks]:
    """The group that torchrun started, if it did."""
    if "LOCAL_RANK" not in os.environ:
        yield Ranks()
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # The others wait while the first writes tens of gigabytes.
    dist.init_process_group("nccl" if device == "cuda" else "gloo", timeout=timedelta(hours=1))
    yield Ranks(dist.get_rank(), dist.get_world_size())
    dist.barrier()
    dist.destroy_process_group()


class Objective(nn.Module):
    """A model with its loss. DDP and FSDP wrap this, for heads that run outside `forward` would not be reduced."""

    def __init__(self, model: nn.Module, losses: Callable[[Any, Any], dict[str, Tally]], loose: list[str]) -> None:
        super().__init__()
        self.model, self._losses, self._loose = model, losses, loose

    def forward(self, batch: Any) -> tuple[Tensor, dict[str, Tensor]]:
        tallies = self._losses(self.model, batch)
        loss = torch.stack([tally.loss for tally in tallies.values()]).sum()
        # Every rank must have a gradient for every weight, even if its batch has no use for a head.
        for name in self._loose if self.training else ():
            loss = loss + self.model.get_parameter(name).flatten()[0] * 0
        return loss, {name: torch.stack(tally).detach() for name, tally in tallies.items()}


def wrap_for_ranks(
    model: nn.Module,
    losses: Callable[[Any, Any], dict[str, Tally]],
    blocks: Sequence[nn.Module],
    ranks: Ranks,
    device: str,
    *,
    sharded: bool,
) -> Any:
    """The objective on this rank's device: with a copy of the model or, if `sharded`, a part of each block."""
    if not dist.is_initialized():
        return Objective(model.to(device), losses, [])
    for buffer in model.buffers():  # each rank has computed its own
        dist.broadcast(first := buffer.to(device).contiguous(), src=0)
        buffer.copy_(first)
    in_blocks = {id(weight) for block in blocks for weight in block.parameters()}
    loose = [name for name, weight in model.named_parameters() if weight.requires_grad and id(weight) not in in_blocks]
    objective = Objective(model, losses, loose)
    if not sharded:
        return nn.parallel.DistributedDataParallel(objective.to(device), broadcast_buffers=False)
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(device, (ranks.count,))
    for block in blocks:
        fully_shard(block, mesh=mesh)  # which also moves it, so the whole model is never on one GPU
    return fully_shard(objective, mesh=mesh)


def local_part(tensor: Tensor) -> Tensor:
    return tensor.to_local() if isinstance(tensor, DTensor) else tensor


def whole(tensor: Tensor) -> Tensor:
    """Every rank must ask at once."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def laid_out_as(like: Tensor, tensor: Tensor) -> Tensor:
    """A whole tensor, which every rank has, sharded as `like` is."""
    if not isinstance(like, DTensor) or tensor.shape != like.shape:
        return tensor
    return distribute_tensor(tensor, like.device_mesh, like.placements, src_data_rank=None)
