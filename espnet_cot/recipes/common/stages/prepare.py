"""Stage 1: each corpus as Lhotse manifests."""

import functools
import os
import re
from pathlib import Path

from espnet_cot.config.loading import find
from espnet_cot.console.errors import UserError
from espnet_cot.corpora import mini
from espnet_cot.corpora.catalog import Preparation, read_corpus
from espnet_cot.corpora.download import download
from espnet_cot.corpora.ledger import Ledger
from espnet_cot.corpora.readers.mini import read_mini
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.manifests import audio_digest
from espnet_cot.data.settings import SplitSettings
from espnet_cot.files.digests import OUT_OF_REACH, file_digest, files_digest, weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.local_code import local_file
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.files.records import Record, read_json, write_json
from espnet_cot.files.search import files_below
from espnet_cot.models.external.piper import locate_voice
from espnet_cot.pipeline.shards import build_once
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import OUTPUT_FOLDERS, BaseRecipe

AUDIO_FILES = "audio_files.json"


def run(recipe: BaseRecipe) -> None:
    corpora = recipe.settings.corpora
    if recipe.is_surveying:
        return _survey(recipe)
    # All sources first: a wrong path should not wait for the corpus before it.
    sources = {name: _source(recipe, corpus) for name, corpus in corpora.items() if corpus.kind != "mini"}
    for name in corpora:
        if name in sources:
            _read(recipe, name, sources[name])
        else:
            _record_mini(recipe, name)
    return None


def _survey(recipe: BaseRecipe) -> None:
    """Later stages can do without the corpus's own files, and then only its settings are compared."""
    for name, corpus in recipe.settings.corpora.items():
        if corpus.kind == "mini":
            _record_mini(recipe, name)
            continue
        try:
            source = _source(recipe, corpus)
        except UserError:
            made_from = _settings(recipe, corpus) | dict.fromkeys(("files", "audio", "transcriber"), OUT_OF_REACH)
            recipe.needs_doing(recipe.plan(artifacts.corpus(name), made_from))
        else:
            _read(recipe, name, source)


def _prefix(name: str) -> str:
    return f"{name}-" if name else ""


def _source(recipe: BaseRecipe, corpus: CorpusSettings) -> Path:
    variables = re.findall(r"\$\{?([A-Z_][A-Z0-9_]*)", corpus.source or "")
    unset = [variable for variable in variables if not os.environ.get(variable)]
    if corpus.source and not unset:
        return find(os.path.expandvars(corpus.source), [Path.cwd(), recipe.root]).resolve()
    if corpus.download:
        folder = recipe.root / "data/downloads" / f"{corpus.kind}.{fingerprint(corpus.download)}"
        if not folder.is_dir():
            if recipe.is_surveying:
                raise UserError(f"{folder}: is yet to be downloaded")
            download(corpus.download, folder)
        return folder
    if unset:
        raise UserError(f"{unset[0]} is not set: name the corpus's folder in db.sh, or run {unset[0]}=FOLDER ./run.sh")
    raise UserError(f"the {corpus.kind} corpus has no `source`: name its folder in the corpus conf")


