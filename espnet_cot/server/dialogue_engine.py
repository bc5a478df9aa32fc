"""A dialogue model at work for many requests: hearing, decoding and speaking, each in batches."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from espnet_cot.accel.devices import map_clips, on_all_cores
from espnet_cot.api.dialogue import DialogueModel
from espnet_cot.api.speech import Speech
from espnet_cot.api.turn import Speaker, Turn
from espnet_cot.data.audio import Samples
from espnet_cot.data.clips import Clip
from espnet_cot.models.speechlm.decoding.decoder import Frames, Text
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.chat_render import ChatRenderer
from espnet_cot.models.speechlm.sequences.fields import REPLY, USER_SPEECH, VOICE, modality_of
from espnet_cot.models.speechlm.sequences.render import Fields, Renderer, rows_of
from espnet_cot.models.speechlm.settings import DecodeSettings
from espnet_cot.server.audio import Upload
from espnet_cot.server.chat import Chat, Transcripts, typed_chain
from espnet_cot.server.decoding import Openings, RequestDecoder
from espnet_cot.server.engine import CALLER_VOICE, DEFAULT_VOICE, Engine, is_possible
from espnet_cot.server.limits import Refusal
from espnet_cot.server.scheduler import Emit, Work, together
from espnet_cot.server.schema import ChatRequest
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import Stream

# Seconds of speech that the codec makes in a step. It is quicker with more, and meanwhile everyone else waits.
LONGEST_CHUNK, LONGEST_STREAMED_CHUNK = 4.0, 1.28


class DialogueEngine(Engine[Fields]):
    def __init__(self, model: DialogueModel, voices: Sequence[Path], given: Mapping[str, str]) -> None:
        decode, chain = model.settings.decode, model.chain
        super().__init__(model.name, decode.batch_size, model.settings.max_input_seconds)
        self.model, self.given, self.transcripts = model, model.checked_given(given), Transcripts()
        self._openings = Openings(model.bundle.model, decode.batch_size)
        self.takes_voice = bool(model.voices) or VOICE in chain.inputs
        self.voices |= {voice: model.voice_fields(chain, voice) for voice in model.voices}
        self._add_voices(voices, lambda file: model.voice_fields(chain, file))
        self.voices = {DEFAULT_VOICE: self._default_voice()} | self.voices
        model.warm_up()

    def _default_voice(self) -> Fields:
        """A pack may have no prompt. Training too had an empty one, for a speaker with a single turn."""
        model = self.model
        if is_possible(lambda: model.voice_fields(model.chain, None)):
            return model.voice_fields(model.chain, None)
        return next(
            iter(self.voices.values()), {VOICE: np.zeros((0, model.bundle.model.vocabulary.streams), np.uint16)}
        )

    def abilities(self) -> dict[str, Any]:
        model, chain, parts = self.model, self.model.chain, self.model.bundle.description.parts
        given, sampled_speech = {*model.needed_texts}, [] if parts else ["speech"]  # the talker draws nothing
        return {
            "hears": USER_SPEECH in chain.inputs,
            "reads": is_possible(lambda: typed_chain(model, given)),
            "writes": [target for target in chain.targets if modality_of(target) == "text"],
            "replies_aloud": model.has_codec and modality_of(chain.targets[-1]) == "speech",
            "transcribes": is_possible(model.transcribing_chain),
            "speaks": model.has_codec and is_possible(model.speaking_chain),
            "remembers": chain.history.turns if chain.history else 0,
            "instruction": parts.instruction if parts else None,
            "needs": {name: self.given.get(name, "") for name in model.needed_texts},
            "chat_voices": [*self.voices, *[CALLER_VOICE] * self.takes_voice],
            "sampling": model.settings.decode.model_dump(include={"reply", "seed", *sampled_speech}),
        }

    def prepare_chat(self, request: ChatRequest) -> Work:
        voice = request.wanted_audio.voice if request.wanted_audio else DEFAULT_VOICE
        return Chat(self, request, None if voice == CALLER_VOICE and self.takes_voice else self._voice(voice)).run

    def prepare_transcription(self, upload: Upload) -> Work:
        self.model.transcribing_chain()
        clip, seconds = self.listen(upload)
        return lambda emit: emit((self.transcribe(clip), seconds))

    def listen(self, upload: Upload) -> tuple[Clip, float]:
        """Trimmed and levelled, and the seconds that it had."""
        whole = upload.read(rate := self.model.tokenizer.sample_rate, self.max_input_seconds)
        clip = self.model.listen((whole.samples, rate)) if len(whole.samples) else whole
        return replace(clip, name=upload.name), len(whole.samples) / rate

    # The rest is for the scheduler's thread.

    def hear(self, clip: Clip) -> Fields:
        return together("hear", self.model.hear, clip)

    def transcribe(self, clip: Clip) -> str:
        if not len(clip.samples):
            return ""
        [(_, transcript)] = self.decode(self.model.transcribing_chain(), self.hear(clip), self.model.settings.decode)
        assert isinstance(transcript, Text)
        return transcript.cleaned

    def _speak(self, texts: list[str], prompt: Fields, streamed: bool) -> Iterator[Speech]:
        chain, settings = self.model.speaking_chain(), self.model.settings.decode
        for text in [self.model.checked(text, "input", spoken=True) for text in texts]:
            turn = Turn({}, self.speaker(streamed), time.perf_counter())
            made = self.decode(chain, {REPLY: text, **prompt}, settings)
            yield from (event for event in turn.events(made) if isinstance(event, Speech))

    def renderer(self, instruction: str = "") -> Renderer:
        renderer = self.model.bundle.renderer
        return (
            replace(renderer, instruction=instruction)
            if instruction and isinstance(renderer, ChatRenderer)
            else renderer
        )

    def decode(
        self,
        chain: Chain,
        fields: Fields,
        settings: DecodeSettings,
        instruction: str = "",
        reply_limit: int | None = None,
        show_reply: Emit | None = None,
    ) -> Iterator[tuple[str, Text | Frames]]:
        model, renderer = self.model, self.renderer(instruction)
        settings = settings.model_copy(update={"cuda_graphs": False})  # a graph would hold one batch's shapes
        decoder = RequestDecoder(model.bundle.model, renderer, model.tokenizer.frame_rate, settings)
        decoder.reply_limit, decoder.show_reply = reply_limit, show_reply
        context = self._openings.cache_for(opening := rows_of(renderer.opening(chain.sequences[0], fields)))
        yield from decoder.stream(chain, model.seed_name(fields), fields, context)
        self._openings.keep(context, opening)

    def speaker(self, streamed: bool) -> Speaker:
        if not self.model.has_codec:
            raise Refusal(f"{self.name}: cannot speak, for its units have no codec")
        stream = self.model.tokenizer.stream()
        sizes = (0, LONGEST_STREAMED_CHUNK) if streamed else (LONGEST_CHUNK, LONGEST_CHUNK)

        def decode_chunk(units: Units, last: bool) -> Samples:
            return together("codec", self._decode_chunks, _Chunk(stream, units, last))

        return Speaker(self.model.tokenizer, decode_chunk, *sizes)

    def _decode_chunks(self, chunks: list["_Chunk"]) -> list[Samples]:
        with on_all_cores() if len(chunks) == 1 else contextlib.nullcontext():
            device = self.model.bundle.model.device.type
            return map_clips(lambda chunk: chunk.stream(chunk.units, chunk.last), chunks, device)


@dataclass(frozen=True)
class _Chunk:
    stream: Stream
    units: Units
    last: bool

    def __len__(self) -> int:
        return len(self.units)
