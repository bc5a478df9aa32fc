"""The speed of training and decoding on one GPU, with random weights in OpusLM's shape. Nothing is downloaded."""

import gc
import json
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers

from espnet_cot.config.loading import build, file_layers
from espnet_cot.data.manifests import Exchange, Utterance
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.heads.table import TableLM
from espnet_cot.models.speechlm.learning.task import ChainTask
from espnet_cot.models.speechlm.network.backbone import untrained_backbone
from espnet_cot.models.speechlm.network.lora import add_adapters
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.datasets import ChainDataset, IndexedExamples, rendered_sizes
from espnet_cot.models.speechlm.settings import DecodeSettings, HeadSettings, LoraSettings, PhaseSettings
from espnet_cot.pipeline.launch.ranks import free_port
from espnet_cot.training.batching import Place
from espnet_cot.training.loop import Trainer
from espnet_cot.training.ranks import process_group
from espnet_cot.training.tally import Totals
from espnet_cot.units.settings import TokenizerIdentity, UnitSettings

STREAMS, CODES, FRAME_RATE = 9, 1024, 50.0
CHAIN = build(Chain, file_layers(BUNDLED / "conf/chains/cot.yaml", []))
TRAINING = {
    "train": {},
    "train, LoRA": {"lora": LoraSettings()},
    "train, FSDP": {"parallel": "fsdp"},
    "train, FSDP, activation checkpointing": {"parallel": "fsdp", "checkpoint_activations": True},
}


@dataclass(frozen=True)
class Size:
    layers: int
    width: int
    text_pieces: int
    turn_frames: int
    batch_rows: int
    steps: int


PAPER = Size(layers=24, width=2048, text_pieces=49_152, turn_frames=500, batch_rows=8000, steps=6)
TINY = Size(layers=1, width=64, text_pieces=100, turn_frames=8, batch_rows=200, steps=1)


class Numbers:
    """A text tokenizer whose words are the numbers of its pieces."""

    reserved: list[int] = []

    def encode(self, text: str) -> list[int]:
        return list(map(int, text.split()))

    def decode(self, pieces: list[int]) -> str:
        return " ".join(map(str, pieces))


def random_bundle(size: Size, device: str) -> Bundle:
    shape = {"hidden_size": size.width, "intermediate_size": 4 * size.width, "num_attention_heads": size.width // 64}
    config = transformers.LlamaConfig(vocab_size=size.text_pieces, num_hidden_layers=size.layers, **shape).to_dict()
    units = UnitSettings(streams=STREAMS)
    description = Description(
        backbone=config,
        head=HeadSettings(kind="table"),
        text_size=size.text_pieces,
        speech_tokenizer=TokenizerIdentity(settings=units, codebooks="", frame_rate=FRAME_RATE, codebook_size=CODES),
        codec_dim=0,
        quantizers=[0] * STREAMS,
        chain=CHAIN,
        tasks=CHAIN.markers,
    )
    with torch.device(device):
        model = TableLM(untrained_backbone(config), description).to(device)
    model.code_head.weight.data.mul_(0.02)
    return Bundle(description, model, Numbers())


def random_examples(size: Size, count: int) -> ChainDataset:
    rng = np.random.default_rng(0)
    texts = (Numbers().decode(rng.integers(size.text_pieces, size=size.turn_frames // 16)) for _ in range(2 * count))
    turns = [Utterance(str(n), "call", "call", n % 2, "AB"[n % 2], n, n + 1, text) for n, text in enumerate(texts)]
    units = {turn.id: rng.integers(CODES, size=(size.turn_frames, STREAMS)).astype(np.uint16) for turn in turns}
    exchanges = [Exchange(reply.id, turn, reply) for turn, reply in zip(turns[::2], turns[1::2], strict=True)]
    return ChainDataset(TurnTable.of(exchanges), units, size.turn_frames)


def now(device: str) -> float:
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def training(size: Size, device: str, changes: dict[str, Any]) -> dict[str, float]:
    bundle, examples = random_bundle(size, device), random_examples(size, 64)
    settings = PhaseSettings(batch_rows=size.batch_rows, learning_rate=1e-5, **changes)
    if settings.lora:
        add_adapters(bundle.model, settings.lora)
    part = IndexedExamples(CHAIN, examples, examples.of(CHAIN), rendered_sizes(CHAIN, examples, bundle.renderer).rows)
    task = ChainTask(bundle, [part], [part], settings)
    group = {"LOCAL_RANK": "0", "RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1"}
    group = group | {"MASTER_PORT": str(free_port())} if "parallel" in changes else {}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, group), process_group(device) as ranks:
        loop, batches = Trainer(bundle.model, task, settings, Path(folder), device, ranks), task.schedule.epoch(0)
        times = []
        for batch in batches[: size.steps + 2]:  # the first two warm up
            loop._step([(Place(), batch)], Totals(ranks.summed))
            times.append(now(device))
    seconds, rows = float(np.median(np.diff(times[1:]))), int(part.lengths[batches[0]].sum())
    return {"ms a step": 1000 * seconds, "rows a second": rows / seconds}


def decoding(bundle: Bundle, size: Size, exchanges: int, samples: int, graphs: bool) -> dict[str, float]:
    """Speech alone, to its length limit. The prompt's time is counted too."""
    examples, device = random_examples(size, exchanges), bundle.model.device.type
    known = dict(list(CHAIN.all_fields.items())[:-1])
    given = {e.id: examples.fields(e, known, np.random.default_rng(0)) for e in examples.table.exchanges}
    for frames in (8, size.turn_frames):  # the first warms up
        settings = DecodeSettings(samples=samples, max_speech_seconds=frames / FRAME_RATE, cuda_graphs=graphs)
        began, decoded = now(device), bundle.decoder(settings).decode(CHAIN, given)
    seconds, made = now(device) - began, [len(sample.units) for each in decoded.values() for sample in each.samples]
    return {"ms a step": 1000 * seconds / max(made), "times real time": sum(made) / FRAME_RATE / seconds}


def speeds(size: Size, device: str) -> Iterator[dict[str, Any]]:
    def with_peak(path: str, figures: dict[str, float]) -> dict[str, Any]:
        gc.collect()
        if device == "cuda":
            figures["peak GB"] = torch.cuda.max_memory_allocated() / 1e9
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
        return {"path": path, **figures}

    for path, changes in TRAINING.items():
        yield with_peak(path, training(size, device, changes))
    bundle = random_bundle(size, device).for_decoding("bfloat16")
    bundle.model.end_head.register_forward_hook(lambda _, __, logits: logits - 1e4)
    for exchanges, samples in ((1, 1), (1, 10), (8, 10)):
        for way in ("eager", "CUDA graphs")[: 1 + (device == "cuda")]:
            figures = decoding(bundle, size, exchanges, samples, way != "eager")
            yield with_peak(f"decode, {exchanges} x {samples} samples, {way}", figures)


def main() -> None:
    on_gpu = torch.cuda.is_available()
    print(f"{torch.cuda.get_device_name() if on_gpu else 'A tiny model on the CPU'}, torch {torch.__version__}")
    for row in speeds(*((PAPER, "cuda") if on_gpu else (TINY, "cpu"))):
        print(json.dumps({key: round(v, 1) if isinstance(v, float) else v for key, v in row.items()}), flush=True)


if __name__ == "__main__":
    main()
