"""Which corpus to read, and how."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from espnet_cot.config.section import Section

Kind = Literal["mini", "calls"]


class MiniSettings(Section):
    train_exchanges: PositiveInt = 800
    dev_exchanges: PositiveInt = 80
    test_exchanges: PositiveInt = 100


class CorpusSettings(Section):
    kind: Kind = "calls"
    source: str | None = None  # a folder; $NAME takes a variable of db.sh
    pause: PositiveFloat = 0.5  # timed words with a longer silence between them start a new utterance
    max_dropped_share: Annotated[float, Field(ge=0, le=1)] = 0.05  # of faulty rows, past which the stage fails
    mini: MiniSettings = MiniSettings()
