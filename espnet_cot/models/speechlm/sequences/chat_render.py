"""The base model's sequence: its links that compose are chats, in the chat model's own template."""

import functools
import itertools
from dataclasses import dataclass

from espnet_cot.models.speechlm.sequences.chain import Chain, Link
from espnet_cot.models.speechlm.sequences.fields import DRAFT, REPLY, VOICE, modality_of
from espnet_cot.models.speechlm.sequences.render import Fields, Renderer, Span, Talk
from espnet_cot.models.speechlm.sequences.text import BackboneTokenizer
from espnet_cot.models.speechlm.sequences.vocabulary import START

TEMPLATE = "<template>"  # the field of a chat's prompt
ROLES = {"user": "user", "agent": "assistant"}

Messages = tuple[tuple[str, str], ...]  # each role and content


@dataclass(frozen=True)
class ChatRenderer(Renderer):
    text: BackboneTokenizer
    instruction: str
    learnt_voices: tuple[str, ...]  # the first is the default

    def render(self, chain: Chain, fields: Fields) -> list[Span]:
        spans = self.opening(chain, fields)
        for link in chain.links:
            if modality_of(link.target) == "speech":
                return spans + self._speaking(link, fields)
            spans.append(self._marker(self.vocabulary.task_marker(link.task)))
            spans += self._asking(chain, link, fields) if link.composes else self._given(link.given, fields, "text")
            if link.target not in fields:
                break
            draft = self.text.encode(str(fields[DRAFT])) if DRAFT in link.given else None
            spans.append(
                Span(self._rows(link.target, fields[link.target], ended=True), link.target, link.task, draft=draft)
            )
        return spans

    def opening(self, chain: Chain, fields: Fields) -> list[Span]:
        """The reply's instruction and history come first, so that a conversation finds them in its cache."""
        spans = [self._marker(START)]
        for link in (link for link in chain.links if link.target == REPLY):
            pieces = _before_request(self.text, self._messages(chain, fields))
            spans += [self._marker(self.vocabulary.task_marker(link.task)), self._template(pieces)]
        return spans

    def _asking(self, chain: Chain, link: Link, fields: Fields) -> list[Span]:
        is_reply = link.target == REPLY
        messages, request = self._messages(chain, fields) if is_reply else (), [str(fields[f]) for f in link.given]
        opened = len(_before_request(self.text, messages)) * is_reply
        return [self._template(self.text.prompt(_chat(messages, "\n".join(request)))[opened:])]

    def _speaking(self, link: Link, fields: Fields) -> list[Span]:
        """Only a learnt voice reads the decoder's state, so no other is given rows."""
        voice, text = fields.get(VOICE, next(iter(self.learnt_voices), "")), str(link.spoken_field)
        if not isinstance(voice, str) or voice not in self.learnt_voices:
            return []
        spans = [self._marker(self.vocabulary.task_marker(link.task)), *self._given([text], fields, "speech")]
        if (units := fields.get(link.target)) is None or isinstance(units, str | tuple):
            return spans
        talk = Talk(str(fields[text]), voice, units)
        return [*spans, Span(self.vocabulary.marker_rows(), link.target, link.task, talk=talk)]

    def _given(self, names: list[str], fields: Fields, then: str) -> list[Span]:
        spans = []
        for name in names:
            spans.append(self._marker(self.vocabulary.modality_marker(modality_of(name))))
            spans.append(Span(self._rows(name, fields[name], ended=False), name))
        return [*spans, self._marker(self.vocabulary.modality_marker(then))]

    def _messages(self, chain: Chain, fields: Fields) -> Messages:
        """Many templates insist that the user begins, and that the sides take turns."""
        turns = itertools.dropwhile(lambda turn: turn[0] != "user", self.fitted(chain, fields).turns)
        said = (
            (ROLES[role], " ".join(self.text.decode(pieces) for _, pieces in run))
            for role, run in itertools.groupby(turns, key=lambda turn: turn[0])
        )
        return (*[("system", self.instruction)] * bool(self.instruction), *said)

    def _template(self, pieces: list[int]) -> Span:
        return Span(self.vocabulary.text_rows(pieces, ended=False), TEMPLATE)


def _chat(messages: Messages, request: str) -> list[dict[str, str]]:
    return [{"role": role, "content": content} for role, content in (*messages, ("user", request))]


@functools.lru_cache(64)
def _before_request(text: BackboneTokenizer, messages: Messages) -> list[int]:
    """Less one piece, which some tokenizers would merge with the request's first."""
    one, other = (text.prompt(_chat(messages, request)) for request in ("a", "7"))
    shared = next(place for place, piece in enumerate(one) if piece != other[place])
    return one[: max(shared - 1, 0)]
