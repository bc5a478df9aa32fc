"""A pack's `recipe.json`: all that `init --from` needs to run its experiment again, and nothing private."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from espnet_cot.config.loading import Layer, build
from espnet_cot.config.section import Section
from espnet_cot.console.errors import UserError
from espnet_cot.corpora.problems import REPORT
from espnet_cot.files.pretrained import revision_in_use
from espnet_cot.files.privacy import CALL_NAMES, PLACEHOLDER, shareable
from espnet_cot.files.records import Record, read_json, read_versioned, write_json
from espnet_cot.files.revisions import repository_of
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.results.provenance import CORPUS_GROUPS, versions
from espnet_cot.recipes.common.systems import NAME

log = logging.getLogger(__name__)

FILE = "recipe.json"
FORMAT = 1
INFERENCE_GROUPS = ("decode", "test", "select", "vocoder", "cascade", "score", "systems", "groups")
# Each recipe's owner decides these: what runs others' code, what is sent away, and what is shown to whom.
NOT_TAKEN = re.compile(r"(.*\.)?(allow_commands|utmos|log_to|metrics|extends)|report|pack")
COPIED_IN = {  # by setting, the folder of a pack that holds a model that was local
    "units.model": "codec",
    "units.ssl.model": "ssl",
    "model.base.recogniser": "recogniser",
    "select.model": "selector",
    "vocoder.model": "vocoder",
}
REPOSITORY = re.compile(r"[\w.-]{1,96}/[\w.-]{1,96}(/.*)?")

Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]


class PackedRecipe(Section):
    template: Literal["cot1", "joint1"]
    system: Name
    test_sets: list[Name]
    settings: dict[str, Any]
    chains: dict[Name, Chain] = {}
    versions: list[str]

    @classmethod
    def of(cls, recipe: BaseRecipe, tag: str) -> Self:
        system, settings = recipe.trained[tag], recipe.settings.model_dump()
        entries = settings["systems"]
        needed = {system.name, entries.get(system.name, {}).get("aligner")}
        settings["systems"] = {name: entry for name, entry in entries.items() if name in needed}
        for name, corpus in {"": settings["corpus"], **settings["extra_corpora"]}.items():
            if corpus["source"] and not corpus["source"].startswith("$"):
                corpus["source"] = f"$CORPUS{name and '_'}{name.upper()}"
        models = (text for _, text in _values(settings) if isinstance(text, str) and REPOSITORY.fullmatch(text))
        settings["revisions"] |= {repository_of(name): commit for name in models if (commit := revision_in_use(name))}
        settings = shareable(settings)
        settings["split"] |= _split_by_place(recipe)
        chains = {name: recipe.chains[name] for name in recipe.chains_of(tag)}
        described = {"system": system.name, "test_sets": recipe.test_sets, "settings": settings, "chains": chains}
        return cls.model_validate({"template": recipe.flags.template, **described, "versions": versions()})

    def write(self, pack: Path) -> None:
        write_json(pack / FILE, {"format": FORMAT, **self.model_dump()})

    @classmethod
    def read(cls, pack: Path) -> Self:
        if not (pack / FILE).is_file():
            raise UserError(f"{pack}: has no {FILE}; name a pack, which stage 13 writes, of release 0.3.0 or later")
        return build(cls, [Layer(str(pack / FILE), read_versioned(pack / FILE, FORMAT))])

    @property
    def variables(self) -> list[str]:
        """That name the corpora's folders."""
        sources = " ".join(str(value) for key, value in _values(self.settings) if key.endswith(".source"))
        return list(dict.fromkeys(re.findall(r"\$\{?([A-Z_][A-Z0-9_]*)", sources)))

    def conf_files(self, pack: Path) -> dict[str, Record]:
        """By the flag that names each."""
        settings = _taken(self.settings, pack.absolute())
        for key, value in _values(settings):
            if PLACEHOLDER in str(value) or (key.endswith(CALL_NAMES) and " calls" in str(value)):
                log.warning("Warning: %s was private to the pack's maker; fill it in", key)
        if others := sorted({*self.versions} - {*versions()}):
            log.warning("Warning: figures may differ, for the pack was made with %s", ", ".join(others))
        conf: dict[str, Record] = {"corpus_config": {}, "train_config": {}, "inference_config": {}}
        for group, values in settings.items():
            kind = "corpus" if group in CORPUS_GROUPS else "inference" if group in INFERENCE_GROUPS else "train"
            conf[f"{kind}_config"][group] = values
        return conf


def _split_by_place(recipe: BaseRecipe) -> Record:
    """Calls that conf names, or that a set has borrowed, by their places in order of name. Names may be people's."""
    if not (path := recipe.path(artifacts.DATA_REPORT) / REPORT).is_file():
        return {}
    report, split = read_json(path), recipe.settings.model_dump()["split"]
    sets = [report["conversations"][name] for name in sorted(report["conversations"])]
    fixed = [name for name in ("dev", "test") if split[f"{name}_calls"] or name in report["lent"].values()]
    return {f"{name}_calls": [f"#{place}" for place, held in enumerate(sets, 1) if held == name] for name in fixed}


def _taken(settings: Record, pack: Path, prefix: str = "") -> Record:
    taken: Record = {}
    for name, value in settings.items():
        if NOT_TAKEN.fullmatch(key := prefix + name):
            if value and key not in ("report", "pack") and value != "tensorboard":
                log.warning("Warning: %s=%s is left out; set it yourself if you trust it", key, value)
        elif value == PLACEHOLDER and key in COPIED_IN and (pack / COPIED_IN[key]).is_dir():
            taken[name] = str(pack / COPIED_IN[key])
        else:
            taken[name] = _taken(value, pack, f"{key}.") if isinstance(value, dict) else value
    return taken


def _values(settings: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        yield from _values(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
