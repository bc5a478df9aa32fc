"""A chain is data: links in order, each with a task marker, the fields it is given and the field it must produce."""

from functools import cached_property
from typing import Any, Literal, Self

import pydantic

from espnet_cot.config.section import Section, stored_if_any
from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.sequences.fields import (
    DRAFT,
    REPLY,
    STANDARD,
    TRANSCRIPT,
    USER_SPEECH,
    VOICE,
    Field,
    TextField,
    field_named,
    modality_of,
)
from espnet_cot.models.speechlm.sequences.history import MARKERS, HistorySettings


class Link(Section):
    task: str = pydantic.Field(pattern=r"^\w+$")
    given: list[str] = []
    target: str

    @property
    def composes(self) -> bool:
        return modality_of(self.target) == "text" and self.target != TRANSCRIPT

    @property
    def spoken_field(self) -> str | None:
        """The text that this link speaks, if its target is speech and it is given one."""
        texts = [field for field in self.given if modality_of(field) == "text"]
        return texts[-1] if texts and modality_of(self.target) == "speech" else None


class Chain(Section):
    # With `turns`, every turn of either side is an example, and stands as both the user's turn and the reply.
    # With `texts`, so does every line of plain text.
    examples: Literal["exchanges", "turns", "texts"] = "exchanges"
    links: list[Link] = pydantic.Field(min_length=1)
    fields: dict[str, TextField] = stored_if_any({})  # beyond the standard ones
    cascade: bool = False  # each link is a sequence of its own, and sees only what it is given
    history: HistorySettings | None = None  # earlier turns, as text before the first link

    @pydantic.model_validator(mode="after")
    def _check_order(self) -> Self:
        seen: set[str] = set()
        for link in self.links:
            seen.update(link.given)
            if link.target in seen:
                raise ValueError(f"link {link.task} must produce {link.target}, which is already in the sequence")
            if link.target == VOICE or (modality_of(link.target) == "speech" and link is not self.links[-1]):
                raise ValueError(f"link {link.task}: a target is text or, in the last link only, speech")
            seen.add(link.target)
        if self.examples == "texts" and not seen <= {TRANSCRIPT, REPLY}:
            raise ValueError("a line of plain text has only the fields transcript and reply")
        for name in self.fields:
            if name in STANDARD or name not in seen:
                raise ValueError(f"fields.{name}: {'is a standard field' if name in STANDARD else 'no link uses it'}")
        if self.history and self.examples != "exchanges":
            raise ValueError("only exchanges have a history")
        return self

    def for_base(self) -> "Chain":
        """As the base model runs it: a link that transcribes the user's speech is given the draft too."""
        links = []
        for link in self.links:
            is_heard = link.target == TRANSCRIPT and USER_SPEECH in link.given
            if modality_of(link.target) == "speech" and link.spoken_field is None:
                raise UserError(
                    f"link {link.task}: the base model speaks a text, and this link is given none; "
                    "use --train_config conf/scratch.yaml in mini, or conf/backbone.yaml in calls"
                )
            if link.composes and {modality_of(field) for field in link.given} != {"text"}:
                raise UserError(
                    f"link {link.task}: the base model answers texts, and hears the speech of earlier links; "
                    "give this link the transcript, after a link that makes it"
                )
            links.append(
                link.model_copy(update={"given": [*link.given, DRAFT]})
                if is_heard and DRAFT not in link.given
                else link
            )
        return self.with_links(links)

    def with_links(self, links: list[Link], **changes: Any) -> "Chain":
        """It keeps the declarations of the fields that they use."""
        used = {name for link in links for name in (*link.given, link.target)}
        fields = {name: field for name, field in self.fields.items() if name in used}
        kept: dict[str, Any] = {"examples": self.examples, "cascade": self.cascade, "history": self.history}
        return Chain(links=links, fields=fields, **kept | changes)

    @property
    def sequences(self) -> list["Chain"]:
        return self._single_links if self.cascade else [self]

    @cached_property
    def _single_links(self) -> list["Chain"]:
        """In a cascade, only the links that write a text of their own have the history."""
        return [
            self.with_links([link], cascade=False, history=self.history if link.composes else None)
            for link in self.links
        ]

    @property
    def markers(self) -> list[str]:
        return [*(link.task for link in self.links), *(MARKERS if self.history else ())]

    @property
    def all_fields(self) -> dict[str, Field]:
        return {name: field_named(name, self.fields) for link in self.links for name in (*link.given, link.target)}

    @property
    def targets(self) -> list[str]:
        return [link.target for link in self.links]

    @property
    def inputs(self) -> dict[str, Field]:
        """The fields that no link produces."""
        return {name: field for name, field in self.all_fields.items() if name not in self.targets}
