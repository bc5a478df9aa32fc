"""Stage 1: the corpus as Lhotse manifests."""

import functools

from espnet_cot.corpora import mini
from espnet_cot.files.fingerprints import listing_digest
from espnet_cot.launch.local import run_jobs
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe


def run(recipe: Recipe) -> None:
    if recipe.settings.corpus.kind == "mini":
        _record_mini(recipe)
    else:
        _read_source(recipe)


def _record_mini(recipe: Recipe) -> None:
    batches = mini.batches(recipe.root / "data/mini", recipe.settings.corpus.mini)
    # Manifests hold absolute paths, so a recipe that has moved writes them again.
    work = recipe.work(products.CORPUS, {"root": recipe.root, "batches": [batch.key for batch in batches]})
    needed = recipe.needs_doing(work)
    run_jobs([functools.partial(mini.record, batch) for batch in batches if not batch.done])
    if needed:
        from espnet_cot.corpora.mini_reader import read_mini

        with work.building() as folder:
            read_mini(batches).write(folder)


def _read_source(recipe: Recipe) -> None:
    source, settings = recipe.source(), recipe.settings.corpus
    work = recipe.work(products.CORPUS, {"corpus": settings, "files": listing_digest(sorted(source.rglob("*")))})
    if recipe.needs_doing(work):
        from espnet_cot.corpora.catalog import read_corpus

        with work.building() as folder:
            read_corpus(source, settings).write(folder)
