"""Stage 2: FLAC copies of the audio that cannot be read by seeking, so that each file is decoded once."""

import functools
import logging
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import soundfile

from espnet_cot.console.errors import UserError
from espnet_cot.console.progress import in_batches
from espnet_cot.corpora.channels import is_turned_round, silent_sides
from espnet_cot.corpora.problems import REPORT, Problems
from espnet_cot.data.levels import Meter
from espnet_cot.data.manifests import (
    RECORDINGS,
    Utterance,
    audio_digest,
    by_conversation,
    read_utterances,
    recording_digests,
)
from espnet_cot.data.recordings import Recording, read_recordings, write_recordings
from espnet_cot.data.sources import AudioError, Source, is_seekable, write_seekable
from espnet_cot.files.atomic import replacing_file
from espnet_cot.files.digests import OUT_OF_REACH, files_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_json, write_json
from espnet_cot.pipeline.stamps import AUDIO, changed_file, stored_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe

log = logging.getLogger(__name__)

DIGESTS = "digests.json"  # of each recording's content
COPIES = f"{AUDIO}/{'[0-9a-f]' * 16}.[fj][ls][ao][cn]"  # each a .flac or, if it failed, a .json


def run(recipe: BaseRecipe) -> None:
    for name in recipe.settings.corpora:
        corpus = artifacts.corpus(name)
        recipe.require(corpus)
        plan = recipe.plan(artifacts.audio(name), audio_digest(recipe.path(corpus)), corpus)
        if recipe.needs_doing(plan):
            if plan.settings == OUT_OF_REACH:
                raise UserError(f"{recipe.path(corpus)}: some of its audio is gone; put it back, or run from stage 1")
            stamp = stored_stamp(plan.folder)
            redo = bool(plan.attempt or (stamp and stamp.code != plan.code) or changed_file(plan.folder, stamp))
            with plan.in_place(RECORDINGS, REPORT, DIGESTS, COPIES) as folder:
                _format_corpus(recipe, name, folder, redo=redo)


def audio_digests(recipe: BaseRecipe) -> dict[str, str]:
    """By recording, of all corpora, as stage 2 found them."""
    paths = [recipe.path(artifacts.audio(name)) / DIGESTS for name in recipe.settings.corpora]
    if missing := [path for path in paths if not path.is_file()]:
        raise UserError(f"{missing[0]} is missing: run from stage 2")
    return {key: digest for path in paths for key, digest in read_json(path).items()}


def _format_corpus(recipe: BaseRecipe, name: str, folder: Path, *, redo: bool) -> None:
    corpus, settings, problems = recipe.path(artifacts.corpus(name)), recipe.settings.corpora[name], Problems()
    recordings = read_recordings(corpus)
    paths = {each: folder / AUDIO / _copy_name(each) for each in recordings.values() if not is_seekable(each.source)}
    # A copy is named after its source, so it outlives changes to the transcripts and to other files.
    missing = list({path: each for each, path in paths.items() if redo or not path.is_file()}.items())
    if not settings.allow_commands and any(each.source.type == "command" for _, each in missing):
        raise UserError(f"{corpus}: its audio comes from commands; if you trust them, set corpus.allow_commands=true")
    jobs = min(recipe.flags.nj, len(missing))
    recipe.launcher.without_gpus.run(folder, {n + 1: functools.partial(_format, missing[n::jobs]) for n in range(jobs)})
    recipe.launcher.wait_to_see(
        lambda: all(path.is_file() or path.with_suffix(".json").is_file() for path, _ in missing)
    )
    utterances = list(read_utterances(corpus)) if paths else []
    rows, copies = Counter(utterance.recording for utterance in utterances), {}
    for recording, path in paths.items():
        if path.is_file():
            copies[recording.id] = replace(recording, source=Source("file", str(path)))
        else:
            reason, detail = read_json(path.with_suffix(".json"))
            problems.fault(recording.source.source, reason, detail, rows.pop(recording.id))
            del recordings[recording.id]
    _check_channels(copies, utterances, problems)
    if paths:
        problems.check(corpus, rows.total(), settings.max_dropped_share)
    for leftover in set(folder.glob(COPIES)) - set(paths.values()):
        leftover.unlink()
    write_recordings(folder, (recordings | copies).values())
    write_json(folder / DIGESTS, recording_digests(folder))
    write_json(folder / REPORT, problems.report())
    log.info("Formatted %d of %d recordings; the others are read where they are", len(copies), len(recordings))


def _check_channels(copies: dict[str, Recording], utterances: list[Utterance], problems: Problems) -> None:
    """Stage 1 does not decode a shorten file, so one whose channels are the other way round is turned here."""
    by_file: dict[Source, list[Utterance]] = defaultdict(list)
    for utterance in utterances:
        if utterance.recording in copies:
            by_file[copies[utterance.recording].source].append(utterance)
    for source, said in by_file.items():
        if is_turned_round(Meter(source), said):
            samples, rate = soundfile.read(source.source, dtype="int16")
            with replacing_file(Path(source.source)) as draft:
                soundfile.write(draft, samples[:, ::-1], rate)
            problems.note("channels corrected by the audio", said[0].recording)
    for conversation in by_conversation(utterances).values():
        problems.warnings += silent_sides(
            lambda name: Meter(copies[name].source) if name in copies else None, conversation
        )


def _copy_name(recording: Recording) -> str:
    files = [Path(recording.source.source)] if recording.source.type == "file" else []
    return f"{fingerprint(recording.source, recording.frames, files_digest(files))}.flac"


def _format(copies: list[tuple[Path, Recording]]) -> None:
    """Write each copy or, beside where it would be, why it cannot be made."""
    for [(path, recording)] in in_batches(copies, 1, "files"):
        try:
            with replacing_file(path) as draft:
                write_seekable(recording.source, draft, recording.frames)
        except AudioError as error:
            write_json(path.with_suffix(".json"), [error.reason, error.detail])
