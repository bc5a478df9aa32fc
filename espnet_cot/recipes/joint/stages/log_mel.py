"""Stage 5: the log-mel of all that is trained on, stored once."""

import functools
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.console.progress import in_batches
from espnet_cot.data.audio import Samples, level, speech_pieces
from espnet_cot.data.clips import read_clip
from espnet_cot.data.manifests import Utterance, audio_digest, read_utterances
from espnet_cot.files.digests import files_digest
from espnet_cot.files.search import AUDIO_SUFFIXES
from espnet_cot.models.joint.settings import MelSettings
from espnet_cot.models.joint.store import write_mels
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.turn_audio import levelled_turns
from espnet_cot.recipes.joint.recipe import PLAIN_SPEECH, TRAINING_SETS, JointRecipe, mels

log = logging.getLogger(__name__)

LONGEST_FILE = 4 * 3600  # seconds, of plain speech


def run(recipe: JointRecipe) -> None:
    settings, jobs = recipe.settings, recipe.flags.nj
    for set_name in TRAINING_SETS:
        recipe.require(data := artifacts.data(set_name))
        plan = recipe.plan(mels(set_name), {"mel": settings.mel, "audio": audio_digest(recipe.path(data))}, data)
        if recipe.needs_doing(plan):
            with plan.in_place():
                body = functools.partial(_of_utterances, settings.mel, recipe.path(data))
                recipe.run_shards(plan, body, list(read_utterances(recipe.path(data))), jobs, on_gpus=False)
    if not settings.plain_speech:
        return
    files = [file for file in recipe.files_named(settings.plain_speech) if file.suffix.lower() in AUDIO_SUFFIXES]
    if not files:
        raise UserError(f"plain_speech: holds no file that ends in {', '.join(sorted(AUDIO_SUFFIXES))}")
    longest = settings.utterances.max_seconds
    plan = recipe.plan(PLAIN_SPEECH, {"mel": settings.mel, "audio": files_digest(files), "longest": longest})
    if recipe.needs_doing(plan):
        with plan.in_place():
            body_of_files = functools.partial(_of_files, settings.mel, longest)
            recipe.run_shards(plan, body_of_files, list(enumerate(files)), jobs, on_gpus=False)


def _of_utterances(settings: MelSettings, data: Path, utterances: Sequence[Utterance], folder: Path) -> None:
    batches = levelled_turns(data, utterances, settings.rate, 64, "utterances")
    _write(settings, ((each.id, clip) for batch in batches for each, clip in zip(*batch, strict=True)), folder)


def _of_files(settings: MelSettings, longest: float, files: Sequence[tuple[int, Path]], folder: Path) -> None:

    def pieces() -> Iterator[tuple[str, "Samples"]]:
        for [(number, file)] in in_batches(files, 1, "files"):
            own = speech_pieces(read_clip(file, settings.rate, LONGEST_FILE).samples, settings.rate, longest)
            if not own:
                log.warning("Warning: %s is silent, and is left out", file)
            yield from ((f"plain speech {number}.{n}", level(piece, settings.rate)) for n, piece in enumerate(own))

    _write(settings, pieces(), folder)


def _write(settings: MelSettings, clips: Iterable[tuple[str, "Samples"]], folder: Path) -> None:
    from espnet_cot.models.joint.mel import LogMel

    log_mel = LogMel(settings)
    write_mels(folder, settings.bins, ((name, log_mel(clip)) for name, clip in clips))
