"""Whisper, the judge of generated speech and the transcriber of calls that have no transcript."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoProcessor, AutoTokenizer, LogitsProcessorList, WhisperForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from espnet_cot.accel.devices import map_clips, uses_bfloat16
from espnet_cot.accel.speedups import for_inference
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples, is_silent
from espnet_cot.data.speech_detection import has_speech
from espnet_cot.files.pretrained import load_pretrained, quiet_transformers
from espnet_cot.models.external.phrases import PhraseBias, Phrases

RATE = 16_000
WINDOW = 30 * RATE


class Whisper:
    sample_rate = RATE

    def __init__(
        self,
        name: str,
        device: str,
        precision: str = "float32",
        beams: int = 1,
        *,
        detect_speech: bool = True,
        phrases: Phrases | None = None,
    ) -> None:
        self._detect_speech, self._beams = detect_speech, beams
        dtype = torch.bfloat16 if uses_bfloat16(device, precision) else torch.float32
        model = load_pretrained(WhisperForConditionalGeneration, name, dtype=dtype)
        self.model = for_inference(model.to(device), beams=beams)
        self._processor, self._device = load_pretrained(AutoProcessor, name), device
        multilingual = getattr(self.model.generation_config, "is_multilingual", False)
        self._prompt = {"language": "en", "task": "transcribe"} if multilingual else {}
        self.bias = self.bias_for(phrases)

    def bias_for(self, phrases: Phrases | None) -> PhraseBias | None:
        return PhraseBias(phrases, self._processor.tokenizer) if phrases else None

    def hear(self, clips: Sequence[Samples]) -> list[str]:
        return self.hear_each_way(clips, [self.bias])[0]

    def hear_each_way(self, clips: Sequence[Samples], biases: Sequence[PhraseBias | None]) -> list[list[str]]:
        """The clips' texts under each bias. Most of the cost is the encoder's, which runs once."""
        heard = [[""] * len(clips) for _ in biases]
        for batch in _batches(clips, self._detect_speech):
            for texts, found in zip(heard, self._transcribe([clips[index] for index in batch], biases), strict=True):
                for index, text in zip(batch, found, strict=True):
                    texts[index] = text.strip()
        return heard

    @quiet_transformers()
    def _transcribe(self, clips: list[Samples], biases: Sequence[PhraseBias | None]) -> list[list[str]]:
        long_form = len(clips[0]) > WINDOW
        inputs = self._processor.feature_extractor(
            clips,
            sampling_rate=RATE,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if long_form else "max_length",
        ).to(self._device, self.model.dtype)
        limits = [_most_pieces(clip) for clip in clips]
        options = {"return_timestamps": True} if long_form else {"max_new_tokens": max(limits)}
        states = None
        if not long_form:  # a CPU takes one clip at a time, for a batch's states would not fit its cache
            batches = inputs.input_features.split(1 if self._device == "cpu" else len(clips))
            states = torch.cat(
                [each.last_hidden_state for each in map_clips(self.model.model.encoder, batches, self._device)]
            )

        @torch.inference_mode()
        def search(**changes: Any) -> list[str]:
            given = inputs if states is None else {"encoder_outputs": BaseModelOutput(states)}
            pieces = self.model.generate(**given, **self._prompt, **options, **changes, num_beams=self._beams)
            rows = (row[:limit] for row, limit in zip(pieces, limits, strict=True))
            return [self._processor.decode(row, skip_special_tokens=True) for row in rows]

        def search_again(bias: PhraseBias) -> list[str]:
            # Likely phrases would raise a beam's mean score by going on and on, so these beams vie by their sums.
            return list(map(bias.mend, plain, search(logits_processor=LogitsProcessorList([bias]), length_penalty=0.0)))

        plain = search()
        return [search_again(bias) if bias else plain for bias in biases]


class OpenAiWhisper:
    """The paper's judge, by a name such as `large` or by its checkpoint. Greedy, so that a rerun hears the same."""

    sample_rate = RATE

    def __init__(self, name: str, device: str) -> None:
        self._whisper = _openai_whisper()
        try:
            self._model = self._whisper.load_model(name, device)
        except (OSError, RuntimeError) as error:
            raise UserError(f"score.judge: openai-whisper cannot load {name} ({error})") from error
        self._options = {"language": "en", "temperature": 0.0, "fp16": False}

    def hear(self, clips: Sequence[Samples]) -> list[str]:
        heard: dict[int, str] = {}
        for batch in _batches(clips, detect=True):
            heard.update(zip(batch, self._transcribe([clips[index] for index in batch]), strict=True))
        return [heard.get(index, "").strip() for index in range(len(clips))]

    def _transcribe(self, clips: list[Samples]) -> list[str]:
        whisper, model = self._whisper, self._model
        if len(clips[0]) > WINDOW:
            return [model.transcribe(clips[0], **self._options)["text"]]
        mels = [whisper.log_mel_spectrogram(whisper.pad_or_trim(clip), model.dims.n_mels) for clip in clips]
        limits = [_most_pieces(clip) for clip in clips]
        options = whisper.DecodingOptions(without_timestamps=True, sample_len=max(limits), **self._options)
        results = model.decode(torch.stack(mels).to(model.device), options)
        tokenizer = whisper.tokenizer.get_tokenizer(model.is_multilingual, num_languages=model.num_languages)
        return [tokenizer.decode(result.tokens[:limit]) for result, limit in zip(results, limits, strict=True)]


def load_whisper(name: str, library: str, device: str, precision: str = "float32") -> Whisper | OpenAiWhisper:
    return Whisper(name, device, precision) if library == "transformers" else OpenAiWhisper(name, device)


def spellings_of(name: str, library: str) -> dict[str, str]:
    """The British and American spellings that Whisper's normaliser equates."""
    if library == "transformers":
        return load_pretrained(AutoTokenizer, name).english_spelling_normalizer or {}
    return _openai_whisper().normalizers.english.EnglishSpellingNormalizer().mapping


def _batches(clips: Sequence[Samples], detect: bool) -> list[list[int]]:
    """Clips with no speech are in none, for Whisper would make words up. Audio over 30 s is heard whole, alone."""
    audible = [
        index for index, clip in enumerate(clips) if (has_speech(clip, RATE) if detect else not is_silent(clip, RATE))
    ]
    short = [index for index in audible if len(clips[index]) <= WINDOW]
    return ([short] if short else []) + [[index] for index in audible if index not in short]


def _most_pieces(clip: Samples) -> int:
    """Whisper can loop for hundreds of pieces on noise. Nobody speaks this fast."""
    return 16 + 12 * len(clip) // RATE


def _openai_whisper() -> Any:
    try:
        import whisper.normalizers
    except ImportError:
        raise UserError("score.judge_library: install espnet-cot with its extra, [whisper]") from None
    return whisper
