"""This toolkit's side, with its default settings but for CUDA graphs on a GPU."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.peers import workload
from benchmarks.peers.workload import BACKBONE, DEVICE, Exchange, Measured, Replies, StepClock, seconds_for
from espnet_cot.compute import mixed_precision
from espnet_cot.data.audio import Samples
from espnet_cot.recognisers.whisper import Whisper
from espnet_cot.scoring.selection import Selector
from espnet_cot.scoring.settings import ScoreSettings, SelectSettings
from espnet_cot.selectors import load_selector
from espnet_cot.speechlm.batches import Batch, Collator
from espnet_cot.speechlm.chain import Chain, Link
from espnet_cot.speechlm.decoder import Decoded, Decoder
from espnet_cot.speechlm.folder import Bundle
from espnet_cot.speechlm.objective import link_losses
from espnet_cot.speechlm.render import Span, joined
from espnet_cot.speechlm.settings import CleanupSettings, DecodeSettings, HeadSettings, ModelSettings, PhaseSettings
from espnet_cot.speechlm.text import BackboneTokenizer
from espnet_cot.training import loop
from espnet_cot.training.batching import Indexes, Schedule, Share
from espnet_cot.units.settings import TokenizerIdentity, UnitSettings
from espnet_cot.units.tokenizer import Codebooks
from espnet_cot.units.transformers_codecs import Mimi

# As in ESPnet's dialogues, no text is given twice and there is no voice prompt.
CHAIN = Chain(
    links=[
        Link(task="asr", given=["user_speech"], target="transcript"),
        Link(task="reply", target="reply"),
        Link(task="tts", target="reply_speech"),
    ]
)
UNITS = UnitSettings(streams=workload.STREAMS)


def make_bundle() -> Bundle:
    """The table head has the shapes of ESPnet's: a vector for each code, and every stream sampled, with delays."""
    torch.manual_seed(0)
    identity = TokenizerIdentity(
        settings=UNITS, codebooks="none", frame_rate=workload.FRAME_RATE, codebook_size=workload.CODES
    )
    codebooks = Codebooks.of_one_quantizer(list(torch.zeros(workload.STREAMS, workload.CODES, 1)))
    settings = ModelSettings(backbone=BACKBONE, head=HeadSettings(kind="table"))
    bundle = Bundle.create(settings, BackboneTokenizer(BACKBONE), identity, codebooks, CHAIN)
    bundle.take_on(CHAIN, [CHAIN], voice_frames=0)
    return bundle


class ToldLengths(Decoder):
    def __init__(self, **changes: Any) -> None:
        bundle = make_bundle()
        bundle.model.to(DEVICE).end_head.register_forward_hook(lambda _, __, logits: logits - 1e4)
        settings = DecodeSettings(cleanup=CleanupSettings(enabled=False), cuda_graphs=True, **changes)
        super().__init__(bundle.for_decoding().model, bundle.renderer, workload.FRAME_RATE, settings)
        self.answer(workload.WARM_UP)

    def limits(self, names: list[str], target: str) -> list[int]:
        wanted = [getattr(self._exchanges[name], target) for name in names]
        return [len(each.split() if isinstance(each, str) else each) for each in wanted]

    def answer(self, exchanges: list[Exchange]) -> list[Decoded]:
        self._exchanges = {exchange.name: exchange for exchange in exchanges}
        return list(self.decode(CHAIN, {each.name: {"user_speech": each.user_speech} for each in exchanges}).values())


def decode(exchanges: list[Exchange], **changes: Any) -> Measured:
    decoder = ToldLengths(samples=1, **changes)
    return Measured(seconds_for(lambda: decoder.answer(exchanges)) / len(exchanges))


def best_of_10(exchanges: list[Exchange]) -> Measured:
    """No sample of an untrained model is flawless, so all ten are heard."""
    decoder = ToldLengths(samples=10)
    selector = Selector(Mimi(UNITS, DEVICE), lambda: load_selector(SelectSettings().model, DEVICE))

    def run(exchanges: list[Exchange]) -> None:
        samples = [[sample.units for sample in each.samples] for each in decoder.answer(exchanges)]
        selector.select(samples, [exchange.reply for exchange in exchanges])

    run(workload.WARM_UP)
    return Measured(seconds_for(lambda: run(exchanges)) / len(exchanges))


class TimedTask:
    losses = staticmethod(link_losses)

    def __init__(self, bundle: Bundle, exchanges: list[Exchange]) -> None:
        self._renderer, self._exchanges, self.clock, defaults = bundle.renderer, exchanges, StepClock(), PhaseSettings()
        self._collate = Collator(bundle.renderer, workload.STREAMS, defaults.loss, defaults.noise)
        self.blocks = list(bundle.model.backbone.base_model.layers)
        lengths = np.array([self.rows(exchange) for exchange in exchanges])
        self.schedule = Schedule([lengths], [1.0], round(workload.TRAIN_BATCH * lengths.mean()), 0)

    def rows(self, exchange: Exchange) -> int:
        return len(joined(self._spans(exchange)))

    def batch_of(self, exchanges: Sequence[Exchange]) -> Batch:
        return self._collate([self._spans(exchange) for exchange in exchanges], np.random.default_rng(0))

    def train_batch(self, examples: Indexes, rng: np.random.Generator, share: Share) -> Batch:
        self.clock.tick(chosen := [self._exchanges[index] for index in examples])
        return self.batch_of(chosen)

    def dev_batches(self, rank: Share) -> list[Batch]:
        return [self.batch_of(workload.WARM_UP)]

    def _spans(self, exchange: Exchange) -> list[Span]:
        return self._renderer.render(CHAIN, vars(exchange))


def train(exchanges: list[Exchange]) -> Measured:
    bundle = make_bundle()
    task, width = TimedTask(bundle, exchanges), bundle.model.width
    with tempfile.TemporaryDirectory() as folder:
        loop.train(bundle.model, task, PhaseSettings(max_steps=StepClock.STEPS), Path(folder), DEVICE)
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


def tokenize(folder: Path) -> Measured:
    return workload.encoding(Mimi(UNITS, DEVICE).encode, folder)


def score(replies: Replies, precision: str = "float32") -> Measured:
    judge, size = Whisper(workload.JUDGE, DEVICE, precision), ScoreSettings().batch_size

    def hear(clips: list[Samples]) -> list[str]:
        return [text for start in range(0, len(clips), size) for text in judge.hear(clips[start : start + size])]

    measured, few = workload.scoring(hear, replies), replies[:10]
    measured.facts["one_at_a_time"] = len(few) / seconds_for(lambda: [hear([clip]) for _, clip in few])
    return measured