def _read(recipe: BaseRecipe, name: str, source: Path) -> None:
    settings, artifact = recipe.settings.corpora[name], artifacts.corpus(name)
    if any((recipe.root / folder).is_relative_to(source) for folder in OUTPUT_FOLDERS):
        raise UserError(
            f"{source}: holds the recipe's own output, which would be read as a corpus; name a folder within it"
        )
    source_digest = files_digest(files_below(source))

    def plan() -> Plan:
        earlier = recipe.path(artifact) / AUDIO_FILES
        found = _plan(recipe, name, source_digest, read_json(earlier) if earlier.is_file() else [])
        if recipe.is_surveying and earlier.is_file() and audio_digest(earlier.parent) == OUT_OF_REACH:
            found.settings["audio"] = OUT_OF_REACH
        return found

    if not recipe.needs_doing(plan()):
        return None
    call = functools.partial(_write_manifests, recipe, name, source, source_digest)
    on_cluster = recipe.launcher.backend != "local"
    if on_cluster and settings.kind == "calls" and settings.transcriber and recipe.flags.ngpu:
        fetch_model(settings.transcriber)  # calls may need transcribing, and this machine may have no GPU
        recipe.launcher.run(recipe.path(artifact), {1: call})
    elif on_cluster and settings.kind == "dialogues":
        for voice in settings.dialogues.all_voices:
            locate_voice(voice)
        recipe.launcher.without_gpus.run(recipe.path(artifact), {1: call})
    else:
        return call()
    return recipe.launcher.wait_to_see(lambda: plan().done)


def _split(recipe: BaseRecipe) -> SplitSettings:
    """The joint template has one of its own."""
    split = getattr(recipe.settings, "split", None)
    return split if isinstance(split, SplitSettings) else SplitSettings()


def _settings(recipe: BaseRecipe, corpus: CorpusSettings) -> Record:
    made_from: Record = {"corpus": corpus.for_reading()}
    if corpus.kind == "dialogues":  # its audio lies in the recipe, and manifests hold absolute paths
        made_from |= {"root": recipe.root, "split": _split(recipe).model_dump(exclude={"max_train_exchanges"})}
        made_from["voices"] = [weights_digest(voice) for voice in corpus.dialogues.all_voices]
    if corpus.is_local:
        made_from["reader"] = file_digest(local_file(recipe.root, corpus.kind))
    return made_from


def _plan(recipe: BaseRecipe, name: str, source_digest: str, audio_files: list[str]) -> Plan:
    """A table or a manifest may name audio that lies elsewhere, or that is yet to come."""
    settings = recipe.settings.corpora[name]
    made_from = {"files": source_digest, "audio": files_digest(map(Path, audio_files))}
    made_from["transcriber"] = weights_digest(settings.transcriber)
    return recipe.plan(artifacts.corpus(name), _settings(recipe, settings) | made_from)


def _write_manifests(recipe: BaseRecipe, name: str, source: Path, source_digest: str) -> None:
    data = recipe.root / "data"
    preparation = Preparation(
        recipe.root, data / "model_transcripts", data / "corpus.speech", _split(recipe), recipe.flags.ngpu
    )
    ledger = read_corpus(source, recipe.settings.corpora[name], preparation, _prefix(name))
    with _plan(recipe, name, source_digest, sorted(ledger.files)).building() as folder:
        ledger.write(folder)
        write_json(folder / AUDIO_FILES, sorted(ledger.files))


def _record_mini(recipe: BaseRecipe, name: str) -> None:
    settings = recipe.settings.corpora[name]
    spoken = recipe.plan(artifacts.MINI, None)
    batches = [spoken.part(*batch) for batch in mini.batches(settings.mini).items()]
    # Manifests hold absolute paths, so a recipe that has moved writes them again.
    made_from = {"corpus": settings.for_reading(), "root": recipe.root, "batches": [batch.key for batch in batches]}
    needed = recipe.needs_doing(plan := recipe.plan(artifacts.corpus(name), made_from))
    if recipe.is_surveying:
        return
    if todo := {number: batch for number, batch in enumerate(batches, 1) if not batch.done}:
        mini.voice_files()  # for jobs that may have no network
        calls = {n: functools.partial(build_once, batch, mini.recorder(batch.settings)) for n, batch in todo.items()}
        recipe.launcher.without_gpus.run(plan.folder, calls)
        recipe.launcher.wait_to_see(lambda: all(batch.done for batch in batches))
    if needed:
        read_mini({batch.folder: batch.settings["set"] for batch in batches}, ledger := Ledger(settings, _prefix(name)))
        with plan.building() as folder:
            ledger.write(folder)
