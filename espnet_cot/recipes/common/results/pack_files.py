"""A copy of each model that is fit to share: with a card, its conf and its results, and nothing private."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.data.marks import TRAINED_ON, Marks
from espnet_cot.files.atomic import write_text
from espnet_cot.files.espnet import CONFIG, copy_as_safetensors
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.markdown import escaped
from espnet_cot.files.pretrained import INSIDE, SAFE_WEIGHTS, SMALL_FILES
from espnet_cot.files.privacy import shareable
from espnet_cot.files.records import Record, read_json, write_json
from espnet_cot.models.folder import VOICE
from espnet_cot.models.inference_settings import FILE
from espnet_cot.pipeline.stamps import STAMP, written_files
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.results.gathering import gather
from espnet_cot.recipes.common.results.packed_recipe import PackedRecipe
from espnet_cot.recipes.common.results.provenance import CORPUS_GROUPS, as_yaml, settings_of
from espnet_cot.reporting.documents import markdown, paragraphs
from espnet_cot.reporting.layout import Layout
from espnet_cot.reporting.names import MAIN_GROUP
from espnet_cot.reporting.results import Results

log = logging.getLogger(__name__)

CARD = """\
---
{metadata}---

# {tag}

{usage}

`corpus.yaml` and `conf.yaml` hold the settings that made it, and `results.json` its scores.
`espnet-cot init --from THIS_MODEL DIR` makes the recipe that gives them again.
It holds no transcript or recording of its corpus{but}.
Its weights and its vocabulary were learnt from that corpus, though, and may give parts of it away.

It can imitate the voice that it is prompted with: use only voices whose owners agree.

{results}"""


@dataclass(frozen=True)
class Card:
    metadata: Record
    usage: str  # Markdown


def write_packs(recipe: BaseRecipe, layout: Layout, finish: Callable[[Path, Record], Card]) -> None:
    """`finish` gets the copy and its conf, and takes along the local models that it names."""
    everything = gather(recipe)
    for tag in recipe.trained:
        model, results = (
            artifacts.model(tag),
            _results_of(recipe.tag_of(tag), recipe.tag_of(recipe.floor.tag), everything),
        )
        recipe.stamp(model)
        source, with_voice = recipe.path(model), recipe.settings.pack.voice
        conf = settings_of(recipe, tag, next((each.set_name for each in results.scored), None))
        conf.pop("chains", None)  # model.json has its own
        inference = read_json(source / FILE) if (source / FILE).is_file() else None
        made_from = {"voice": with_voice, "results": results.rows, "inference": inference, "conf": conf}
        plan = recipe.plan(artifacts.pack(tag), {"pack": fingerprint(made_from)}, as_it_is=model)
        if not recipe.needs_doing(plan, is_a_result=False):
            continue
        with plan.building() as folder:
            for name in written_files(source) - {STAMP, *([] if with_voice else [VOICE])}:
                if (source / name).is_file():
                    (folder / name).parent.mkdir(exist_ok=True)
                    shutil.copyfile(source / name, folder / name)
            if (folder / TRAINED_ON).is_file():
                Marks.read(source / TRAINED_ON).for_sharing().write(folder / TRAINED_ON)
            card = finish(folder, conf)
            PackedRecipe.of(recipe, tag).write(folder)
            write_json(folder / "results.json", results.rows)
            for name, of_corpus in {"corpus.yaml": True, "conf.yaml": False}.items():
                groups = {group: values for group, values in conf.items() if (group in CORPUS_GROUPS) == of_corpus}
                write_text(folder / name, as_yaml(groups))
            scores = paragraphs(layout.legend) + markdown(map(layout.every_metric, results.sets))
            text = CARD.format(
                metadata=as_yaml({"library_name": "espnet-cot", **card.metadata}),
                tag=escaped(tag),
                usage=card.usage,
                but=" but the default voice prompt" if (folder / VOICE).is_file() else "",
                results=scores.rstrip() + "\n" if results.scored else "It has not been scored.\n",
            )
            write_text(folder / "README.md", text)
        log.info("To share it: hf upload NAME %s", plan.folder)


def voice_flag(pack: Path, *, prompted: bool) -> str:
    return " --voice prompt.wav" if prompted and not (pack / VOICE).is_file() else ""


def taken_along(name: str, pack: Path, role: str) -> str:
    """A model in a folder of this machine would be out of a stranger's reach, so the pack gets a copy."""
    source = Path(name).expanduser()
    if source.is_relative_to(pack):
        return INSIDE + source.relative_to(pack).as_posix()
    if not source.exists():
        if source.is_absolute():
            raise UserError(f"{name}: the model needs this folder, and a pack must hold a copy of it")
        return name
    if source.is_file() or any(source.rglob(CONFIG)):
        copy_as_safetensors(name, pack / role)
        return INSIDE + role
    if not any(source.glob("*.safetensors")):
        raise UserError(f"{name}: a pack holds no pickle; save this model as safetensors, or use its Hub name")
    (pack / role).mkdir()
    for path in (path for pattern in (*SMALL_FILES, *SAFE_WEIGHTS) for path in source.glob(pattern)):
        if path.name != STAMP:
            shutil.copyfile(path, pack / role / path.name)
    for path in (pack / role).glob("*config.json"):
        write_json(path, shareable(read_json(path)))
    return INSIDE + role


def _results_of(tag: str, floor: str, everything: Results) -> Results:
    sets = {each.set_name for each in everything.scored if each.about.tag == tag}
    shown = [each for each in everything.scored if each.about.tag in (tag, floor) and each.set_name in sets]
    return Results([replace(each, about=replace(each.about, group=MAIN_GROUP)) for each in shown], everything.resamples)
