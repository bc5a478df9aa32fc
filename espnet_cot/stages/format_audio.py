"""Stage 2: FLAC copies of the audio that cannot be read by seeking, so that each file is decoded once."""

import logging
from collections.abc import Sequence
from pathlib import Path

from espnet_cot.data.manifests import audio_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.stamps import AUDIO
from espnet_cot.launch.shards import run_shards
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    corpus = recipe.path(products.CORPUS)
    recipe.require(products.CORPUS)
    work = recipe.work(products.AUDIO, audio_digest(corpus), products.CORPUS)
    if not recipe.needs_doing(work):
        return
    from espnet_cot.data.recordings import read_recordings, unseekable_sources, write_recordings

    recordings = read_recordings(corpus).values()
    sources = [source for recording in recordings for source in unseekable_sources(recording)]
    with work.in_place() as folder:
        shards = run_shards(work, _format, sorted({source.source for source in sources}), recipe.flags.nj)
        copies = {copy.name: copy for shard in shards for copy in (shard / AUDIO).iterdir()}
        for source in sources:
            source.source = str(copies[_copy_name(source.source)])
        write_recordings(folder, recordings)
    log.info("Formatted %d files; the others are read where they are", len(copies))


def _copy_name(source: str) -> str:
    return f"{Path(source).stem}.{fingerprint(source)}.flac"


def _format(sources: Sequence[str], folder: Path) -> None:
    from espnet_cot.data.recordings import write_seekable

    (folder / AUDIO).mkdir()
    for source in sources:
        write_seekable(Path(source), folder / AUDIO / _copy_name(source))
