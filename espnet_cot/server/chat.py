"""One chat request: from its messages to a chain's fields, and from the decoder to events."""

import itertools
import re
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from espnet_cot.api.dialogue import DialogueModel
from espnet_cot.api.speech import Response, Speech
from espnet_cot.api.spelling import respelt
from espnet_cot.api.turn import Turn
from espnet_cot.data.clips import Clip
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT, VOICE, modality_of
from espnet_cot.models.speechlm.sequences.history import HISTORY, History, Said
from espnet_cot.models.speechlm.sequences.render import Fields, Value, rows_of
from espnet_cot.models.speechlm.settings import DecodeSettings, Sampling
from espnet_cot.server.audio import Upload
from espnet_cot.server.engine import DEFAULT_VOICE, is_possible
from espnet_cot.server.limits import MOST_PIECES, Refusal, TooLong
from espnet_cot.server.messages import Saying, read_messages
from espnet_cot.server.scheduler import Emit
from espnet_cot.server.schema import ChatRequest, SamplingOptions
from espnet_cot.text.spoken import spoken_form

if TYPE_CHECKING:
    from espnet_cot.server.dialogue_engine import DialogueEngine

MOST_TRANSCRIPTS = 1024
PAUSE = 3  # letters' worth of time, at a comma or a sentence's end


@dataclass(frozen=True)
class Accepted:
    """The first event. Nothing after it is the client's fault."""


@dataclass(frozen=True)
class ReplySoFar:
    text: str


@dataclass(frozen=True)
class WordEnds:
    seconds: list[float]  # into the speech, for each word of the reply


@dataclass(frozen=True)
class Finished:
    response: Response
    notes: list[str]
    prompt_rows: int
    made_rows: int


class Transcripts:
    """Clients send every earlier recording again with each turn. This holds the latest ones' words, by digest."""

    def __init__(self) -> None:
        self._texts: dict[tuple[bytes, str | bytes], str] = {}

    def get(self, saying: Saying) -> str | None:
        return saying.content if isinstance(saying.content, str) else self._texts.get(self._key(saying))

    def put(self, saying: Saying, text: str) -> str:
        self._texts[self._key(saying)] = text
        if len(self._texts) > MOST_TRANSCRIPTS:
            del self._texts[next(iter(self._texts))]
        return text

    @staticmethod
    def _key(saying: Saying) -> tuple[bytes, str | bytes]:
        """With what came before, for a model hears a turn in the light of its history."""
        assert isinstance(saying.content, Upload)
        return saying.content.digest, saying.after


