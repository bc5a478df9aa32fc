"""Transcripts for audio that has none, from Silero's voice detection and Whisper. They are marked as model-labelled."""

import logging
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.console.progress import in_batches
from espnet_cot.corpora.formats.entries import LONGEST_UTTERANCE
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.audio import resample
from espnet_cot.data.sources import decode
from espnet_cot.data.speech_detection import RATE, speech_spans
from espnet_cot.files.digests import file_digest, weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import Record, read_json, write_json

if TYPE_CHECKING:
    from espnet_cot.models.external.whisper import Whisper

log = logging.getLogger(__name__)

ECHO = 0.15  # speech this much quieter than on the other channel is that channel's echo


class Labeller:
    def __init__(self, settings: CorpusSettings, cache: Path, ngpu: int = 0) -> None:
        self._settings, self._cache, self._ngpu = settings, cache, ngpu

    def rows(self, call: str, audio: Audio, roles: Mapping[int, str], ledger: Ledger) -> list[Row]:
        """`roles` holds the channels to transcribe, each with the role of who speaks on it."""
        path, model = Path(audio.source.source), self._settings.transcriber
        if model is None:
            ledger.problems.fault(path, "no transcript", f"of {' and '.join(roles.values())}")
            return []
        # Kept, so that adding a call transcribes only that call.
        part = [] if len(roles) == ledger.recording(audio).channels else [list(roles)]
        key = fingerprint(file_digest(path), model, weights_digest(model), self._settings.pause, *part)
        kept = self._cache / f"{path.stem}.{key}.json"
        if not kept.is_file():
            write_json(kept, self._transcribe(audio, list(roles)))
        rows = []
        for segment in read_json(kept):
            role = roles[segment["channel"]]
            where, custom = f"{path} at {segment['start']:g} s", {"role": role, "model_labelled": model}
            rows.append(Row(where, audio, speaker=f"{call}-{role}", custom=custom, **segment))
        if rows:
            ledger.problems.note("a model's transcript", path)
        else:
            ledger.problems.skip(path, "no speech")
        return rows

    def _transcribe(self, audio: Audio, wanted: list[int]) -> list[Record]:
        which = " and ".join(map(str, wanted))
        log.info(
            "%s, channel %s, has no transcript: %s makes one", audio.source.source, which, self._settings.transcriber
        )
        samples, rate = decode(audio.source)
        channels = resample(samples, rate, RATE).T.copy()
        limits = self._settings.pause, LONGEST_UTTERANCE
        spans = [(channel, span) for channel in wanted for span in speech_spans(channels[channel], *limits)]
        spans = [(c, span) for c, span in spans if channels[c, span].std() > ECHO * channels[:, span].std(axis=1).max()]
        segments = []
        for batch in in_batches(spans, 8, "utterances"):
            for (channel, span), text in zip(
                batch, self._whisper.hear([channels[c, span] for c, span in batch]), strict=True
            ):
                segments.append({"channel": channel, "start": span.start / RATE, "end": span.stop / RATE, "text": text})
        return sorted(segments, key=lambda segment: segment["start"])

    @cached_property
    def _whisper(self) -> "Whisper":
        from espnet_cot.accel.devices import pick_device
        from espnet_cot.models.external.whisper import Whisper

        return Whisper(str(self._settings.transcriber), pick_device(self._ngpu), detect_speech=False)  # it is found
