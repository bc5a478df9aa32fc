"""A shard of utterances or of plain speech, as log-mel."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import Samples, level, speech_pieces
from espnet_cot.data.clips import read_clip
from espnet_cot.data.manifests import Utterance
from espnet_cot.models.joint.mel import LogMel
from espnet_cot.models.joint.settings import MelSettings
from espnet_cot.models.joint.store import write_mels
from espnet_cot.recipes.common.turn_audio import levelled_turns

log = logging.getLogger(__name__)

LONGEST_FILE = 4 * 3600  # seconds, of plain speech


def of_utterances(settings: MelSettings, data: Path, utterances: Sequence[Utterance], folder: Path) -> None:
    batches = levelled_turns(data, utterances, settings.rate, 64, "utterances")
    _write(settings, ((each.id, clip) for batch in batches for each, clip in zip(*batch, strict=True)), folder)


def of_files(settings: MelSettings, longest: float, files: Sequence[tuple[int, Path]], folder: Path) -> None:
    def pieces() -> Iterator[tuple[str, Samples]]:
        for [(number, file)] in in_batches(files, 1, "files"):
            parts = speech_pieces(read_clip(file, settings.rate, LONGEST_FILE).samples, settings.rate, longest)
            if not parts:
                log.warning("Warning: %s is silent, and is left out", file)
            yield from ((f"plain speech {number}.{n}", level(piece, settings.rate)) for n, piece in enumerate(parts))

    _write(settings, pieces(), folder)


def _write(settings: MelSettings, clips: Iterable[tuple[str, Samples]], folder: Path) -> None:
    log_mel = LogMel(settings)
    write_mels(folder, settings.bins, ((name, log_mel(clip)) for name, clip in clips))
