"""Stage 5: the log-mel of all that is trained on, stored once."""

import functools
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.data.manifests import Utterance, audio_digest, read_utterances
from espnet_cot.errors import UserError
from espnet_cot.files.digests import files_digest
from espnet_cot.files.search import AUDIO_SUFFIXES
from espnet_cot.joint.settings import MelSettings
from espnet_cot.progress import in_batches
from espnet_cot.stages import products
from espnet_cot.stages.joint.recipe import PLAIN_SPEECH, TRAINING_SETS, JointRecipe, mels
from espnet_cot.stages.turn_audio import levelled_turns

if TYPE_CHECKING:
    from espnet_cot.data.audio import Samples

log = logging.getLogger(__name__)

LONGEST_FILE = 4 * 3600  # seconds, of plain speech


def run(recipe: JointRecipe) -> None:
    settings, jobs = recipe.settings, recipe.flags.nj
    for set_name in TRAINING_SETS:
        recipe.require(data := products.data(set_name))
        work = recipe.work(mels(set_name), {"mel": settings.mel, "audio": audio_digest(recipe.path(data))}, data)
        if recipe.needs_doing(work):
            with work.in_place():
                body = functools.partial(_of_utterances, settings.mel, recipe.path(data))
                recipe.run_shards(work, body, list(read_utterances(recipe.path(data))), jobs, on_gpus=False)
    if not settings.plain_speech:
        return
    files = [file for file in recipe.files_named(settings.plain_speech) if file.suffix.lower() in AUDIO_SUFFIXES]
    if not files:
        raise UserError(f"plain_speech: holds no file that ends in {', '.join(sorted(AUDIO_SUFFIXES))}")
    longest = settings.utterances.max_seconds
    work = recipe.work(PLAIN_SPEECH, {"mel": settings.mel, "audio": files_digest(files), "longest": longest})
    if recipe.needs_doing(work):
        with work.in_place():
            body_of_files = functools.partial(_of_files, settings.mel, longest)
            recipe.run_shards(work, body_of_files, list(enumerate(files)), jobs, on_gpus=False)


def _of_utterances(settings: MelSettings, data: Path, utterances: Sequence[Utterance], folder: Path) -> None:
    batches = levelled_turns(data, utterances, settings.rate, 64, "utterances")
    _write(settings, ((each.id, clip) for batch in batches for each, clip in zip(*batch, strict=True)), folder)


def _of_files(settings: MelSettings, longest: float, files: Sequence[tuple[int, Path]], folder: Path) -> None:
    from espnet_cot.data.audio import level, speech_pieces
    from espnet_cot.data.clips import read_clip

    def pieces() -> Iterator[tuple[str, "Samples"]]:
        for [(number, file)] in in_batches(files, 1, "files"):
            own = speech_pieces(read_clip(file, settings.rate, LONGEST_FILE).samples, settings.rate, longest)
            if not own:
                log.warning("Warning: %s is silent, and is left out", file)
            yield from ((f"plain speech {number}.{n}", level(piece, settings.rate)) for n, piece in enumerate(own))

    _write(settings, pieces(), folder)


def _write(settings: MelSettings, clips: Iterable[tuple[str, "Samples"]], folder: Path) -> None:
    from espnet_cot.joint.mel import LogMel
    from espnet_cot.joint.store import write_mels

    log_mel = LogMel(settings)
    write_mels(folder, settings.bins, ((name, log_mel(clip)) for name, clip in clips))
