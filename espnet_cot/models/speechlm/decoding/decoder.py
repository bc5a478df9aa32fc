"""Decoding a chain in batches, with one cache from the first link to the last."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from espnet_cot.files.fingerprints import seed_from
from espnet_cot.models.speechlm.decoding.cleanup import clean
from espnet_cot.models.speechlm.decoding.drafts import Pointer
from espnet_cot.models.speechlm.decoding.generation import Generation
from espnet_cot.models.speechlm.decoding.labels import LabelChoice
from espnet_cot.models.speechlm.decoding.prompt_cache import PromptCache
from espnet_cot.models.speechlm.decoding.sampling import choose, uniform_draws
from espnet_cot.models.speechlm.network.chat_model import ChatLM
from espnet_cot.models.speechlm.network.model import CodeLM, SpeechLM
from espnet_cot.models.speechlm.sequences.chain import Chain, Link
from espnet_cot.models.speechlm.sequences.fields import DRAFT, REPLY_SPEECH, VOICE, modality_of
from espnet_cot.models.speechlm.sequences.history import HISTORY, History
from espnet_cot.models.speechlm.sequences.render import Fields, Renderer, Value, rows_of
from espnet_cot.models.speechlm.sequences.vocabulary import PAD, Rows
from espnet_cot.models.speechlm.settings import DecodeSettings, Sampling
from espnet_cot.units.store import Units

GPU_LOOK_EVERY = 8  # steps; to see whether all have ended, the host must wait for the device
TIMING_JITTER = 0.2  # the deviation of the talker's log lengths, at temperature 1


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
        self._reserved = torch.tensor(renderer.text.reserved, dtype=torch.int64, device=model.device)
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
    def stream(
        self, chain: Chain, name: str, fields: Fields, context: PromptCache
    ) -> Iterator[tuple[str, Text | Frames]]:
        """One example's texts and first sample, as `decode` gives them, each by its field as soon as it is made."""
        known, lag = [dict(fields)], max(self._vocabulary.delays)
        for link, sequence in _lacking(chain, known[0]):
            if modality_of(target := link.target) == "text":
                yield target, self._write_and_clean(context, sequence, link, [name], known)[0]
                continue
            if isinstance(self._model, ChatLM):
                [[speech]] = self._talk(self._model, context, sequence, [name], known, 1)
                yield target, Frames(speech.units, last=True, truncated=speech.truncated)
                continue
            states = self._prompt(context, sequence, known)
            sent, (generation, steps) = 0, self._speak(context, states, [name], 1, look_every=1)
            for done in steps:
                ready = int(np.clip(done - lag, 0, int(generation.lengths[0])))
                units = self._vocabulary.speech_units(generation.rows[0, sent:].cpu().numpy(), ready - sent)
                yield target, Frames(units, last=False, truncated=False)
                sent = ready
            yield target, Frames(units[:0], last=True, truncated=not generation.ended[0])

    @torch.no_grad()
    def prefill_history(self, chain: Chain, history: History, context: PromptCache) -> None:
        """Leave in the cache what the next turn begins with, and no more."""
        context.prefill([opening := rows_of(self._renderer.opening(chain.sequences[0], {HISTORY: history}))])
        context.cut_back_to(opening)

    def _decode_batch(self, chain: Chain, names: list[str], known: list[dict[str, Value]]) -> list[Decoded]:
        context, results = PromptCache(self._model, len(names)), [Decoded() for _ in names]
        count = self._settings.samples
        for link, sequence in _lacking(chain, known[0]):
            if modality_of(link.target) == "text":
                texts = self._write_and_clean(context, sequence, link, names, known)
                for result, text in zip(results, texts, strict=True):
                    result.texts[link.target] = text
            elif isinstance(self._model, ChatLM):
                talked = self._talk(self._model, context, sequence, names, known, count)
                for result, samples in zip(results, talked, strict=True):
                    result.samples += samples
            else:
                spoken = _finish(*self._speak(context, self._prompt(context, sequence, known), names, count))
                for number, (rows, frames, ended) in enumerate(spoken):
                    speech = Speech(self._vocabulary.speech_units(rows, frames), not ended)
                    results[number // count].samples.append(speech)
        return results

    def _prompt(self, context: PromptCache, sequence: Chain, known: list[dict[str, Value]]) -> Tensor:
        """The states that predict the first row of the next target."""
        # Rendered afresh from the cleaned text: the cache is rewound to wherever clean-up made a cut.
        return context.prefill([rows_of(self._renderer.render(sequence, fields)) for fields in known])

    def _write_and_clean(
        self, context: PromptCache, sequence: Chain, link: Link, names: list[str], known: list[dict[str, Value]]
    ) -> list[Text]:
        """Each text is also added to what is known."""
        has_draft = DRAFT in link.given and not link.composes and isinstance(self._model, ChatLM)
        drafts = [self._renderer.text.encode(str(fields[DRAFT])) for fields in known] if has_draft else None
        states, declared = self._prompt(context, sequence, known), sequence.all_fields[link.target]
        sampling, values = self._settings.sampling_of(link.target, declared), declared.values
        written, texts = self._write(context, states, names, link.target, sampling, drafts, values), []
        for fields, (raw, truncated) in zip(known, written, strict=True):
            fields[link.target] = cleaned = raw if values else clean(link.target, raw, fields, self._settings.cleanup)
            texts.append(Text(raw, cleaned, truncated))
        return texts

    def _write(
        self,
        context: PromptCache,
        states: Tensor,
        names: list[str],
        target: str,
        sampling: Sampling,
        drafts: list[list[int]] | None,
        values: list[str],
    ) -> list[tuple[str, bool]]:
        """Each text, and whether it reached its limit. Where there are `values`, it is one of them."""
        model, vocabulary, text = self._model, self._vocabulary, self._renderer.text
        spelt = [text.encode(value) for value in values]
        label = LabelChoice(spelt, vocabulary.text_size, len(names), model.device) if values else None
        limits = [label.longest] * len(names) if label else self.limits(names, target)
        starts = list(map(len, context.rows))
        draws, copied = self._draws([(name, target) for name in names], (max(limits) + 1,)), [0] * len(names)
        if drafts and any(drafts) and sampling.temperature == 0:
            allowed = [draft[:most] for draft, most in zip(drafts, limits, strict=True)]
            states, copied = self._copy(context, states, allowed)
        pointer = Pointer(drafts, vocabulary.text_size, model.device, copied) if drafts else None

        def pick(states: Tensor, draws: Tensor, _first: bool) -> tuple[Tensor, Tensor]:
            logits = self._text_logits(states, pointer.expected if pointer else None)
            pieces = choose(label.restricted(logits) if label else logits, sampling, draws)
            if follower := pointer or label:
                follower.advance(pieces)
            ids = pad(pieces[:, None] + vocabulary.first_text_id, (0, vocabulary.streams - 1), value=PAD)
            return ids, pieces == vocabulary.text_size

        left = [most - done for most, done in zip(limits, copied, strict=True)]
        generation = Generation(context, pick, draws, left, (0,) * vocabulary.streams)
        steps = generation.run(states, look_every=self._look_every, may_drop=False, graphs=self._graphs)
        steps = self._while_writing(target, generation, steps)
        made = [(rows[:length], ended) for rows, length, ended in _finish(generation, steps)]
        context.rows = [np.concatenate([prompt, rows]) for prompt, (rows, _) in zip(context.rows, made, strict=True)]
        if label:
            return [(values[number], False) for number in label.chosen()]
        pieces = (rows[start:, 0] - vocabulary.first_text_id for rows, start in zip(context.rows, starts, strict=True))
        return [(text.decode(written.tolist()), not ended) for written, (_, ended) in zip(pieces, made, strict=True)]

    def _while_writing(self, target: str, generation: Generation, steps: Iterator[int]) -> Iterator[int]:
        """For a subclass that shows a text as it grows."""
        return steps

    def _copy(self, context: PromptCache, first: Tensor, drafts: list[list[int]]) -> tuple[Tensor, list[int]]:
        """Check whole drafts in one pass: the states where greedy decoding departs from each, and the pieces before."""
        tails = [self._vocabulary.text_rows(draft, ended=False) for draft in drafts]
        states, copied = torch.cat([first[:, None], context.try_out(tails)], dim=1), []
        for tried, draft in zip(states, drafts, strict=True):
            expected = torch.tensor(draft, dtype=torch.int64, device=tried.device)
            agrees = self._text_logits(tried[: len(draft)], expected).argmax(dim=1) == expected if draft else expected
            copied.append(int(agrees.cumprod(dim=0).sum()))
        context.rows = [np.concatenate([p, t[:n]]) for p, t, n in zip(context.rows, tails, copied, strict=True)]
        return states[range(len(drafts)), copied], copied

    def _text_logits(self, states: Tensor, expected: Tensor | None) -> Tensor:
        return self._model.text_logits(states, expected).index_fill_(1, self._reserved, -torch.inf)

    def _talk(
        self,
        model: ChatLM,
        context: PromptCache,
        sequence: Chain,
        names: list[str],
        known: list[dict[str, Value]],
        count: int,
    ) -> list[list[Speech]]:
        """The first sample is the talker's best guess. The others vary its timing."""
        voices = [model.voice_named(cast("str | Units | None", fields.get(VOICE))) for fields in known]
        named = [fields | {VOICE: voice} for fields, voice in zip(known, voices, strict=True)]
        learnt = model.talker.description.learnt
        states = self._prompt(context, sequence, named) if {*voices} & {*learnt} else None

        def sample(owner: int, number: int) -> Speech:
            text, voice = str(known[owner][str(sequence.links[-1].spoken_field)]), voices[owner]
            state = states[owner] if states is not None and voice in learnt else None
            jitter = TIMING_JITTER * self._settings.speech.temperature if number else 0
            seed = seed_from(self._settings.seed, names[owner], number)
            units = model.talk(text, voice, state, jitter, seed, self._max_frames + 1)
            return Speech(units[: self._max_frames], len(units) > self._max_frames)

        return [[sample(owner, number) for number in range(count)] for owner in range(len(names))]

    def _speak(
        self, context: PromptCache, states: Tensor, names: list[str], samples: int, look_every: int | None = None
    ) -> tuple[Generation, Iterator[int]]:
        """Draw all samples from one cached prefix. Unless there is only one, this uses the cache up."""
        owners = np.repeat(np.arange(len(names)), samples).tolist()
        limits = self.limits([names[owner] for owner in owners], REPLY_SPEECH)
        shape = self._vocabulary.speech_length(max(limits), ended=True), self._model.sampled_streams
        draws = self._draws([(name, sample) for name in names for sample in range(samples)], shape)
        if samples > 1:
            context.fork(samples)
        generation = Generation(context, self._pick_codes, draws, limits, self._vocabulary.delays)
        look_every = look_every or self._look_every
        return generation, generation.run(states[owners], look_every=look_every, may_drop=True, graphs=self._graphs)

    def _pick_codes(self, states: Tensor, draws: Tensor, first: bool) -> tuple[Tensor, Tensor]:
        """The first row cannot be END, whose column follows stream 0's codes."""
        model = cast(CodeLM, self._model)
        size, context = self._vocabulary.codebook_size, model.speech_context(states)
        codes = torch.zeros(len(states), self._vocabulary.streams, dtype=torch.int64, device=states.device)
        for stream in range(sampled := model.sampled_streams):
            logits = model.speech_logits(states, context, codes[:, :stream].clamp(max=size - 1))
            codes[:, stream] = choose(logits[:, :size] if first else logits, self._settings.speech, draws[:, stream])
        codes[:, sampled:] = model.other_codes(context, codes[:, :sampled].clamp(max=size - 1))
        return codes + model.stream_offsets, codes[:, 0] == size

    def _draws(self, owners: list[tuple[str, str | int]], shape: tuple[int, ...]) -> Tensor:
        return uniform_draws([(self._settings.seed, *owner) for owner in owners], shape).to(self._model.device)


def _lacking(chain: Chain, fields: Fields) -> list[tuple[Link, Chain]]:
    """Each link whose target is not among the fields, and its sequence."""
    return [(link, sequence) for sequence in chain.sequences for link in sequence.links if link.target not in fields]


def _finish(generation: Generation, steps: Iterator[int]) -> Iterator[tuple[Rows, int, bool]]:
    """Each sequence's rows, its length, and whether it ended by itself."""
    deque(steps, maxlen=0)
    return zip(generation.rows.cpu().numpy(), generation.lengths.tolist(), generation.ended.tolist(), strict=True)
