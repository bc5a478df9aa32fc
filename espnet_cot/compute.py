"""Where and how torch runs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch.nn.functional import scaled_dot_product_attention

from espnet_cot.errors import UserError

Clip = TypeVar("Clip")
Result = TypeVar("Result")


def pick_device(ngpu: int) -> str:
    if ngpu and not torch.cuda.is_available():
        raise UserError(f"--ngpu {ngpu} asks for a GPU, but torch finds none; use --ngpu 0")
    return "cuda" if ngpu else "cpu"


def mixed_precision(device: str, precision: str) -> torch.autocast:
    """`auto` is bfloat16 where the device computes in it natively; emulated, it is slower than float32."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))
    return torch.autocast(device, torch.bfloat16, enabled=native if precision == "auto" else precision == "bfloat16")


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **options: Any) -> torch.Tensor:
    """Fused attention. On a CPU it stays in float32, for its backward pass is five times as slow in bfloat16."""
    if not query.is_cpu:
        return scaled_dot_product_attention(query, key, value, **options)
    with torch.autocast("cpu", enabled=False):
        return scaled_dot_product_attention(query.float(), key.float(), value.float(), **options).to(value.dtype)


def count_parameters(model: torch.nn.Module) -> int:
    return sum(weight.numel() for weight in model.parameters())


def map_clips(work: Callable[[Clip], Result], clips: Sequence[Clip], device: str) -> list[Result]:
    """Run a model on each clip alone, one clip to a core.

    On a CPU this beats a padded batch, and rounding cannot depend on the other clips or on the number of cores.
    """

    def run(clip: Clip) -> Result:
        with torch.inference_mode():
            return work(clip)

    if device != "cpu":
        return [run(clip) for clip in clips]
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            return list(pool.map(run, clips))
    finally:
        torch.set_num_threads(threads)
