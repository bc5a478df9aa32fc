"""Stage 2: FLAC copies of the audio that cannot be read by seeking, so that each file is decoded once."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.corpora.problems import REPORT, Problems
from espnet_cot.data.manifests import audio_digest, by_conversation, read_utterances
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import write_json, write_lines
from espnet_cot.files.stamps import AUDIO, Work
from espnet_cot.launch.shards import RECORDS, read_records, run_shards
from espnet_cot.progress import in_batches
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe

if TYPE_CHECKING:
    from espnet_cot.data.recordings import Recording

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    for name in recipe.settings.corpora:
        corpus = products.corpus(name)
        recipe.require(corpus)
        work = recipe.work(products.audio(name), audio_digest(recipe.path(corpus)), corpus)
        if recipe.needs_doing(work):
            _format_corpus(recipe, name, work)


def _format_corpus(recipe: Recipe, name: str, work: Work) -> None:
    from espnet_cot.data.levels import silent_sides
    from espnet_cot.data.recordings import read_recordings, write_recordings
    from espnet_cot.data.sources import Source, is_seekable

    corpus, problems = recipe.path(products.corpus(name)), Problems()
    recordings = read_recordings(corpus)
    unseekable = {
        each.source: each for each in recordings.values() if not is_seekable(each.source)
    }  # sides may share one
    with work.in_place() as folder:
        run_shards(work, _format, list(unseekable.values()), recipe.flags.nj)
        results = dict(zip(unseekable, read_records(folder), strict=True))
        utterances = list(read_utterances(corpus)) if results else []
        rows, copies = Counter(utterance.recording for utterance in utterances), {}
        for recording in [each for each in recordings.values() if each.source in results]:
            result = results[recording.source]
            if "copy" in result:
                copies[recording.id] = replace(
                    recording, source=Source("file", str(folder / result["shard"] / result["copy"]))
                )
            else:
                problems.fault(recording.source.source, result["reason"], result["detail"], rows.pop(recording.id))
                del recordings[recording.id]
        for conversation in by_conversation(utterances).values():
            problems.warnings += silent_sides(copies, conversation)
        if results:
            problems.check(corpus, rows.total(), recipe.settings.corpora[name].max_dropped_share)
        write_recordings(folder, (recordings | copies).values())
        write_json(folder / REPORT, problems.report())
    log.info("Formatted %d of %d recordings; the others are read where they are", len(copies), len(recordings))


def _format(recordings: Sequence["Recording"], folder: Path) -> None:
    from espnet_cot.data.sources import AudioError, write_seekable

    (folder / AUDIO).mkdir()
    results = []
    for [recording] in in_batches(recordings, 1, "files") if recordings else ():
        copy = f"{AUDIO}/{fingerprint(recording.source)}.flac"
        try:
            write_seekable(recording.source, folder / copy, recording.frames)
            results.append({"copy": copy})
        except AudioError as error:
            results.append({"reason": error.reason, "detail": error.detail})
    write_lines(folder / RECORDS, results)
