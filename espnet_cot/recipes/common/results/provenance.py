"""How results were made, read from the stamps and not from conf as it now stands, and fit to share."""

import io
import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from ruamel.yaml import YAML

from espnet_cot.data.marks import MARKS, Marks
from espnet_cot.files.point_names import plain_name
from espnet_cot.files.privacy import shareable
from espnet_cot.pipeline.stamps import stored_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import COMMANDS, BaseRecipe
from espnet_cot.reporting.results import Results

CORPUS_GROUPS = ("corpus", "extra_corpora", "turns", "utterances", "split")
LIBRARIES = ("espnet-cot", "torch", "transformers", "openai-whisper", "jiwer", "rouge-score", "nltk", "speechmos")


def method(recipe: BaseRecipe, results: Results) -> dict[str, str]:
    """Sections of plain text, by title."""
    commands = recipe.root / COMMANDS
    made = {
        f"{each.about.tag} on {each.set_name}": settings_of(recipe, each.about.tag, each.set_name)
        for each in results.scored
    }
    first = next(iter(made))
    judges = {
        each.set_name: recipe.stamp(artifacts.scores(each.about.tag, each.set_name)).settings["score"]
        for each in results.scored
    }
    return {
        "Commands": commands.read_text(encoding="utf-8") if commands.is_file() else "",
        "Versions": "\n".join(versions()),
        "Speakers": "\n".join(_speakers(recipe, name) for name in judges),
        "Judges": as_yaml({**judges, "resamples": results.resamples}),
        f"Settings of {first}": as_yaml(made[first]),
        "Where the others differ": as_yaml(
            {name: _changes(conf, made[first]) for name, conf in made.items() if name != first}
        ),
    }


def settings_of(recipe: BaseRecipe, tag: str, set_name: str | None) -> dict[str, Any]:
    """The conf groups that went into a system's speech or, with no set, into its model; and its `chains`."""
    groups = [*type(recipe.settings).model_fields, "chains"]
    found: dict[str, Any] = {}
    artifact = artifacts.speech(tag, set_name) if set_name else artifacts.model(tag)
    for folder, made_from in recipe.lineage(recipe.name_of(artifact)).items():
        name = plain_name(folder)
        if not isinstance(made_from, dict):
            continue
        if name.startswith("data/corpus_"):
            found.setdefault("extra_corpora", {})[name.removeprefix("data/corpus_")] = made_from.get("corpus", {})
        elif not name.startswith("dump/index") or "utterances" in made_from:
            phase = "pretrain" if name == artifacts.PRETRAINED.name else "train"
            found = {phase if key == "phase" else key: values for key, values in made_from.items()} | found
    for name, corpus in {"": found.get("corpus", {}), **found.get("extra_corpora", {})}.items():
        later = {"weight": found.get("corpus_weights", {}).get(name), "set": found.get("sets", {}).get(name)}
        later["single_turns"] = name in found.get("single_turns", ())
        corpus |= {key: value for key, value in later.items() if value}
    if "chains" in found:
        found["chains"] = [*found["chains"]]
    return {group: found[group] for group in groups if group in found}


def making_but_for_seeds(recipe: BaseRecipe, name: str) -> object:
    """The settings, code and data behind a folder of `exp/`. Seeds of one system agree on these."""
    if not (stamp := stored_stamp(recipe.root / name)):
        return None
    inputs = [
        making_but_for_seeds(recipe, each.name) if each.name.startswith("exp/") else each.digest
        for each in stamp.inputs
    ]
    return _less_seeds(stamp.settings), stamp.code, inputs


def _less_seeds(conf: Any) -> Any:
    return {key: _less_seeds(value) for key, value in conf.items() if key != "seed"} if isinstance(conf, dict) else conf


def _speakers(recipe: BaseRecipe, set_name: str) -> str:
    tested, train = (Marks.read(recipe.path(artifacts.data(name)) / MARKS) for name in (set_name, "train"))
    if not len(tested.speakers) or not len(train.speakers):
        return f"{set_name}: not counted"
    return f"{set_name}: {tested.shared_speakers(train)} of its {len(tested.speakers)} speakers are also in train"


def versions() -> list[str]:
    return [f"python {platform.python_version()}", *filter(None, map(_version, LIBRARIES))]


def as_yaml(values: dict[str, Any]) -> str:
    return yaml_text(shareable(values))


def yaml_text(values: dict[str, Any]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.width, yaml.sort_base_mapping_type_on_output = 116, False  # type: ignore[assignment]
    yaml.dump(values, text := io.StringIO())
    return text.getvalue()


def _changes(conf: Any, base: Any) -> Any:
    """What it lacks is null."""
    if not (isinstance(conf, dict) and isinstance(base, dict)):
        return conf
    changed = (key for key in base | conf if conf.get(key) != base.get(key))
    return {key: conf.get(key) if key == "mix" else _changes(conf.get(key), base.get(key)) for key in changed}


def _version(library: str) -> str | None:
    try:
        return f"{library} {version(library)}"
    except PackageNotFoundError:
        return None
