"""Stage 13: a copy of each model that is fit to share: with a card, its conf and its results, and nothing private."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path

from espnet_cot.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.markdown import escaped
from espnet_cot.files.privacy import shareable
from espnet_cot.files.records import Record, read_json, write_json
from espnet_cot.files.stamps import STAMP
from espnet_cot.inference_settings import InferenceSettings
from espnet_cot.pretrained import INSIDE, SAFE_WEIGHTS, SMALL_FILES
from espnet_cot.reporting.documents import markdown, paragraphs
from espnet_cot.reporting.names import CODEC, MAIN_GROUP
from espnet_cot.reporting.results import Results
from espnet_cot.reporting.tables import LEGEND, every_metric
from espnet_cot.speechlm.description import VOICE, Description
from espnet_cot.stages import products
from espnet_cot.stages.provenance import as_yaml, settings_of
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.results import gather

log = logging.getLogger(__name__)

CORPUS_GROUPS = ("corpus", "extra_corpora", "turns", "split")
CARD = """\
---
{metadata}---

# {tag}

A spoken dialogue model, trained with espnet-cot. Its chain makes {targets}.

    espnet-cot respond --model THIS_MODEL question.wav --out replies{voice}

`corpus.yaml` and `conf.yaml` hold the settings that made it, and `results.json` its scores.
It holds no transcript or recording of its corpus{but}.
Its weights and its text pieces were learnt from that corpus, though, and may give parts of it away.

It can imitate the voice that it is prompted with: use only voices whose owners agree.

{results}"""


def run(recipe: Recipe) -> None:
    everything = gather(recipe)
    for tag in recipe.trained:
        model, results = products.model(tag), _results_of(tag, everything)
        recipe.stamp(model)
        source, with_voice = recipe.path(model), recipe.settings.pack.voice
        conf = settings_of(recipe, tag, next((each.set_name for each in results.scored), None))
        conf.pop("chains", None)  # model.json has its own
        made_from = {
            "voice": with_voice,
            "results": results.rows,
            "inference": InferenceSettings.read(source),
            "conf": conf,
        }
        work = recipe.work(products.pack(tag), {"pack": fingerprint(made_from)}, as_it_is=model)
        if not recipe.needs_doing(work, is_a_result=False):
            continue
        with work.building() as folder:
            left_out = shutil.ignore_patterns(STAMP, ".*", *([] if with_voice else [VOICE]))
            shutil.copytree(source, folder, ignore=left_out, dirs_exist_ok=True)
            _take_local_models_along(folder)
            write_json(folder / "results.json", results.rows)
            for name, of_corpus in {"corpus.yaml": True, "conf.yaml": False}.items():
                groups = {group: values for group, values in conf.items() if (group in CORPUS_GROUPS) == of_corpus}
                write_text(folder / name, as_yaml(groups))
            write_text(folder / "README.md", _card(tag, Description.read(folder), conf, results, with_voice))
        log.info("To share it: hf upload NAME %s", work.folder)


def _results_of(tag: str, everything: Results) -> Results:
    sets = {each.set_name for each in everything.scored if each.about.tag == tag}
    own = [each for each in everything.scored if each.about.tag in (tag, CODEC) and each.set_name in sets]
    return Results([replace(each, about=replace(each.about, group=MAIN_GROUP)) for each in own], everything.resamples)


def _take_local_models_along(folder: Path) -> None:
    """A speech tokenizer or a selector in a folder of this machine would be out of a stranger's reach."""
    Description.read(folder).renamed(lambda name, role: _copied(name, folder, role)).write(folder)
    inference = InferenceSettings.read(folder)
    select = inference.select.model_copy(update={"model": _copied(inference.select.model, folder, "selector")})
    inference.model_copy(update={"select": select}).write(folder)


def _copied(name: str, pack: Path, role: str) -> str:
    source = Path(name).expanduser()
    if source.is_relative_to(pack):
        return INSIDE + source.relative_to(pack).as_posix()
    if not source.exists():
        if source.is_absolute():
            raise UserError(f"{name}: the model needs this folder, and a pack must hold a copy of it")
        return name
    if not any(source.glob("*.safetensors")):
        raise UserError(f"{name}: a pack holds no pickle; save this model as safetensors, or use its Hub name")
    (pack / role).mkdir()
    for path in (path for pattern in (*SMALL_FILES, *SAFE_WEIGHTS) for path in source.glob(pattern)):
        shutil.copyfile(path, pack / role / path.name)
    for path in (pack / role).glob("*config.json"):
        write_json(path, shareable(read_json(path)))
    return INSIDE + role


def _card(tag: str, description: Description, conf: Record, results: Results, with_voice: bool) -> str:
    metadata = {"library_name": "espnet-cot", "pipeline_tag": "audio-to-audio", "tags": ["spoken-dialogue"]}
    base = next(filter(None, map(conf.get("model", {}).get, ("init", "opuslm", "backbone"))), None)
    if base and shareable(base) == base and "/" in base:
        metadata["base_model"] = base
    scores = paragraphs(LEGEND) + markdown(every_metric(each) for each in results.sets)
    return CARD.format(
        metadata=as_yaml(metadata),
        tag=escaped(tag),
        targets=escaped(", then ".join(description.chain.targets)),
        voice="" if with_voice or "voice" not in description.chain.inputs else " --voice prompt.wav",
        but=" but the default voice prompt" if with_voice else "",
        results=scores.rstrip() + "\n" if results.scored else "It has not been scored.\n",
    )
