"""From the names that --systems gives to what each system trains, decodes with, and is set to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from espnet_cot.config.loading import Layer, build
from espnet_cot.errors import UserError
from espnet_cot.reporting.names import CODEC, MAIN_GROUP
from espnet_cot.stages.settings import Settings, SystemSettings

NAME = re.compile(r"\w[\w.+-]*")
RESERVED = (CODEC, "log", "pretrain", "report")  # folders of exp/
OWN_GROUPS = ("train", "decode", "test", "select", "cascade")


@dataclass(frozen=True)
class System:
    name: str
    tag: str  # its folder under exp/
    entry: SystemSettings
    settings: Settings  # the recipe's, with its own changes
    base: "System | None" = None  # the system that it is `like`
    against: str | None = None  # the tag of the system that it is an ablation of

    @property
    def owner(self) -> "System":
        """The system whose model it decodes with."""
        return self.base.owner if self.base else self

    @property
    def source(self) -> Literal["speechlm", "cascade", "outside", "codec"]:
        entry = self.owner.entry
        if self.name == CODEC:
            return "codec"
        return "cascade" if entry.zero_shot else "outside" if entry.wavs or entry.texts else "speechlm"

    @property
    def chain(self) -> str:
        return self.entry.chain or (self.base.chain if self.base else self.name)

    @property
    def train_mix(self) -> dict[str, float]:
        return {self.chain: 1.0} | {name: weight for name, weight in self.settings.train.mix.items() if weight}


def chosen_systems(
    names: Sequence[str], tag: str | None, tagged: str | None, layers: list[Layer], settings: Settings
) -> list[System]:
    """A name is a system of conf, a group of them, or a chain. The codec comes last, asked for or not.

    `tagged` is the chain of the model that already has the folder `tag`, where its ablations will look for it.
    """
    entries = settings.systems
    members = [[own for own, entry in entries.items() if entry.group == name] or [name] for name in names]
    chosen = [name for name in dict.fromkeys(name for group in members for name in group) if name != CODEC]
    for name in (*entries, *chosen, *([] if tag is None else [tag])):
        if not NAME.fullmatch(name) or name in RESERVED:
            place = "--tag" if name == tag else "the system"
            raise UserError(f"{place} {name}: use letters, digits and _.+- only, and none of {', '.join(RESERVED)}")

    def tag_of(name: str) -> str:
        entry = entries.get(name, SystemSettings())
        is_alone = chosen == [name] and not (entry.like or entry.against)
        return name if tag is None else tag if is_alone or (name == tagged and name not in chosen) else f"{tag}_{name}"

    def resolve(name: str, heirs: tuple[str, ...] = ()) -> tuple[System, list[Layer]]:
        entry = entries.get(name, SystemSettings())
        if name in heirs:
            raise UserError(f"systems.{name}.like leads back to {name}")
        base, inherited = resolve(entry.like, (*heirs, name)) if entry.like else (None, layers)
        changes = {group: values for group in OWN_GROUPS if (values := getattr(entry, group))}
        own = [*inherited, Layer(f"systems.{name}", changes)]
        against = entry.against or (entry.like if entry.group != MAIN_GROUP else None)
        own_settings = build(Settings, own) if changes else base.settings if base else settings
        return System(name, tag_of(name), entry, own_settings, base, against and tag_of(against)), own

    return [*(resolve(name)[0] for name in chosen), System(CODEC, CODEC, SystemSettings(), settings)]
