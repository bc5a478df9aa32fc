"""Settings for building turns and splitting a corpus."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from espnet_cot.config.section import Section


class TurnSettings(Section):
    """The defaults are the paper's rules."""

    min_words: NonNegativeInt = 5  # shorter utterances are backchannels
    drop_overlapped: bool = True  # utterances spoken wholly within one of the other side's
    max_seconds: PositiveFloat = 30.0
    max_gap: PositiveFloat | None = None  # a longer silence ends a turn, and parts it from the next
    reply_roles: list[str] | None = None  # null lets every side reply, but for the next setting
    agent_roles: list[str] = []  # in a conversation that has one of these, it alone replies
    restore_with: str | None = None  # an instruction-tuned LM that adds case and punctuation


class SplitSettings(Section):
    dev_share: Annotated[float, Field(ge=0, lt=0.5)] = 0.05
    test_share: Annotated[float, Field(ge=0, lt=0.5)] = 0.05
    dev_calls: list[str] = []  # naming a set's conversations replaces its share; `#3` is the third by name
    test_calls: list[str] = []
    max_train_exchanges: PositiveInt | None = None
