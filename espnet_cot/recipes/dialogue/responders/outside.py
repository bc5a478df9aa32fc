"""Replies that another toolkit made: a folder of audio, a file of texts, or both, named by exchange."""

import contextlib
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.noise_tags import CONTROL
from espnet_cot.data.audio import Samples
from espnet_cot.data.clips import read_clip
from espnet_cot.data.ffmpeg import NoAudio
from espnet_cot.data.manifests import Exchange, read_exchanges
from espnet_cot.files.digests import files_digest
from espnet_cot.files.records import Record, write_lines
from espnet_cot.files.search import AUDIO_SUFFIXES, files_below, numbered_lines
from espnet_cot.models.speechlm.decoding.cleanup import clean
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.pipeline.shards import RECORDS
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.responders.responder import Responder
from espnet_cot.text.noise_tags import NOISE_TAG

log = logging.getLogger(__name__)

LONGEST_ID = 1000  # characters


class AudioFiles:
    """A synthesizer whose samples are files. None, or a file without a sample, is an empty reply."""

    sample_rate = 24_000
    LONGEST_SECONDS = 600

    def decode(self, samples: Sequence[str | None]) -> list[Samples]:
        return [self._read(path) for path in samples]

    def _read(self, path: str | None) -> Samples:
        with contextlib.suppress(NoAudio):
            if path is not None:
                return read_clip(path, self.sample_rate, self.LONGEST_SECONDS).samples
        return np.zeros(0, np.float32)


class OutsideResponder(Responder):
    job = "recipes.dialogue.responders.outside:OutsideResponder.decode"  # it runs no model

    def plan(self) -> Plan:
        made_from = {
            "cleanup": self.system.settings.decode.cleanup,
            "texts": self._texts and files_digest([self._source("texts")]),
            "wavs": self._files and files_digest(path for paths in self._files.values() for path in paths),
        }
        return self.recipe.plan(self.decoded, made_from, artifacts.data(self.set_name))

    def decode(self, exchanges: Sequence[Exchange], folder: Path) -> None:
        write_lines(folder / RECORDS, map(self._record, exchanges))

    def synthesizer(self, device: str) -> AudioFiles:
        return AudioFiles()

    def samples(self, records: Sequence[Record]) -> list[list[str | None]]:
        return [record["files"] or [None] for record in records]

    def _record(self, exchange: Exchange) -> Record:
        record: Record = {"id": exchange.id, "texts": {}, "spoken_text": None, "samples_truncated": []}
        if self._texts:
            raw = self._texts.get(exchange.id, "")
            cleaned = clean(REPLY, raw, {TRANSCRIPT: exchange.turn.text}, self.system.settings.decode.cleanup)
            record["texts"][REPLY] = {"raw": raw, "cleaned": cleaned, "truncated": False}
            record["spoken_text"] = raw  # its audio was made before any clean-up of ours
        if self._files:
            paths = self._files.get(exchange.id, [])
            record |= {"files": [*map(str, paths)], "listing": files_digest(paths)}
            record["samples_truncated"] = [False] * max(1, len(paths))
        return record

    @cached_property
    def _texts(self) -> dict[str, str] | None:
        if not self.system.owner.entry.texts:
            return None
        texts, strays = read_texts(path := self._source("texts"), self._ids)
        self._check(path, texts, strays, "a line `{} the reply`")
        return texts

    @cached_property
    def _files(self) -> dict[str, list[Path]] | None:
        if not self.system.owner.entry.wavs:
            return None
        files, strays = find_audio(path := self._source("wavs"), self._ids)
        self._check(path, files, strays, "a file {}.wav")
        return files

    @cached_property
    def _ids(self) -> dict[str, str]:
        """The set of each exchange that could be decoded, for one source may serve several."""
        folders = {name: self.recipe.path(artifacts.data(name)) for name in (*self.recipe.sets[1:], self.set_name)}
        return {each.id: name for name, folder in folders.items() if folder.is_dir() for each in read_exchanges(folder)}

    def _source(self, key: str) -> Path:
        path = Path(getattr(self.system.owner.entry, key)).expanduser().absolute()
        if not (path.is_dir() if key == "wavs" else path.is_file()):
            raise UserError(
                f"systems.{self.system.owner.name}.{key}: {path} is not a {'folder' if key == 'wavs' else 'file'}"
            )
        return path

    def _check(self, source: Path, found: Collection[str], strays: list[str], example: str) -> None:
        """A missing reply counts as empty, unless it may be there under a wrong name."""
        wanted = [name for name, set_name in self._ids.items() if set_name == self.set_name]
        missing = [name for name in wanted if name not in found]
        if missing and (strays or missing == wanted):
            fault = f"{strays[0]}: names no exchange" if strays else f"{source}: has no reply for {self.set_name}"
            raise UserError(f"{fault}; expected {example.format(missing[0])}")
        if missing:
            log.warning(
                "Warning: %s lacks %d replies, such as %s; they count as empty", source, len(missing), missing[0]
            )


def read_texts(path: Path, ids: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """Lines of an id and a text, and the places of any lines before them, such as a header. An id may hold spaces."""
    texts, places, strays = dict[str, str](), dict[str, str](), []
    for where, line in numbered_lines(path):
        gaps = [*(gap.start() for gap in re.finditer(r"\s", line[:LONGEST_ID])), len(line)]
        name = next((line[:gap] for gap in reversed(gaps) if line[:gap] in ids), None)
        if name is None and texts:
            raise UserError(f"{where}: names no exchange; each reply is one line, which starts with its id")
        if name is None:
            strays.append(where)
        elif "\t" in line[len(name) :].strip():
            raise UserError(f"{where}: has more than two columns; keep the id and the reply")
        elif places.setdefault(name, where) != where:
            raise UserError(f"{where}: {name} is also at {places[name]}")
        else:
            texts[name] = " ".join(NOISE_TAG.sub(" ", CONTROL.sub(" ", line[len(name) :])).split())
    return texts, strays


def find_audio(folder: Path, ids: Collection[str]) -> tuple[dict[str, list[Path]], list[str]]:
    """ID.wav, or ID.1.wav, ID.2.wav and so on for several samples; and the audio files that name no id."""
    numbered: dict[str, dict[int, Path]] = defaultdict(dict)
    strays = []
    for path in (path for path in files_below(folder) if path.suffix.lower() in AUDIO_SUFFIXES):
        stems = [(stem, "1") for stem in (path.stem, unquote(path.stem))]
        readings = [*stems, *(stem.rpartition(".")[::2] for stem, _ in stems)]
        name, number = next(((name, n) for name, n in readings if name in ids and n.isdecimal()), (None, ""))
        if name is None:
            strays.append(str(path))
        elif (other := numbered[name].setdefault(int(number), path)) != path:
            raise UserError(f"{path}: is the same sample of {name} as {other}; keep one")
    return {name: [samples[number] for number in sorted(samples)] for name, samples in numbered.items()}, strays
