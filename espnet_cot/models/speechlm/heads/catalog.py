"""The values of `model.head.kind`. Classes are named, not imported, so that conf can be checked without torch."""

from typing import NamedTuple


class Head(NamedTuple):
    model: str  # a subclass of SpeechLM
    delayed: bool  # stream n lags by n rows; otherwise a row is one frame


HEADS = {
    "depth": Head("models.speechlm.heads.vector:VectorLM", delayed=False),
    "delay": Head("models.speechlm.heads.vector:VectorLM", delayed=True),
    "table": Head("models.speechlm.heads.table:TableLM", delayed=True),
    "talker": Head("models.speechlm.network.chat_model:ChatLM", delayed=False),
}
