"""Decoding a chain in batches, with one cache from the first link to the last."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from espnet_cot.speechlm.chain import Chain, modality_of
from espnet_cot.speechlm.cleanup import clean
from espnet_cot.speechlm.context import Context
from espnet_cot.speechlm.growth import Growth
from espnet_cot.speechlm.history import HISTORY, History
from espnet_cot.speechlm.model import SpeechLM
from espnet_cot.speechlm.render import Fields, Renderer, Value, joined
from espnet_cot.speechlm.sampling import choose, uniform_draws
from espnet_cot.speechlm.settings import DecodeSettings
from espnet_cot.speechlm.vocabulary import PAD, Rows
from espnet_cot.units.store import Units

GPU_LOOK_EVERY = 8  # steps; to see whether all have ended, the host must wait for the device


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


@dataclass
class Decoded:
    texts: dict[str, Text] = field(default_factory=dict)  # by field
    samples: list[Speech] = field(default_factory=list)


class Decoder:
    def __init__(self, model: SpeechLM, renderer: Renderer, frame_rate: float, settings: DecodeSettings) -> None:
        self._model, self._renderer, self._settings = model.eval(), renderer, settings
        self._vocabulary = model.vocabulary
        self._max_frames = max(1, round(settings.max_speech_seconds * frame_rate))
        on_gpu = model.device.type == "cuda"
        self._look_every, self._graphs = GPU_LOOK_EVERY if on_gpu else 1, on_gpu and settings.cuda_graphs

    def limits(self, names: list[str], target: str) -> list[int]:
        """The most pieces or frames for each example."""
        return [self._settings.max_text_pieces if modality_of(target) == "text" else self._max_frames] * len(names)

    def decode(self, chain: Chain, examples: Mapping[str, Fields]) -> dict[str, Decoded]:
        """Produce each target that the examples lack. An example's name seeds its draws; its batch has no say."""
        by_length = sorted(examples, key=lambda name: -sum(map(len, examples[name].values())))
        decoded: dict[str, Decoded] = {}
        for start in range(0, len(by_length), self._settings.batch_size):
            names = by_length[start : start + self._settings.batch_size]
            with torch.no_grad():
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
            sent, (growth, steps) = 0, self._speak(context, states, [name], 1, look_every=1)
            for done in steps:
                ready = int(np.clip(done - lag, 0, int(growth.lengths[0])))
                units = self._vocabulary.speech_units(growth.rows[0, sent:].cpu().numpy(), ready - sent)
                yield target, Frames(units, last=False, truncated=False)
                sent = ready
            yield target, Frames(units[:0], last=True, truncated=not growth.ended[0])

    @torch.no_grad()
    def prefill(self, chain: Chain, history: History, context: Context) -> None:
        """Leave in the cache what the next turn begins with, and no more."""
        context.advance_to([opening := joined(self._renderer.opening(chain.sequences[0], {HISTORY: history}))])
        context.cache.shrink_to(len(opening))

    def _decode_batch(self, chain: Chain, names: list[str], known: list[dict[str, Value]]) -> list[Decoded]:
        context, results = Context(self._model, len(names)), [Decoded() for _ in names]
        for target, states in self._links(chain, known, context):
            if modality_of(target) == "text":
                for result, text in zip(
                    results, self._write_and_clean(context, states, names, target, known), strict=True
                ):
                    result.texts[target] = text
                continue
            count = self._settings.samples
            for number, (rows, frames, ended) in enumerate(_finish(*self._speak(context, states, names, count))):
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
        model, vocabulary, text = self._model, self._vocabulary, self._renderer.text
        sampling = self._settings.transcript if target == "transcript" else self._settings.reply
        reserved = torch.tensor(text.reserved, dtype=torch.int64, device=model.device)

        def pick(states: Tensor, draws: Tensor, _first: bool) -> tuple[Tensor, Tensor]:
            pieces = choose(model.text_logits(states).index_fill_(1, reserved, -torch.inf), sampling, draws)
            ids = pad(pieces[:, None] + vocabulary.first_text_id, (0, vocabulary.streams - 1), value=PAD)
            return ids, pieces == vocabulary.text_size

        limits = self.limits(names, target)
        draws = self._draws([(name, target) for name in names], (max(limits) + 1,))
        growth = Growth(context, pick, draws, limits, (0,) * vocabulary.streams)
        steps = growth.run(states, look_every=self._look_every, may_drop=False, graphs=self._graphs)
        made = [(rows[:length], ended) for rows, length, ended in _finish(growth, steps)]
        context.rows = [np.concatenate([prompt, rows]) for prompt, (rows, _) in zip(context.rows, made, strict=True)]
        return [(text.decode((rows[:, 0] - vocabulary.first_text_id).tolist()), not ended) for rows, ended in made]

    def _speak(
        self, context: Context, states: Tensor, names: list[str], samples: int, look_every: int | None = None
    ) -> tuple[Growth, Iterator[int]]:
        """Draw all samples from one cached prefix. Unless there is only one, this uses the cache up."""
        owners = np.repeat(np.arange(len(names)), samples).tolist()
        limits = self.limits([names[owner] for owner in owners], "reply_speech")
        shape = self._vocabulary.speech_length(max(limits), ended=True), self._model.sampled_streams
        draws = self._draws([(name, sample) for name in names for sample in range(samples)], shape)
        if samples > 1:
            context.fork(samples)
        growth = Growth(context, self._pick_codes, draws, limits, self._vocabulary.delays)
        look_every = look_every or self._look_every
        return growth, growth.run(states[owners], look_every=look_every, may_drop=True, graphs=self._graphs)

    def _pick_codes(self, states: Tensor, draws: Tensor, first: bool) -> tuple[Tensor, Tensor]:
        """The first row cannot be END, whose column follows stream 0's codes."""
        size, context = self._vocabulary.codebook_size, self._model.speech_context(states)
        codes = torch.zeros(len(states), self._vocabulary.streams, dtype=torch.int64, device=states.device)
        for stream in range(sampled := self._model.sampled_streams):
            logits = self._model.speech_logits(states, context, codes[:, :stream].clamp(max=size - 1))
            codes[:, stream] = choose(logits[:, :size] if first else logits, self._settings.speech, draws[:, stream])
        codes[:, sampled:] = self._model.other_codes(context, codes[:, :sampled].clamp(max=size - 1))
        return codes + self._model.stream_offsets, codes[:, 0] == size

    def _draws(self, owners: list[tuple[str, str | int]], shape: tuple[int, ...]) -> Tensor:
        return uniform_draws([(self._settings.seed, *owner) for owner in owners], shape).to(self._model.device)


def _finish(growth: Growth, steps: Iterator[int]) -> Iterator[tuple[Rows, int, bool]]:
    """Each sequence's rows, its length, and whether it ended by itself."""
    deque(steps, maxlen=0)
    return zip(growth.rows.cpu().numpy(), growth.lengths.tolist(), growth.ended.tolist(), strict=True)
