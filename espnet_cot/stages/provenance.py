"""How results were made, read from the stamps and not from conf as it now stands, and fit to share."""

import io
import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from ruamel.yaml import YAML

from espnet_cot.files.paths import without_paths
from espnet_cot.files.stamps import read_stamp
from espnet_cot.reporting.results import Results
from espnet_cot.stages import products
from espnet_cot.stages.recipe import COMMANDS, Recipe

LIBRARIES = ("espnet-cot", "torch", "transformers", "openai-whisper", "jiwer", "rouge-score", "nltk", "speechmos")


def method(recipe: Recipe, results: Results) -> dict[str, str]:
    """Sections of plain text, by title."""
    commands = recipe.root / COMMANDS
    made = {
        f"{each.about.tag} on {each.set_name}": settings_of(recipe, each.about.tag, each.set_name)
        for each in results.scored
    }
    first = next(iter(made))
    judges = {
        each.set_name: recipe.stamp(products.scores(each.about.tag, each.set_name)).settings["score"]
        for each in results.scored
    }
    return {
        "Commands": commands.read_text(encoding="utf-8") if commands.is_file() else "",
        "Versions": "\n".join([f"python {platform.python_version()}", *filter(None, map(_version, LIBRARIES))]),
        "Judges": as_yaml({**judges, "resamples": results.resamples}),
        f"Settings of {first}": as_yaml(made[first]),
        "Where the others differ": as_yaml(
            {name: _changes(own, made[first]) for name, own in made.items() if name != first}
        ),
    }


def settings_of(recipe: Recipe, tag: str, set_name: str | None) -> dict[str, Any]:
    """The conf groups that went into a system's speech or, with no set, into its model."""
    found: dict[str, Any] = {}
    pending = [products.speech(tag, set_name).name if set_name else products.model(tag).name]
    while pending:
        name = pending.pop()
        if stamp := read_stamp(recipe.root / name):
            pending += [source[0] for source in stamp.inputs]
            for group, values in stamp.settings.items() if isinstance(stamp.settings, dict) else ():
                if group == "phase":
                    group = "pretrain" if name == products.PRETRAINED.name else "train"
                if group in (*type(recipe.settings).model_fields, "chain") and not name.startswith("dump/index"):
                    if group == "corpus" and name != products.corpus("").name:
                        found.setdefault("extra_corpora", {})[name.removeprefix("data/corpus_")] = values
                    else:
                        found.setdefault(group, values)
    for key in ("dev_calls", "test_calls"):  # a call's name may be a person's
        if calls := found.get("split", {}).get(key):
            found["split"][key] = [f"{len(calls)} calls, not named here"]
    order = [*type(recipe.settings).model_fields, "chain"]
    return {group: found[group] for group in order if group in found}


def as_yaml(values: dict[str, Any]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.width, yaml.sort_base_mapping_type_on_output = 116, False  # type: ignore[assignment]
    yaml.dump(without_paths(values), text := io.StringIO())
    return text.getvalue()


def _changes(own: Any, base: Any) -> Any:
    if not (isinstance(own, dict) and isinstance(base, dict)):
        return own
    return {
        key: value if key == "mix" else _changes(value, base.get(key))
        for key, value in own.items()
        if value != base.get(key)
    }


def _version(library: str) -> str | None:
    try:
        return f"{library} {version(library)}"
    except PackageNotFoundError:
        return None
