"""A conversation: turn after turn on one cache, with each reply streamed as it is made."""

import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from espnet_cot.api.speech import Response
from espnet_cot.api.turn import Event, Speaker, Turn, Written
from espnet_cot.console.errors import UserError
from espnet_cot.data.clips import Audio, Clip
from espnet_cot.models.speechlm.decoding.prompt_cache import PromptCache
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.models.speechlm.sequences.history import HISTORY, History, Said
from espnet_cot.models.speechlm.sequences.render import Fields, Value
from espnet_cot.models.speechlm.settings import DecodeSettings

if TYPE_CHECKING:
    from espnet_cot.api.dialogue import DialogueModel

__all__ = ["Conversation", "Written"]


class Conversation:
    """One visitor's state. Many may share a model; none may be used by two threads at once."""

    def __init__(
        self, model: "DialogueModel", voice: Audio | None, settings: DecodeSettings, given: dict[str, str]
    ) -> None:
        self._model, self._chain, self._context = model, model.chain, PromptCache(model.bundle.model, 1)
        self.settings, self.given, self._voice = settings, given, model.voice_fields(self._chain, voice)
        self._said: deque[Said] = deque(maxlen=self._chain.history.turns if self._chain.history else 0)
        self._last_turn: tuple[History, Fields] | None = None
        self.last: Response | None = None  # once a stream has run out
        model.warm_up()

    @property
    def history(self) -> History:
        """What the model remembers: nothing, if it was trained without history."""
        return tuple(self._said)

    def set_voice(self, voice: Audio | None) -> None:
        self._voice = self._model.voice_fields(self._chain, voice)

    def respond(self, audio: Audio | Clip) -> Response:
        deque(self.stream(audio), maxlen=0)
        assert self.last is not None
        return self.last

    def stream(self, audio: Audio | Clip) -> Iterator[Event]:
        """Each text as it is finished, then the first sample's audio in chunks."""
        began = time.perf_counter()
        [heard] = self._model.hear([self._model.listen(audio, allow_silence=False)])
        self._last_turn = self.history, heard
        return self._run(self.history, heard, {}, began)

    def redo(self, transcript: str | None = None, reply: str | None = None) -> Iterator[Event]:
        """The last turn again, in place of itself, from the texts that are given."""
        if self._last_turn is None:
            raise UserError("there is no turn to run again yet")
        if reply is not None and transcript is None and self.last is not None:
            transcript = self.last.transcript
        given = {field: text for field, text in {TRANSCRIPT: transcript, REPLY: reply}.items() if text is not None}
        self._model.require_fields(given)
        # The model's texts may be anything, and only the user's are checked.
        written = self.last.texts if self.last else {}
        given |= self._model.checked_given({field: text for field, text in given.items() if text != written.get(field)})
        return self._run(*self._last_turn, given, time.perf_counter())

    def _run(self, history: History, heard: Fields, corrected: dict[str, str], began: float) -> Iterator[Event]:
        model, chain, given = self._model, self._chain, self.given | corrected
        fields: dict[str, Value] = {**heard, **self._voice, **given, **({HISTORY: history} if history else {})}
        speaker = Speaker(model.tokenizer, model.tokenizer.stream()) if model.has_codec else None
        decoder, turn, self.last = model.bundle.decoder(self.settings), Turn(given, speaker, began), None
        self._remember(history, turn.texts)
        for event in turn.events(decoder.stream(chain, model.seed_name(fields), fields, self._context)):
            self._remember(history, turn.texts)  # now, for a caller may stop listening at any time
            yield event
        self.last = turn.response(chain.links[-1].spoken_field, model.bundle.renderer.fitted(chain, fields).cut_pieces)
        # While the user listens, and not after they ask.
        decoder.prefill_history(chain, self.history, self._context)

    def _remember(self, history: History, texts: dict[str, str]) -> None:
        roles = {"user": TRANSCRIPT, "agent": REPLY}
        self._said.clear()
        self._said.extend([*history, *(Said(role, texts[field]) for role, field in roles.items() if field in texts)])
