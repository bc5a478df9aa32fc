"""From a chain and an example's fields to rows and their loss mask, for training and for prompting alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.fields import modality_of
from espnet_cot.models.speechlm.sequences.history import HISTORY, Fitted, History
from espnet_cot.models.speechlm.sequences.text import TextTokenizer
from espnet_cot.models.speechlm.sequences.vocabulary import PAD, START, Rows, Vocabulary
from espnet_cot.units.store import Units

Value = str | Units | History
Fields = Mapping[str, Value]


class Talk(NamedTuple):
    """Speech that the talker is to learn."""

    text: str
    voice: str
    units: Units


@dataclass(frozen=True)
class Span:
    rows: Rows
    field: str | None = None  # None for markers
    target_of: str | None = None  # the task whose loss these rows carry
    spoken: Rows | None = None  # for target speech, the text that it says
    draft: list[int] | None = None  # for a target text, the pieces that it corrects
    talk: Talk | None = None  # in place of rows


def rows_of(spans: list[Span]) -> Rows:
    return np.concatenate([span.rows for span in spans])


@dataclass(frozen=True)
class Renderer:
    vocabulary: Vocabulary
    text: TextTokenizer

    def render(self, chain: Chain, fields: Fields) -> list[Span]:
        """Stop before the first target that `fields` lacks. So a prompt is a prefix of its training sequence."""
        spans, rows = self.opening(chain, fields), {}
        for link in chain.links:
            spans.append(self._marker(self.vocabulary.task_marker(link.task)))
            for field in (*link.given, link.target):
                spans.append(self._marker(self.vocabulary.modality_marker(modality_of(field))))
                is_target = field == link.target
                if is_target and field not in fields:
                    return spans
                rows[field] = self._rows(field, fields[field], ended=is_target)
                spoken = rows.get(link.spoken_field or "") if is_target else None
                spans.append(Span(rows[field], field, link.task if is_target else None, spoken))
                if modality_of(field) == "text" and self.vocabulary.gap_rows:  # speech has its delay for a gap
                    spans.append(Span(self.vocabulary.marker_rows(*[PAD] * self.vocabulary.gap_rows)))
        return spans

    def opening(self, chain: Chain, fields: Fields) -> list[Span]:
        """All that comes before the first link, and that the turns of a conversation may share."""
        spans = [self._marker(START)]
        for role, pieces in self.fitted(chain, fields).turns:
            spans.append(self._marker(self.vocabulary.task_marker(role)))
            spans.append(Span(self.vocabulary.text_rows(pieces, ended=False), HISTORY))
        return spans

    def fitted(self, chain: Chain, fields: Fields) -> Fitted:
        history = fields.get(HISTORY)
        return (
            chain.history.fit(history, self.text.encode)
            if chain.history and isinstance(history, tuple)
            else Fitted([], 0)
        )

    def describe(self, spans: list[Span]) -> str:
        """One line for people to check, with the rows that carry loss between asterisks."""
        words = []
        for span in spans:
            if span.field is None:
                words.append(f"<{self.vocabulary.marker_name(span.rows[0, 0])}>")
                continue
            if modality_of(span.field) == "text":
                pieces = span.rows[:, 0] - self.vocabulary.first_text_id
                content = self.text.decode(pieces[pieces >= 0].tolist())
            else:
                frames = len(span.talk.units) if span.talk else (span.rows[:, 0] >= self.vocabulary.first_code_id).sum()
                content = f"[{span.field}: {frames} frames]"
            words.append(f"*{content} <end>*" if span.target_of else content)
        return " ".join(words).replace("\n", " ")

    def _marker(self, marker: int) -> Span:
        return Span(self.vocabulary.marker_rows(marker))

    def _rows(self, field: str, value: Value, *, ended: bool) -> Rows:
        assert not isinstance(value, tuple)  # a link cannot name the history
        if isinstance(value, str):
            return self.vocabulary.text_rows(self.text.encode(value), ended=ended)
        if modality_of(field) == "voice":
            return self.vocabulary.voice_prompt_rows(value)
        return self.vocabulary.speech_rows(value, ended=ended)
