"""From the names that --systems gives to each system's folder and settings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from espnet_cot.config.loading import Layer, build
from espnet_cot.console.errors import UserError
from espnet_cot.recipes.common.settings import Entry, SharedSettings
from espnet_cot.reporting.names import CODEC, MAIN_GROUP

NAME = re.compile(r"\w[\w.+-]*")
RESERVED = ("log", "pretrain", "report")  # folders of exp/

AnySettings = TypeVar("AnySettings", bound=SharedSettings)
AnyEntry = TypeVar("AnyEntry", bound=Entry)


@dataclass(frozen=True)
class BaseSystem(Generic[AnySettings, AnyEntry]):
    name: str
    tag: str  # its folder under exp/
    entry: AnyEntry
    settings: AnySettings  # the recipe's, with its own changes
    base: Self | None = None  # the system that it is `like`
    against: str | None = None  # the tag of the system that it is an ablation of

    @property
    def owner(self) -> Self:
        """The system whose model it decodes with."""
        return self.base.owner if self.base else self


AnySystem = TypeVar("AnySystem", bound=BaseSystem[Any, Any])


@dataclass(frozen=True)
class SystemResolver(Generic[AnySystem]):
    kind: type[AnySystem]
    plain_entry: Entry  # of a name that conf does not have
    layers: list[Layer]
    settings: SharedSettings
    names: Sequence[str]  # of systems or groups
    tag: str | None
    tagged: str | None = None  # the system that already has the folder `tag`, where its ablations will look for it
    floor: str = CODEC  # the system that every run scores, asked for or not

    def __post_init__(self) -> None:
        reserved = (self.floor, *RESERVED)
        for name in (*self.settings.systems, *self.chosen, *([] if self.tag is None else [self.tag])):
            if not NAME.fullmatch(name) or name in reserved:
                place = "--tag" if name == self.tag else "the system"
                raise UserError(f"{place} {name}: use letters, digits and _.+- only, and none of {', '.join(reserved)}")

    @property
    def chosen(self) -> list[str]:
        entries = self.settings.systems.items()
        members = [[member for member, entry in entries if entry.group == name] or [name] for name in self.names]
        return [name for name in dict.fromkeys(name for group in members for name in group) if name != self.floor]

    def system(self, name: str) -> AnySystem:
        return self.kind(name, name, self.plain_entry, self.settings) if name == self.floor else self._resolve(name)[0]

    def tag_of(self, name: str) -> str:
        entry, chosen = self.settings.systems.get(name, self.plain_entry), self.chosen
        is_alone = chosen == [name] and not (entry.like or entry.against)
        if self.tag is None:
            return name
        return self.tag if is_alone or (name == self.tagged and name not in chosen) else f"{self.tag}_{name}"

    def _resolve(self, name: str, heirs: tuple[str, ...] = ()) -> tuple[AnySystem, list[Layer]]:
        entry, changes = self.settings.systems.get(name, self.plain_entry), self.settings.changes_of(name)
        if name in heirs:
            raise UserError(f"systems.{name}.like leads back to {name}")
        base, inherited = self._resolve(entry.like, (*heirs, name)) if entry.like else (None, self.layers)
        against = entry.against or (entry.like if entry.group != MAIN_GROUP else None)
        layers = [*inherited, *changes]
        settings = build(type(self.settings), layers) if changes else base.settings if base else self.settings
        return self.kind(name, self.tag_of(name), entry, settings, base, against and self.tag_of(against)), layers
