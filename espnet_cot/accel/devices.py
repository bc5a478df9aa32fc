"""Where and how torch runs."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch

from espnet_cot.console.errors import UserError

Clip = TypeVar("Clip", bound=Sized)
Result = TypeVar("Result")

_hurried = ContextVar("hurried", default=False)


def pick_device(ngpu: int) -> str:
    if ngpu and not torch.cuda.is_available():
        cure = "use --ngpu 0"
        try:
            torch.cuda.init()  # which says why
        except (AssertionError, RuntimeError) as error:
            if driver := re.search(r"too old \(found version (\d+)0(\d)0\)", str(error)):
                cure = f"it is built for CUDA {torch.version.cuda}, and the driver for {driver[1]}.{driver[2]}: "
                # A build for CUDA 12 runs on any driver for 12, and torch has none for 11.
                build = f"install torch=={torch.__version__.partition('+')[0]}+cu126 from PyTorch's own index, or "
                cure += build * (driver[1] == "12") + "update the driver"
        raise UserError(f"--ngpu {ngpu} asks for a GPU, but torch finds none; {cure}")
    return "cuda" if ngpu else "cpu"


def uses_bfloat16(device: str, precision: str) -> bool:
    """`auto` is bfloat16 where the device computes in it natively; emulated, it is slower than float32."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))
    return native if precision == "auto" else precision == "bfloat16"


def mixed_precision(device: str, precision: str) -> torch.autocast:
    return torch.autocast(device, torch.bfloat16, enabled=uses_bfloat16(device, precision))


def as_cuda_graph(step: Callable[[], None]) -> Callable[[], None]:
    """For a step that works in place. Its first call runs it, which allocates what lasts; later ones replay it."""
    graph, calls = torch.cuda.CUDAGraph(), itertools.count()

    def run() -> None:
        if (call := next(calls)) == 0:
            return step()
        if call == 1:
            with torch.cuda.graph(graph):
                step()
        return graph.replay()

    return run


def count_parameters(model: torch.nn.Module) -> int:
    return sum(weight.numel() for weight in model.parameters())


@contextmanager
def on_all_cores() -> Iterator[None]:
    """For when someone is waiting on one clip: `map_clips` then gives it every core."""
    token = _hurried.set(True)
    try:
        yield
    finally:
        _hurried.reset(token)


def clips_at_once() -> int:
    """How many clips keep `map_clips` busy to the end, and are still a fair batch for a model that makes one."""
    threads = 1 if _hurried.get() or torch.cuda.is_initialized() else torch.get_num_threads()
    return min(4 * threads, 32) if threads > 1 else 1


def map_clips(work: Callable[[Clip], Result], clips: Sequence[Clip], device: str) -> list[Result]:
    """Run a model on each clip alone, one clip to a core.

    On a CPU this beats a padded batch, and rounding cannot depend on the other clips or on the number of cores.
    """

    def run(clip: Clip) -> Result:
        with torch.inference_mode():
            return work(clip)

    if device != "cpu" or _hurried.get():
        return [run(clip) for clip in clips]
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            longest_first = sorted(range(len(clips)), key=lambda index: -len(clips[index]))  # so all end together
            results = dict(zip(longest_first, pool.map(run, (clips[index] for index in longest_first)), strict=True))
            return [results[index] for index in range(len(clips))]
    finally:
        torch.set_num_threads(threads)
