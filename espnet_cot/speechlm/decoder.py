"""Decoding a chain in batches, with one cache from the first link to the last."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from espnet_cot.speechlm.chain import Chain, modality_of
from espnet_cot.speechlm.cleanup import clean
from espnet_cot.speechlm.context import Context
from espnet_cot.speechlm.history import HISTORY, History
from espnet_cot.speechlm.model import SpeechLM
from espnet_cot.speechlm.render import Fields, Renderer, Value, joined
from espnet_cot.speechlm.sampling import choose, uniform_draws
from espnet_cot.speechlm.settings import DecodeSettings
from espnet_cot.speechlm.vocabulary import END, PAD, Rows
from espnet_cot.units.store import Units


@dataclass(frozen=True)
class Text:
    raw: str
    cleaned: str
    truncated: bool  # it reached the length limit without ending


@dataclass(frozen=True)
class Speech:
    units: Units
    truncated: bool


@dataclass(frozen=True)
class Frames:
    """Those of a streamed sample that a step has completed."""

    units: Units
    last: bool
    truncated: bool


@dataclass(frozen=True)
class Samples:
    """The speech of a batch as it grows."""

    rows: Rows  # [samples, steps, streams]
    frames: Rows  # [samples]; the limit, until a sample ends
    ended: npt.NDArray[np.bool_]


@dataclass
class Decoded:
    texts: dict[str, Text] = field(default_factory=dict)  # by field
    samples: list[Speech] = field(default_factory=list)


class Decoder:
    def __init__(self, model: SpeechLM, renderer: Renderer, frame_rate: float, settings: DecodeSettings) -> None:
        self._model, self._renderer, self._settings = model.eval(), renderer, settings
        self._vocabulary = model.vocabulary
        self._max_frames = max(1, round(settings.max_speech_seconds * frame_rate))

    def decode(self, chain: Chain, examples: Mapping[str, Fields]) -> dict[str, Decoded]:
        """Produce each target that the examples lack. An example's name seeds its draws; its batch has no say."""
        by_length = sorted(examples, key=lambda name: -sum(map(len, examples[name].values())))
        decoded: dict[str, Decoded] = {}
        for start in range(0, len(by_length), self._settings.batch_size):
            names = by_length[start : start + self._settings.batch_size]
            with torch.no_grad():  # in float32: bfloat16 rounding would let the batch sway a draw
                results = self._decode_batch(chain, names, [dict(examples[name]) for name in names])
            decoded.update(zip(names, results, strict=True))
        return {name: decoded[name] for name in examples}

    @torch.no_grad()
    def stream(self, chain: Chain, name: str, fields: Fields, context: Context) -> Iterator[tuple[str, Text | Frames]]:
        """One example's texts and first sample, as `decode` gives them, each by its field as soon as it is made."""
        known, lag = [dict(fields)], max(self._vocabulary.delays)
        for target, states in self._links(chain, known, context):
            if modality_of(target) == "text":
                yield target, self._write_and_clean(context, states, [name], target, known)[0]
                continue
            sent = 0
            for step, growing in enumerate(self._speak(context, states, [name], 1), 1):
                ready = int(np.clip(step - lag, 0, growing.frames[0]))
                units = self._vocabulary.speech_units(growing.rows[0, sent:], ready - sent)
                yield target, Frames(units, last=False, truncated=False)
                sent = ready
            yield target, Frames(units[:0], last=True, truncated=not growing.ended[0])

    @torch.no_grad()
    def prefill(self, chain: Chain, history: History, context: Context) -> None:
        if chain.sequences[0].history:
            context.advance_to([joined(self._renderer.opening(chain, {HISTORY: history}))])

    def _decode_batch(self, chain: Chain, names: list[str], known: list[dict[str, Value]]) -> list[Decoded]:
        context, results = Context(self._model, len(names)), [Decoded() for _ in names]
        for target, states in self._links(chain, known, context):
            if modality_of(target) == "text":
                for result, text in zip(
                    results, self._write_and_clean(context, states, names, target, known), strict=True
                ):
                    result.texts[target] = text
                continue
            *_, made = self._speak(context, states, names, count := self._settings.samples)
            for number, (rows, frames, ended) in enumerate(zip(made.rows, made.frames, made.ended, strict=True)):
                results[number // count].samples.append(Speech(self._vocabulary.speech_units(rows, frames), not ended))
        return results

    def _links(self, chain: Chain, known: list[dict[str, Value]], context: Context) -> Iterator[tuple[str, Tensor]]:
        """Each target that is lacking, and the states that predict its first row. The caller adds it to `known`."""
        for target in (target for target in chain.targets if target not in known[0]):
            sequence = next(sequence for sequence in chain.sequences if target in sequence.targets)
            # Rendered afresh from the cleaned text: the cache is rewound to wherever clean-up made a cut.
            yield target, context.advance_to([joined(self._renderer.render(sequence, fields)) for fields in known])

    def _write_and_clean(
        self, context: Context, states: Tensor, names: list[str], target: str, known: list[dict[str, Value]]
    ) -> list[Text]:
        texts = []
        for fields, (raw, truncated) in zip(known, self._write(context, states, names, target), strict=True):
            fields[target] = cleaned = clean(target, raw, fields, self._settings.cleanup)
            texts.append(Text(raw, cleaned, truncated))
        return texts

    def _write(self, context: Context, states: Tensor, names: list[str], target: str) -> list[tuple[str, bool]]:
        vocabulary, text, limit = self._vocabulary, self._renderer.text, self._settings.max_text_pieces
        sampling = self._settings.transcript if target == "transcript" else self._settings.reply
        draws = self._draws([(name, target) for name in names], (limit + 1,))
        written: list[list[int]] = [[] for _ in names]
        writing = np.ones(len(names), bool)
        for step in range(limit + 1):
            logits = self._model.text_logits(states)
            logits[:, text.reserved] = -torch.inf
            pieces = choose(logits, sampling, draws[:, step]).cpu().numpy()
            writing &= pieces != vocabulary.text_size
            if step == limit or not writing.any():
                break
            # A sequence that has ended idles one row past its end.
            starts = [len(prompt) + len(own) for prompt, own in zip(context.rows, written, strict=True)]
            rows = vocabulary.text_rows((pieces * writing).tolist(), ended=False)
            states = context.feed(torch.from_numpy(rows)[:, None], starts)[:, 0]
            for index in np.flatnonzero(writing):
                written[index].append(int(pieces[index]))
        context.rows = [
            np.concatenate([prompt, vocabulary.text_rows(own, ended=False)])
            for prompt, own in zip(context.rows, written, strict=True)
        ]
        return [(text.decode(own), bool(unfinished)) for own, unfinished in zip(written, writing, strict=True)]

    def _speak(self, context: Context, states: Tensor, names: list[str], samples: int) -> Iterator[Samples]:
        """Draw all samples from one cached prefix, a step at a time. Unless there is one, this uses the cache up."""
        vocabulary, limit = self._vocabulary, self._max_frames
        steps, delays = vocabulary.speech_length(limit, ended=True), np.array(vocabulary.delays)
        draws = self._draws(
            [(name, sample) for name in names for sample in range(samples)],
            (steps, self._model.sampled_streams),
        )
        owners = np.repeat(np.arange(len(names)), samples)
        starts = np.array([len(prompt) for prompt in context.rows])[owners]
        if samples > 1:
            context.cache.select(owners.tolist())
        states, live = states[owners], np.arange(len(owners))
        rows = np.full((len(owners), steps, len(delays)), PAD)
        frames, ended = np.full(len(owners), limit), np.zeros(len(owners), bool)
        for step in range(steps):
            codes = self._next_codes(states, draws[live, step], may_end=step > 0)
            ending = live[(codes[:, 0] == vocabulary.codebook_size) & (step <= frames[live]) & ~ended[live]]
            frames[ending], ended[ending] = step, True
            in_speech = (step >= delays) & (step - delays < frames[live, None])
            rows[live, step] = np.where(in_speech, codes + vocabulary.stream_offsets, PAD)
            rows[live[frames[live] == step], step, 0] = END
            yield Samples(rows, frames, ended)
            needed = step + 1 < frames[live] + max(*delays, 1)
            if not needed.any():
                break
            if needed.mean() <= 0.75:  # dropping finished samples copies the cache, so wait until it pays
                context.cache.select(np.flatnonzero(needed).tolist())
                live = live[needed]
            states = context.feed(torch.from_numpy(rows[live, step])[:, None], (starts[live] + step).tolist())[:, 0]

    def _next_codes(self, states: Tensor, draws: Tensor, *, may_end: bool) -> Rows:
        """[n, streams], where the codebook size in stream 0 means END."""
        size, context = self._vocabulary.codebook_size, self._model.speech_context(states)
        codes = torch.zeros(len(states), self._vocabulary.streams, dtype=torch.int64, device=states.device)
        for stream in range(sampled := self._model.sampled_streams):
            logits = self._model.speech_logits(states, context, codes[:, :stream].clamp(max=size - 1))
            codes[:, stream] = choose(logits if may_end else logits[:, :size], self._settings.speech, draws[:, stream])
        codes[:, sampled:] = self._model.other_codes(context, codes[:, :sampled].clamp(max=size - 1))
        return codes.cpu().numpy()

    def _draws(self, owners: list[tuple[str, str | int]], shape: tuple[int, ...]) -> Tensor:
        return uniform_draws([(self._settings.seed, *owner) for owner in owners], shape).to(self._model.device)
