"""Decoding a chain in batches, with one cache from the first link to the last."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from espnet_cot.speechlm.attention import Cache
from espnet_cot.speechlm.chain import Chain, modality_of
from espnet_cot.speechlm.cleanup import clean
from espnet_cot.speechlm.model import SpeechLM
from espnet_cot.speechlm.render import Fields, Renderer, joined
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


@dataclass
class Decoded:
    texts: dict[str, Text] = field(default_factory=dict)  # by field
    samples: list[Speech] = field(default_factory=list)


class Context:
    """The rows that each sequence of a batch has in the cache."""

    def __init__(self, model: SpeechLM, size: int) -> None:
        self._model, self.cache = model, Cache()
        self.rows: list[Rows] = [model.vocabulary.marker_rows()] * size

    def advance_to(self, prompts: list[Rows]) -> Tensor:
        """Feed each prompt from where it departs from the cache, and return the last states: [batch, width]."""
        starts = [_shared_rows(held, prompt[:-1]) for held, prompt in zip(self.rows, prompts, strict=True)]
        tails = [torch.from_numpy(prompt[start:]) for prompt, start in zip(prompts, starts, strict=True)]
        # Padding lands beyond a sequence's end, where nothing attends to it before it is overwritten.
        states = self.feed(torch.nn.utils.rnn.pad_sequence(tails, batch_first=True, padding_value=PAD), starts)
        self.rows = prompts
        return states[range(len(tails)), [len(tail) - 1 for tail in tails]]

    def feed(self, rows: Tensor, starts: list[int]) -> Tensor:
        self.cache.seek(starts, rows.shape[1], self._model.device)
        return self._model(rows.to(self._model.device), self.cache)


def _shared_rows(first: Rows, second: Rows) -> int:
    length = min(len(first), len(second))
    return int((first[:length] == second[:length]).all(axis=1).cumprod().sum())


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

    def _decode_batch(self, chain: Chain, names: list[str], known: list[dict[str, str | Units]]) -> list[Decoded]:
        context, results = Context(self._model, len(names)), [Decoded() for _ in names]
        for target in (target for target in chain.targets if target not in known[0]):
            sequence = next(sequence for sequence in chain.sequences if target in sequence.targets)
            # Rendered afresh from the cleaned text: the cache is rewound to wherever clean-up made a cut.
            states = context.advance_to([joined(self._renderer.render(sequence, fields)) for fields in known])
            if modality_of(target) == "speech":
                for result, samples in zip(results, self._speak(context, states, names), strict=True):
                    result.samples = samples
                continue
            for result, fields, (raw, truncated) in zip(
                results, known, self._write(context, states, names, target), strict=True
            ):
                fields[target] = cleaned = clean(target, raw, fields, self._settings.cleanup)
                result.texts[target] = Text(raw, cleaned, truncated)
        return results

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

    def _speak(self, context: Context, states: Tensor, names: list[str]) -> list[list[Speech]]:
        """Draw all samples from one cached prefix. This uses the cache up, which is why speech ends a chain."""
        vocabulary, samples, limit = self._vocabulary, self._settings.samples, self._max_frames
        steps, delays = vocabulary.speech_length(limit, ended=True), np.array(vocabulary.delays)
        draws = self._draws(
            [(name, sample) for name in names for sample in range(samples)],
            (steps, self._model.sampled_streams),
        )
        owners = np.repeat(np.arange(len(names)), samples)
        starts = np.array([len(prompt) for prompt in context.rows])[owners]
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
            needed = step + 1 < frames[live] + max(*delays, 1)
            if not needed.any():
                break
            if needed.mean() <= 0.75:  # dropping finished samples copies the cache, so wait until it pays
                context.cache.select(np.flatnonzero(needed).tolist())
                live = live[needed]
            states = context.feed(torch.from_numpy(rows[live, step])[:, None], (starts[live] + step).tolist())[:, 0]
        speech = [Speech(vocabulary.speech_units(rows[i], frames[i]), not ended[i]) for i in range(len(owners))]
        return [speech[start : start + samples] for start in range(0, len(speech), samples)]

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