class Chat:
    def __init__(self, engine: "DialogueEngine", request: ChatRequest, voice: Fields | None) -> None:
        """Reads the audio, on the caller's thread. With no `voice`, it replies in that of the user's recording."""
        self._engine, self._model, self._request, self._voice = engine, engine.model, request, voice
        self._began, self._notes = time.perf_counter(), list[str]()
        dialogue, history = read_messages(request.messages), self._model.chain.history
        self._model.require_fields(request.given)
        self._given, self._instruction = dict(request.given), dialogue.instruction
        self._place_instruction()
        self._last, can_transcribe = dialogue.last, is_possible(self._model.transcribing_chain)
        recordings = [saying for saying in self._last if isinstance(saying.content, Upload)]
        if recordings and len(self._last) > 1 and not (can_transcribe and self._can_read()):
            self._last = recordings[-1:]
            self._notes.append("This model takes one recording as a turn, so only the last was heard.")
        self._is_spoken = self._last == recordings[-1:]
        self._chain = self._wanted_links(self._model.chain if self._is_spoken else self._typed_chain())
        earlier = dialogue.earlier[-history.turns :] if history else []
        self._earlier = [saying for saying in earlier if can_transcribe or isinstance(saying.content, str)]
        self._known = {saying: engine.transcripts.get(saying) for saying in (*self._earlier, *self._last)}
        unheard = [saying for saying, text in self._known.items() if text is None or saying in recordings]
        self._clips = {each: engine.listen(each.content)[0] for each in unheard if isinstance(each.content, Upload)}
        self._recording: Clip | None = self._clips[recordings[-1]] if recordings else None
        if self._recording and not len(self._recording.samples):
            raise Refusal(f"{self._recording.name}: holds no speech: only silence or noise", code="no_speech")

    def run(self, emit: Emit) -> None:
        engine, request, chain = self._engine, self._request, self._chain
        given = engine.given | self._checked_given()
        self._check_length(self._instruction, "the system messages")
        if not self._is_spoken and TRANSCRIPT not in given:
            given[TRANSCRIPT] = self._typed_turn()
        speaker = engine.speaker(request.stream) if request.wanted_audio else None
        emit(Accepted())
        fields: dict[str, Value] = {**(engine.hear(self._recording) if self._recording and self._is_spoken else {})}
        fields |= {**self._voice_fields(), **given, **({HISTORY: said} if (said := self._history()) else {})}
        show_reply = (lambda text: emit(ReplySoFar(text))) if request.stream else None
        limit = request.max_completion_tokens or request.max_tokens
        made = engine.decode(chain, fields, self._settings(), self._instruction, limit, show_reply)
        turn, spoken_field, is_timed = Turn(given, speaker, self._began), chain.links[-1].spoken_field, False
        for event in turn.events(made):
            if isinstance(event, Speech) and speaker and speaker.whole_seconds and not is_timed:
                emit(WordEnds(word_ends(turn.texts.get(spoken_field or "", ""), speaker.whole_seconds)))
                is_timed = True
            if self._is_spoken and TRANSCRIPT in turn.texts and TRANSCRIPT not in given:
                engine.transcripts.put(self._last[0], turn.texts[TRANSCRIPT])
            emit(event)
        renderer = engine.renderer(self._instruction)
        response = turn.response(spoken_field, renderer.fitted(chain, fields).cut_pieces)
        made_rows = sum(len(renderer.text.encode(text)) for name, text in turn.texts.items() if name not in given)
        made_rows += round(((speaker and speaker.whole_seconds) or 0) * self._model.tokenizer.frame_rate)
        prompt_rows = len(rows_of(renderer.render(chain.sequences[0], fields)))
        emit(Finished(response, [*dict.fromkeys(self._notes), *_notes_on(response)], prompt_rows, made_rows))

    def _place_instruction(self) -> None:
        """It is the one text that the chain needs or, failing that, the chat model's instruction."""
        needed = [name for name in self._model.needed_texts if name not in (*self._given, TRANSCRIPT)]
        if self._instruction and len(needed) == 1:
            self._given[needed[0]], self._instruction = self._instruction, ""
        elif self._instruction and not self._model.bundle.description.parts:
            self._instruction = ""
            self._notes.append("This model was trained with no instruction, so the system message was not used.")
        if lacking := [name for name in needed if name not in self._given | self._engine.given]:
            raise Refusal(f"given.{lacking[0]}: is needed, for this model's chain is given it", param="given")

    def _can_read(self) -> bool:
        return is_possible(self._typed_chain)

    def _typed_chain(self) -> Chain:
        return typed_chain(self._model, self._given | self._engine.given)

    def _wanted_links(self, chain: Chain) -> Chain:
        if self._is_spoken:
            self._model.require_listening()
        speaks = modality_of(chain.targets[-1]) == "speech"
        if self._request.wanted_audio:
            if not speaks:
                raise Refusal("modalities: this model's chain ends in text; ask for text alone", param="modalities")
            return chain
        if REPLY not in chain.targets:
            raise Refusal("modalities: this model writes no reply; ask for audio", param="modalities")
        return chain.with_links(chain.links[:-1]) if speaks else chain

    def _checked_given(self) -> dict[str, str]:
        given = {name: self._respelt(text) for name, text in self._given.items()}
        for name, text in given.items():
            self._check_length(text, f"the {name}", self._model.settings.decode.max_text_pieces)
        return self._model.checked_given(given)

    def _typed_turn(self) -> str:
        if not (text := "\n".join(filter(None, map(self._text_of, self._last)))):
            raise Refusal("the turn holds only characters that this model never saw in training", param="messages")
        self._check_length(text, "the user's turn")
        return text

    def _check_length(self, text: str, role: str, most: int = MOST_PIECES) -> None:
        if len(self._model.bundle.text.encode(text)) > most:
            raise TooLong(f"{role}: over {most:,} text pieces, which is the limit; make it shorter")

    def _history(self) -> History:
        said = ((saying.role, text) for saying in self._earlier if (text := self._text_of(saying)))
        runs = itertools.groupby(said, key=lambda role_and_text: role_and_text[0])
        return tuple(Said(role, " ".join(text for _, text in run)) for role, run in runs)

    def _text_of(self, saying: Saying) -> str:
        if (text := self._known[saying]) is None:
            return self._engine.transcripts.put(saying, self._engine.transcribe(self._clips[saying]))
        return self._respelt(text)

    def _respelt(self, text: str) -> str:
        text, lost = respelt(text, self._model.bundle.text)
        if lost:
            self._notes.append(f"Left out, for the model never saw them in training: {' '.join(lost[:20])}")
        return text

    def _voice_fields(self) -> Fields:
        if self._voice is None and self._recording:
            rate = self._model.tokenizer.sample_rate
            return self._model.voice_fields(self._model.chain, (self._recording.samples, rate))
        return self._engine.voices[DEFAULT_VOICE] if self._voice is None else self._voice

    def _settings(self) -> DecodeSettings:
        decode, request = self._model.settings.decode, self._request
        seed = decode.seed if request.seed is None else request.seed
        sampling = {"reply": _changed(decode.reply, request), "speech": _changed(decode.speech, request.speech)}
        return decode.model_copy(update={"seed": seed, **sampling})


