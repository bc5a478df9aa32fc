"""A dialogue model: `respond`, `transcribe` and `speak`."""

import contextlib
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from espnet_cot.accel.devices import on_all_cores, pick_device
from espnet_cot.api.conversation import Conversation
from espnet_cot.api.speech import Response, Speech
from espnet_cot.api.spelling import respelt
from espnet_cot.config.loading import Layer, build, override_layer
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import resample
from espnet_cot.data.clips import Audio, Clip, load_clip
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.models.external.whisper import Whisper
from espnet_cot.models.inference_settings import BaseModelSettings, InferenceSettings
from espnet_cot.models.speechlm.base import describe_base
from espnet_cot.models.speechlm.decoding.decoder import Decoded
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.fields import (
    DRAFT,
    REPLY,
    REPLY_SPEECH,
    TRANSCRIPT,
    USER_SPEECH,
    VOICE,
    modality_of,
)
from espnet_cot.models.speechlm.sequences.history import HistorySettings
from espnet_cot.models.speechlm.sequences.render import Fields, Value
from espnet_cot.models.speechlm.settings import DecodeSettings
from espnet_cot.scoring.selection import Selector
from espnet_cot.scoring.selectors import load_selector
from espnet_cot.text.spoken import spoken_form
from espnet_cot.units.catalog import load_identified
from espnet_cot.units.store import Units

Given = Mapping[str, str]  # texts of the chain, by field


