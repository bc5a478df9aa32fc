"""Our training loop, and transformers' Trainer on the same model and loss."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.peers import workload
from benchmarks.peers.model import CHAIN, make_bundle
from benchmarks.peers.workload import DEVICE, Exchange, Measured, StepClock, seconds_for
from espnet_cot.accel.devices import mixed_precision, uses_bfloat16
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.learning.batches import Batch, Collator
from espnet_cot.models.speechlm.learning.objective import link_losses
from espnet_cot.models.speechlm.sequences.render import Span, rows_of
from espnet_cot.models.speechlm.settings import PhaseSettings
from espnet_cot.training import loop
from espnet_cot.training.batching import Indexes, RankSlice, Schedule


class TimedTask:
    losses = staticmethod(link_losses)

    def __init__(self, bundle: Bundle, exchanges: list[Exchange]) -> None:
        self._renderer, self._exchanges, self.clock, defaults = bundle.renderer, exchanges, StepClock(), PhaseSettings()
        self._collate = Collator(bundle.renderer, workload.STREAMS, defaults.loss, defaults.noise)
        self.blocks = list(bundle.model.backbone.base_model.layers)
        lengths = np.array([self.rows(exchange) for exchange in exchanges])
        self.schedule = Schedule([lengths], [1.0], round(workload.TRAIN_BATCH * lengths.mean()), 0)

    def rows(self, exchange: Exchange) -> int:
        return len(rows_of(self._spans(exchange)))

    def batch_of(self, exchanges: Sequence[Exchange]) -> Batch:
        return self._collate([self._spans(exchange) for exchange in exchanges], np.random.default_rng(0))

    def train_batch(self, examples: Indexes, rng: np.random.Generator, share: RankSlice) -> Batch:
        self.clock.tick(chosen := [self._exchanges[index] for index in examples])
        return self.batch_of(chosen)

    def dev_batches(self, rank: RankSlice) -> list[Batch]:
        return [self.batch_of(workload.WARM_UP)]

    def _spans(self, exchange: Exchange) -> list[Span]:
        return self._renderer.render(CHAIN, vars(exchange))


def train(exchanges: list[Exchange], *, compile: bool = False) -> Measured:
    bundle = make_bundle()
    task, width = TimedTask(bundle, exchanges), bundle.model.width
    with tempfile.TemporaryDirectory() as folder:
        loop.train(bundle.model, task, PhaseSettings(max_steps=StepClock.STEPS, compile=compile), Path(folder), DEVICE)
    in_layers = sum(weight.numel() for block in task.blocks for weight in block.parameters())

    def needed_flops(exchange: Exchange) -> float:
        """Forward and backward: the layers, causal attention, and each target's own logits."""
        rows = task.rows(exchange)
        logits = sum(exchange.pieces) * bundle.text.size + exchange.reply_speech.size * workload.CODES
        return 6 * (rows * in_layers + len(task.blocks) * rows**2 * width + logits * width)

    gflops, limit = task.clock.rate(needed_flops) / 1e9, _matrix_gflops()
    return Measured(task.clock.rate(), {"gflops": gflops, "matrix_gflops": limit, "matrix_share": gflops / limit})


def _matrix_gflops() -> float:
    size = 8192 if DEVICE == "cuda" else 2048
    with mixed_precision(DEVICE, "auto"):
        matrix = (square := torch.randn(size, size, device=DEVICE)) @ square
    return 2 * size**3 / min(seconds_for(lambda: matrix @ matrix) for _ in range(8)) / 1e9


def trainer(exchanges: list[Exchange], *, compile: bool = False) -> Measured:
    """The Trainer on padded batches of the stock backbone. It has our embeddings, and our loss on the targets alone."""
    bundle = make_bundle()
    task, model = TimedTask(bundle, exchanges), bundle.model
    model.backbone.set_attn_implementation("sdpa")

    def padded_forward(rows: Tensor, packed: Any, _dropout: float) -> Tensor:
        padded = pad_sequence(rows[0].split(packed.lengths), batch_first=True)  # at the end, so it needs no mask
        states = model.backbone.base_model(inputs_embeds=model.embed(padded), use_cache=False).last_hidden_state
        return torch.cat([own[:length] for own, length in zip(states, packed.lengths, strict=True)])[None]

    class Objective(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, chosen: list[int]) -> dict[str, Tensor]:
            task.clock.tick(own := [grouped[index] for index in chosen])
            batch = task.batch_of(own)
            return {"loss": sum(tally.loss for tally in task.losses(model, batch).values()) / batch.weight}

    if compile:  # as ours are; the Trainer's own `torch_compile` would also trace the lengths of each batch
        for block in task.blocks:
            block.compile(dynamic=True)
    model.forward = padded_forward
    grouped = [exchange for batch in workload.grouped_by_length(exchanges) for exchange in batch]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            max_steps=StepClock.STEPS,
            per_device_train_batch_size=workload.TRAIN_BATCH,
            train_sampling_strategy="sequential",
            optim="adamw_torch_fused",
            bf16=uses_bfloat16(DEVICE, "auto"),
            use_cpu=DEVICE == "cpu",
            remove_unused_columns=False,
            save_strategy="no",
            disable_tqdm=True,
        )
        transformers.Trainer(Objective(), arguments, lambda chosen: {"chosen": chosen}, range(len(grouped))).train()
    return Measured(task.clock.rate())
