"""Rendered examples, packed end to end, with the weight of every target."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from espnet_cot.models.speechlm.decoding.drafts import expected_pieces
from espnet_cot.models.speechlm.sequences.fields import REPLY_SPEECH, USER_SPEECH, modality_of
from espnet_cot.models.speechlm.sequences.render import Renderer, Span, Talk
from espnet_cot.models.speechlm.sequences.vocabulary import END, HIDDEN, PAD, Rows
from espnet_cot.models.speechlm.settings import LossSettings, NoiseSettings
from espnet_cot.training.batching import RankSlice

WHOLE = RankSlice()
GUIDE = "guide"  # the name under which the guiding loss is reported


@dataclass(frozen=True)
class Targets:
    places: Tensor  # [n] the row before each target, whose state predicts it
    rows: Tensor  # [n, streams]
    weights: Tensor  # [n, streams]; 0 where nothing is scored
    names: Tensor  # [n] indexes into the batch's names
    expected: Tensor  # [n] the next piece of the draft that a row corrects, or -1


@dataclass(frozen=True)
class Talks:
    """The talker's targets. Each of their frames has the same weight."""

    name: str
    places: list[int]  # of the last row before each
    talks: list[Talk]
    frame_weight: float

    @property
    def weight(self) -> float:
        return self.frame_weight * sum(len(talk.units) for talk in self.talks)


@dataclass(frozen=True)
class Batch:
    inputs: Tensor  # [rows, streams]
    lengths: list[int]
    targets: dict[str, Targets]  # by modality
    names: tuple[str, ...]  # under which losses are reported
    dropout: float
    talks: list[Talks]

    @property
    def weight(self) -> float:
        return sum(float(targets.weights.sum()) for targets in self.targets.values()) + sum(
            talks.weight for talks in self.talks
        )


class Collator:
    def __init__(self, renderer: Renderer, sampled_streams: int, loss: LossSettings, noise: NoiseSettings) -> None:
        self._text, self._vocabulary, self._loss, self._noise = renderer.text, renderer.vocabulary, loss, noise
        self._names = (*self._vocabulary.tasks, GUIDE)
        streams = np.arange(self._vocabulary.streams)
        by_stream = np.array(loss.streams)[streams.clip(max=len(loss.streams) - 1)]
        # The first stream that is not sampled stands for all the rest.
        self._weights = {"text": loss.text * (streams == 0), "speech": by_stream * (streams <= sampled_streams)}

    def __call__(self, examples: list[list[Span]], rng: np.random.Generator, share: RankSlice = WHOLE) -> Batch:
        # All are damaged, so that an example's noise does not depend on how the batch is shared.
        damaged = [[(span, self._damaged(span, rng)) for span in spans] for spans in examples]
        taken, scale = damaged[share.number :: share.parts], 1
        if not taken:  # a rank with nothing to do must still take its turn
            taken, scale = damaged[:1], 0
        found: dict[str, list[tuple[np.ndarray, ...]]] = {}
        talks: dict[str, Talks] = {}
        inputs, start = [], 0

        def add(modality: str, rows: Rows, weights: np.ndarray, name: str, draft: list[int] | None = None) -> None:
            places, names = start - 1 + np.arange(len(rows)), np.full(len(rows), self._names.index(name))
            found.setdefault(modality, []).append(
                (places, rows, (scale * weights * (rows != PAD)).astype(np.float32), names, self._expected(rows, draft))
            )

        for span, seen in (pair for pairs in taken for pair in pairs):
            inputs.append(seen)
            if span.talk and span.target_of:
                group = talks.setdefault(span.target_of, Talks(span.target_of, [], [], scale * self._loss.streams[0]))
                group.places.append(start - 1)
                group.talks.append(span.talk)
            elif span.field and span.target_of:
                modality = modality_of(span.field)
                add(
                    modality,
                    span.rows,
                    np.where(span.rows == END, self._loss.end, self._weights[modality]),
                    span.target_of,
                    span.draft,
                )
                if self._loss.guide and span.spoken is not None and len(span.spoken):
                    add("text", self._paced(span.spoken, len(span.rows)), np.array(self._loss.guide), GUIDE)
            start += len(span.rows)
        targets = {
            modality: Targets(*(torch.from_numpy(np.concatenate(column)) for column in zip(*spans, strict=True)))
            for modality, spans in found.items()
        }
        lengths = [sum(len(span.rows) for span, _ in pairs) for pairs in taken]
        rows = torch.from_numpy(np.concatenate(inputs))
        return Batch(rows, lengths, targets, self._names, self._noise.dropout, [*talks.values()])

    def _expected(self, rows: Rows, draft: list[int] | None) -> np.ndarray:
        if draft is None:
            return np.full(len(rows), -1)
        written = (rows[:-1, 0] - self._vocabulary.first_text_id).tolist()
        return np.array(expected_pieces(draft, written, self._vocabulary.text_size))

    def _paced(self, text: Rows, count: int) -> Rows:
        """The piece that each of `count` rows of speech would be saying at an even pace, by its letters and a gap."""
        pieces = (text[:, 0] - self._vocabulary.first_text_id).tolist()
        ends = np.cumsum([len(self._text.decode([piece])) + 2 for piece in pieces])
        return text[np.searchsorted(ends / ends[-1], (np.arange(count) + 0.5) / count)]

    def _damaged(self, span: Span, rng: np.random.Generator) -> Rows:
        rows, vocabulary, noise = span.rows, self._vocabulary, self._noise
        if span.field == USER_SPEECH and noise.user_codes:
            replaced = (rng.random(rows.shape) < noise.user_codes) & (rows >= vocabulary.first_code_id)
            return np.where(
                replaced,
                rng.integers(vocabulary.codebook_size, size=rows.shape) % vocabulary.sizes + vocabulary.stream_offsets,
                rows,
            )
        if span.field == REPLY_SPEECH and noise.reply_frames:
            hidden = (rng.random(len(rows)) < noise.reply_frames) & (rows[:, 0] >= vocabulary.first_code_id)
            return np.where(hidden[:, None], vocabulary.marker_rows(HIDDEN), rows)
        return rows