def typed_chain(model: DialogueModel, given: Collection[str]) -> Chain:
    """The links that can do without the user's speech, once the transcript is typed."""
    known, links = {TRANSCRIPT, VOICE, *given}, []
    for link in model.chain.links:
        if link.target != TRANSCRIPT and known.issuperset(link.given):
            known.add(link.target)
            links.append(link)
    if model.chain.links[-1] not in links or not any(TRANSCRIPT in link.given for link in links):
        raise Refusal("this model cannot answer a typed turn; send audio", param="messages")
    return model.chain.with_links(links)


def word_ends(text: str, seconds: float) -> list[float]:
    """An estimate: each word takes its share of the letters that are said, and a pause follows punctuation."""
    words = text.split()
    letters = np.array([len(spoken_form(word).rstrip(",.?!")) + 1 for word in words])
    pauses = np.array([PAUSE * bool(re.search(r"[,.?!:;]\W*$", word)) for word in words])
    ends = (letters + pauses).cumsum()
    return ((ends - pauses) * seconds / ends[-1]).round(2).tolist() if words else []


def _changed(sampling: Sampling, options: SamplingOptions) -> Sampling:
    changes = options.model_dump(include={*Sampling.model_fields}, exclude_none=True)
    is_greedy = changes.get("top_p") == 0 or changes.get("temperature", 1) < 1e-4  # less would overflow the logits
    return sampling.model_copy(update={"temperature": 0.0} if is_greedy else changes)


def _notes_on(response: Response) -> Iterator[str]:
    if response.truncated:
        yield "Cut short at its length limit."
    if response.unfinished:
        yield "The speech stops before its text does."
    yield from (f"The {name} began to loop or ran too long, and was cut." for name in response.uncut)
    if response.history_cut:
        yield "The oldest turns no longer fit the model's memory."
