"""All of a joint recipe's settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from espnet_cot.config.loading import Layer
from espnet_cot.config.section import Section
from espnet_cot.models.joint.settings import (
    DecodeSettings,
    MelSettings,
    NetworkSettings,
    Proportion,
    TrainSettings,
    VocoderSettings,
)
from espnet_cot.recipes.common.settings import Entry, SharedSettings
from espnet_cot.scoring.settings import JointScoreSettings


class SplitSettings(Section):
    """A set that the corpus brings takes the place of its share."""

    by: Literal["speaker", "recording"] = "speaker"  # what stays together, in `pairing` too
    dev_share: Annotated[float, Field(ge=0, lt=0.5)] = 0.05
    test_share: Annotated[float, Field(ge=0, lt=0.5)] = 0.05


class UtteranceSettings(Section):
    text: str | None = None  # one of corpus.texts, to take the place of the transcript
    max_seconds: PositiveFloat = 20.0  # longer ones are not trained on


class PairingSettings(Section):
    """Shares of the training set that give only their speech, or only their text."""

    speech_alone: Proportion = 0.0
    text_alone: Proportion = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.speech_alone + self.text_alone >= 1:
            raise ValueError("the two shares must leave some of the data paired")
        return self


class TestSettings(Section):
    voice: Literal["speaker", "default"] = "speaker"  # another utterance of the same speaker, or the model's own prompt


class Changes(Section):
    """To these groups of settings."""

    pairing: dict[str, Any] = {}
    model: dict[str, Any] = {}
    train: dict[str, Any] = {}
    decode: dict[str, Any] = {}
    test: dict[str, Any] = {}


class SystemSettings(Entry, Changes):
    rivals: list[str] = []  # further systems that it is tested against
    aligner: str | None = None  # a system that transcribes, for one that does not

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.like and (self.pairing or self.model or self.train or self.aligner):
            raise ValueError(
                "a system that is `like` another takes its model, and can change `decode` and `test` alone"
            )
        return self


class Settings(SharedSettings):
    plain_speech: list[str] = []  # audio files with no transcripts, or folders of them
    utterances: UtteranceSettings = UtteranceSettings()
    split: SplitSettings = SplitSettings()
    pairing: PairingSettings = PairingSettings()
    mel: MelSettings = MelSettings()
    model: NetworkSettings = NetworkSettings()
    train: TrainSettings = TrainSettings()
    decode: DecodeSettings = DecodeSettings()
    vocoder: VocoderSettings = VocoderSettings()
    test: TestSettings = TestSettings()
    score: JointScoreSettings = JointScoreSettings()
    systems: dict[str, SystemSettings] = {}
    groups: dict[str, Changes] = {}  # for each system of a group, before its own

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.utterances.text and not any(self.utterances.text in each.texts for each in self.corpora.values()):
            raise ValueError(f"utterances.text is {self.utterances.text}, so corpus.texts must list it")
        return self

    def changes_of(self, name: str) -> list[Layer]:
        entry = self.systems.get(name)
        if entry is None or entry.like or entry.group not in self.groups:
            return super().changes_of(name)
        return [Layer(f"groups.{entry.group}", self.groups[entry.group].model_dump()), *super().changes_of(name)]
