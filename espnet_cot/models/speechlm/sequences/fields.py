"""The named parts of an exchange: what each is, where its truth comes from, and how it is decoded."""

from collections.abc import Mapping
from typing import Literal

from espnet_cot.config.section import Section, stored_if_any
from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import Exchange, Utterance

Modality = Literal["text", "speech", "voice"]

USER_SPEECH, TRANSCRIPT, DRAFT = "user_speech", "transcript", "draft"
REPLY, VOICE, REPLY_SPEECH = "reply", "voice", "reply_speech"


class TextField(Section):
    """As a chain may declare one."""

    side: Literal["turn", "reply"] = "turn"
    column: str | None = None  # one of `corpus.texts`; null is the field's own name
    decode: Literal["transcript", "reply"] = "reply"  # the section of the decoding settings that it takes
    values: list[str] = stored_if_any([])  # of a label, which is one of these


class Field(TextField):
    """With no column, it is the side's own words or speech."""

    modality: Modality = "text"

    def turn_in(self, exchange: Exchange) -> Utterance:
        return exchange.turn if self.side == "turn" else exchange.reply

    def text_in(self, exchange: Exchange) -> str:
        turn = self.turn_in(exchange)
        if not isinstance(text := turn.custom.get(self.column) if self.column else turn.text, str):
            raise UserError(
                f"the chain names the field {self.column}, which turn {turn.id} lacks; fields are user_speech, "
                "transcript, reply, voice, reply_speech, and any text in a supervision's `custom`"
            )
        if not self.values:
            return text
        if label := next((value for value in self.values if value.casefold() == text.strip().casefold()), None):
            return label
        raise UserError(f"turn {turn.id}: its {self.column} is {text!r}, and the chain has {', '.join(self.values)}")


STANDARD = {
    USER_SPEECH: Field(modality="speech"),
    TRANSCRIPT: Field(decode="transcript"),
    DRAFT: Field(column=DRAFT),  # for the base model, its recogniser's transcript stands in for the column
    REPLY: Field(side="reply"),
    VOICE: Field(side="reply", modality="voice"),  # from another turn by that side's speaker
    REPLY_SPEECH: Field(side="reply", modality="speech"),
}


def field_named(name: str, declared: Mapping[str, TextField]) -> Field:
    """One that is neither standard nor declared is the turn's column of that name."""
    if name in STANDARD:
        return STANDARD[name]
    field = declared.get(name, TextField())
    return Field(side=field.side, column=field.column or name, decode=field.decode, values=field.values)


def modality_of(name: str) -> Modality:
    return STANDARD[name].modality if name in STANDARD else "text"
