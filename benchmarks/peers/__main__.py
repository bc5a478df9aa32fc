"""Measures each side of each row in a process of its own, so that its peak memory is its own too."""

import argparse
import contextlib
import functools
import multiprocessing
import operator
import os
import pkgutil
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks.peers import workload
from benchmarks.peers.workload import DEVICE, Measured, StepClock, exchanges
from espnet_cot.accel.allocator import keep_freed_memory
from espnet_cot.accel.devices import uses_bfloat16
from espnet_cot.files.records import write_json

SECONDS = "seconds an exchange"  # the one unit in which less is better
TOKENS, REPLIES = "target tokens a second", "replies a second"


@dataclass(frozen=True)
class Row:
    unit: str
    work: Callable[[], Any]
    ours: str  # a module of this package, and a function of the work
    peers: tuple[str, ...]  # the fastest counts
    settings: dict[str, Any] = field(default_factory=dict)  # ours, where they are not the defaults
    peer_settings: dict[str, Any] = field(default_factory=dict)
    alone: Callable[[Any], Any] | None = None  # what we also do as the peer does, an example at a time


def rows_for(speech: Path | None) -> dict[str, Row]:
    replies, one = functools.cache(workload.short_replies), functools.partial(exchanges, 1, (5, 5))
    judges = ("stock:score", *(["stock:score_with_openai_whisper"] if find_spec("whisper") else []))
    lessons, compiled = functools.partial(exchanges, StepClock.STEPS * workload.TRAIN_BATCH), {"compile": True}
    rows = {
        "decode_throughput": Row(
            SECONDS, lambda: exchanges(64), "decoding:decode", ("espnet:decode",), alone=_first(8)
        ),
        "decode_latency": Row(SECONDS, one, "decoding:decode", ("espnet:decode",)),
        "best_of_10": Row(
            SECONDS, lambda: exchanges(2), "decoding:best_of_10", ("espnet:best_of_10",), alone=_first(2)
        ),
        "train": Row(TOKENS, lessons, "training:train", ("espnet:train", "training:trainer")),
        "train_compiled": Row(TOKENS, lessons, "training:train", ("training:trainer",), compiled, compiled),
        "tokenize": Row("times real time", lambda: speech, "listening:tokenize", ("stock:tokenize",), alone=Path),
        "score": Row(REPLIES, replies, "listening:score", judges, alone=_first(24)),
    }
    if uses_bfloat16(DEVICE, "auto"):
        halved = {"precision": "bfloat16"}
        rows["decode_bfloat16"] = replace(rows["decode_latency"], settings=halved, peer_settings=halved)
        rows["score_bfloat16"] = Row(REPLIES, replies, "listening:score", judges, halved)
    return rows


def _first(count: int) -> Callable[[Any], Any]:
    return operator.itemgetter(slice(count))


def _measure(side: str, work: object, settings: dict[str, Any]) -> Measured:
    keep_freed_memory()  # as our commands do; the peers gain from it too
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with contextlib.redirect_stdout(sys.stderr):
        measured = pkgutil.resolve_name(f"benchmarks.peers.{side}")(work, **settings)
    measured.facts["peak_gb"] = _peak_bytes() / 1e9
    return measured


def _peak_bytes() -> int:
    if DEVICE == "cuda":
        return torch.cuda.max_memory_allocated()
    if sys.platform == "linux":  # where getrusage would count the parent's peak too
        return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(side: str, work: object, settings: dict[str, Any]) -> Measured:
    from benchmarks.peers.__main__ import _measure  # by the name that a new process can find

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, side, work, settings).result()


def compared(name: str, row: Row, ours: Measured, peers: dict[str, Measured]) -> dict[str, Any]:
    ratios = {side: (ours.value / peer.value) ** (-1 if row.unit == SECONDS else 1) for side, peer in peers.items()}
    fastest = min(ratios, key=ratios.__getitem__)
    peer = peers[fastest]
    return {
        **{"name": name, "ours": ours.value, "peer": peer.value, "unit": row.unit, "ratio": ratios[fastest]},
        **{"peer_name": fastest, "peers": {side: each.value for side, each in peers.items()}},
        **{f"ours_{fact}": value for fact, value in ours.facts.items()},
        **{f"peer_{fact}": value for fact, value in peer.facts.items()},
        **({} if ours.outputs is None else {"same_outputs": np.mean(ours.outputs == peer.outputs)}),
        **{"device": torch.cuda.get_device_name() if DEVICE == "cuda" else "cpu", "threads": torch.get_num_threads()},
    }


def main() -> None:
    samples = os.environ.get("ESPNET_COT_TEST_DATA")
    parser = argparse.ArgumentParser(prog="utils/benchmark.sh", description="This toolkit and its peers, in turn.")
    parser.add_argument("--json", type=Path, metavar="FILE", help="for the rows' figures")
    parser.add_argument("--rows", nargs="+", choices=list(rows_for(None)), help="all, by default")
    parser.add_argument("--speech", type=Path, default=samples and Path(samples, "an4"), help="a folder of real speech")
    options = parser.parse_args()
    rows, results, done = rows_for(options.speech), [], {}
    for name in options.rows or rows:
        if name == "tokenize" and not (options.speech and workload.real_speech(options.speech, 0)):
            print("tokenize: not measured; give a folder of .wav, .flac or .sph files with --speech", flush=True)
            continue
        row = rows[name]
        ours = measure(row.ours, work := row.work(), row.settings)
        if row.alone:
            alone = measure(row.ours, row.alone(work), row.settings | {"batch_size": 1})
            ours.facts.update(alone=alone.value, alone_peak_gb=alone.facts["peak_gb"])
        peers = {}
        for side in row.peers:
            key = side, row.work, *row.peer_settings.items()
            peers[side] = done[key] = done.get(key) or measure(side, work, row.peer_settings)
        results.append(result := compared(name, row, ours, peers))
        print(f"{name}: {result['ours']:.3g} against {result['peer']:.3g} {row.unit}, ratio {result['ratio']:.2f}")
        if options.json:
            write_json(options.json, results)


if __name__ == "__main__":
    main()