class DialogueModel:
    def __init__(self, name: str | Path, folder: Path | None, ngpu: int = 0, settings: Iterable[str] = ()) -> None:
        """With no folder, it is `base`."""
        self.name, self._device = str(name), pick_device(ngpu)
        if folder:
            self.settings, bundle = InferenceSettings.read(folder, settings), Bundle.load(folder, self._device)
        else:
            self.settings = base = BaseModelSettings.from_conf(settings)
            bundle = Bundle.assemble(*describe_base(base.model), self._device)
        self.bundle, self._parts = bundle.for_decoding(self.settings.decode.precision), bundle.description.parts
        self.tokenizer = load_identified(bundle.description.speech_tokenizer, self._device, folder or Path())
        self.chain, self._decoder = bundle.description.chain, bundle.decoder(self.settings.decode)
        if self._parts and not self.chain.history:  # its chat model can follow a conversation, trained on one or not
            self.chain = self.chain.with_links(self.chain.links, examples="exchanges", history=HistorySettings())

    @property
    def voices(self) -> list[str]:
        """The names that `voice` can take. The first is the default."""
        return self._parts.talker.all_voices if self._parts else []

    @property
    def needed_texts(self) -> list[str]:
        """What the chain is given beside the user's speech, such as a persona."""
        return [name for name in self.chain.inputs if modality_of(name) == "text" and name not in self.derived_fields]

    def respond(self, audio: Audio, voice: Audio | None = None, given: Given | None = None) -> Response:
        """`given` holds `needed_texts`, and any text that the model is to take in place of writing it."""
        return self.respond_all([audio], voice, given)[0]

    def transcribe(self, audio: Audio) -> str:
        return self.transcribe_all([audio])[0]

    def respond_all(
        self, audios: Sequence[Audio | Clip], voice: Audio | None = None, given: Given | None = None
    ) -> list[Response]:
        given, began = self.require_dialogue(given), time.perf_counter()
        prompt, size = self.voice_fields(self.chain, voice), self.settings.decode.batch_size
        heard = self.hear([self.listen(audio, allow_silence=False) for audio in audios])
        decoded = self._decode(self.chain, [{**fields, **prompt, **given} for fields in heard])
        texts = [given | {field: text.cleaned for field, text in each.texts.items()} for each in decoded]
        spoken = [by_field.get(self.chain.links[-1].spoken_field or "") for by_field in texts]
        batches = (slice(start, start + size) for start in range(0, len(decoded), size))  # only the chosen audio stays
        speeches = [speech for batch in batches for speech in self._select(decoded[batch], spoken[batch])]
        truncated = [
            any(part.truncated for part in (*each.texts.values(), speech) if part)
            for each, speech in zip(decoded, speeches, strict=True)
        ]
        seconds = time.perf_counter() - began
        return [
            Response.of(given, each.texts, speech, cut_short, seconds)
            for each, speech, cut_short in zip(decoded, speeches, truncated, strict=True)
        ]

    def conversation(
        self, voice: Audio | None = None, settings: Iterable[str] = (), given: Given | None = None
    ) -> Conversation:
        """`settings` change how this conversation decodes, as in `decode.reply.temperature=0`."""
        return Conversation(self, voice, self.decode_settings(settings), self.require_dialogue(given))

    def decode_settings(self, changes: Iterable[str]) -> DecodeSettings:
        layers = [Layer(self.name, self.settings.model_dump(include={"decode"})), *map(override_layer, changes)]
        if (settings := build(InferenceSettings, layers).decode).precision != self.settings.decode.precision:
            raise UserError("decode.precision is fixed once a model is loaded; give it to espnet_cot.load")
        return settings

    def transcribe_all(self, audios: Sequence[Audio | Clip]) -> list[str]:
        """Audio with no speech gives an empty transcript."""
        return [cleaned for _, cleaned in self.raw_and_cleaned_transcripts(audios)]

    def raw_and_cleaned_transcripts(self, audios: Sequence[Audio | Clip]) -> list[tuple[str, str]]:
        chain, clips = self.transcribing_chain(), [self.listen(audio) for audio in audios]
        decoded = iter(self._decode(chain, self.hear([clip for clip in clips if len(clip.samples)])))
        texts = (next(decoded).texts[TRANSCRIPT] if len(clip.samples) else None for clip in clips)
        return [(text.raw, text.cleaned) if text else ("", "") for text in texts]

    def speak(self, text: str, voice: Audio | None = None) -> Speech:
        chain, text = self.speaking_chain(), self.checked(text, "text", spoken=True)
        [speech] = self._select(self._decode(chain, [{REPLY: text, **self.voice_fields(chain, voice)}]), [text])
        if speech is None:
            raise UserError(f"{self.name}: cannot speak, for its units have no codec")
        return speech

    def listen(self, audio: Audio | Clip, *, allow_silence: bool = True) -> Clip:
        """Read and check one input, so that a caller can set bad ones aside before it makes a batch."""
        clip = audio if isinstance(audio, Clip) else self._load_clip(audio)
        if not allow_silence:
            clip.require_speech()
        return clip

    def _load_clip(self, audio: Audio, *, cut: bool = False) -> Clip:
        rate, settings = self.tokenizer.sample_rate, self.settings
        return load_clip(audio, rate, settings.max_input_seconds, cut=cut, detect_speech=settings.detect_speech)

    def checked(self, text: str, role: str, *, spoken: bool = False) -> str:
        """A user's text, spelt so that the model can take it."""
        # The talker reads Markdown by its lines.
        if not (text := text.strip() if self._parts else " ".join(text.split())):
            raise UserError(f"the {role} is empty: there is nothing to go on")
        text, unknown = respelt(text, self.bundle.text)
        if len(self.bundle.text.encode(text)) > (limit := self.settings.decode.max_text_pieces):
            raise UserError(f"the {role} is longer than one turn, {limit} text pieces; give a sentence at a time")
        if unknown:
            raise UserError(f"the {role} holds characters that the model never saw in training: {' '.join(unknown)}")
        if not text or (spoken and self._parts and not re.search("[A-Za-z]", spoken_form(text))):
            raise UserError(f"the {role} holds no English word to say")
        return text

    def checked_given(self, given: Given) -> dict[str, str]:
        self.require_fields(given)
        return {name: self._checked_field(name, given[name]) for name in sorted(given)}

    def _checked_field(self, name: str, text: str) -> str:
        if not (values := self.chain.all_fields[name].values):
            return self.checked(text, name, spoken=name == self.chain.links[-1].spoken_field)
        if label := next((value for value in values if value.casefold() == text.strip().casefold()), None):
            return label
        raise UserError(f"the {name} must be one of: {', '.join(values)}")

    def require_fields(self, names: Iterable[str]) -> None:
        texts = [*self.needed_texts, *(name for name in self.chain.targets if modality_of(name) == "text")]
        if unknown := {*names} - {*texts}:
            raise UserError(f"this model's chain has no {min(unknown)}; its texts are: {', '.join(texts) or 'none'}")

    @property
    def has_codec(self) -> bool:
        return self.bundle.description.speech_tokenizer.settings.has_codec

    @staticmethod
    def seed_name(fields: Fields) -> str:
        """By content: an input gets the same answer whatever comes with it, and in whichever voice."""
        return fingerprint([v if isinstance(v, str | tuple) else v.tolist() for k, v in fields.items() if k != VOICE])

    def require_listening(self) -> None:
        if USER_SPEECH not in self.chain.inputs or REPLY_SPEECH in self.chain.inputs:
            raise UserError(f"{self.name}: cannot respond to speech; its chain takes {', '.join(self.chain.inputs)}")

    def require_dialogue(self, given: Given | None = None) -> dict[str, str]:
        """That it can answer speech with these texts, which come back checked."""
        self.require_listening()
        checked = self.checked_given(given or {})
        if lacking := [name for name in self.needed_texts if name not in checked]:
            fix = " ".join(f"--given {name}=TEXT" for name in lacking)
            raise UserError(f"{self.name}: cannot respond to speech alone; add {fix}, or `given` in Python")
        return checked

    def transcribing_chain(self) -> Chain:
        return self._link("transcribe", TRANSCRIPT, {USER_SPEECH})

    def speaking_chain(self) -> Chain:
        return self._link("speak a text", REPLY_SPEECH, {REPLY, VOICE})

    def _link(self, verb: str, target: str, given: set[str]) -> Chain:
        for link in self.chain.links:
            if link.target == target and given - {VOICE} <= {*link.given} - self.derived_fields <= given:
                return Chain(links=[link])
        raise UserError(
            f"{self.name}: cannot {verb}, for its chain has no link from {' and '.join(sorted(given))} to {target}"
        )

    def voice_fields(self, chain: Chain, voice: Audio | None) -> dict[str, Value]:
        if self._parts and isinstance(voice, str | Path) and not Path(voice).is_file():
            if str(voice) not in self.voices:
                raise UserError(f"{voice}: no such file, and no such voice; the voices are {', '.join(self.voices)}")
            return {VOICE: str(voice)}
        if VOICE not in chain.inputs and not self._parts:
            if voice is not None:
                raise UserError(f"{self.name}: its chain takes no voice prompt")
            return {}
        if voice is not None:
            [units] = self.encode([self.listen(self._load_clip(voice, cut=True), allow_silence=False)])
            return {VOICE: units if self._parts else units[: self.bundle.description.voice_frames]}
        if self._parts:
            return {}
        if self.bundle.voice is None:
            raise UserError(f"{self.name}: has no default voice; give a few seconds of speech with --voice")
        return {VOICE: self.bundle.voice}

    def encode(self, clips: list[Clip]) -> list[Units]:
        return self.tokenizer.encode([clip.samples for clip in clips])

    def warm_up(self) -> None:
        """The codec and any recogniser get ready now, and not in the first turn."""
        self.hear([])
        if self.has_codec:
            self.tokenizer.decode([])

    def hear(self, clips: list[Clip]) -> list[dict[str, Value]]:
        """Each as the fields that come of a user's turn."""
        with on_all_cores() if len(clips) == 1 else contextlib.nullcontext():
            heard: list[dict[str, Value]] = [{USER_SPEECH: units} for units in self.encode(clips)]
            if not self.derived_fields:
                return heard
            whisper, size = self._recogniser, self.settings.decode.batch_size
            waves = [resample(clip.samples, self.tokenizer.sample_rate, whisper.sample_rate) for clip in clips]
            drafts = (
                draft for start in range(0, len(waves), size) for draft in whisper.hear(waves[start : start + size])
            )
            return [fields | {DRAFT: draft} for fields, draft in zip(heard, drafts, strict=True)]

    @property
    def derived_fields(self) -> set[str]:
        """What `hear` gives beside the units."""
        return {DRAFT} if self._parts else set()

    @cached_property
    def _recogniser(self) -> Whisper:
        parts = self._parts
        assert parts is not None
        search = parts.recogniser_precision, parts.recogniser_beams
        # `listen` has looked for speech already.
        return Whisper(parts.recogniser, self._device, *search, detect_speech=False, phrases=parts.phrases)

    def _decode(self, chain: Chain, examples: Sequence[Fields]) -> list[Decoded]:
        names = [self.seed_name(each) for each in examples]
        decoded = self._decoder.decode(chain, dict(zip(names, examples, strict=True)))
        return [decoded[name] for name in names]

    def _select(self, decoded: list[Decoded], texts: list[str | None]) -> list[Speech | None]:
        if not decoded[0].samples or not self.has_codec:
            return [None] * len(decoded)
        with on_all_cores() if len(decoded) == 1 else contextlib.nullcontext():
            selections = self._selector.select([[sample.units for sample in each.samples] for each in decoded], texts)
        rate, speeches = self.tokenizer.sample_rate, list[Speech | None]()
        for each, selection, text in zip(decoded, selections, texts, strict=True):
            chosen = selection.chosen
            speech = Speech(selection.audio[chosen], rate, each.samples[chosen].truncated, selection.lacks_ending)
            speeches.append(speech.checked_against(text))
        return speeches

    @cached_property
    def _selector(self) -> Selector:
        return Selector(self.tokenizer, lambda: load_selector(self.settings.select.model, self._device))
