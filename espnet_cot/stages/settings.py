"""All of a dialogue recipe's settings. Each group is defined beside the code that it configures."""

from typing import Annotated, Literal

from pydantic import Field

from espnet_cot.config.section import Section
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.settings import SplitSettings, TurnSettings
from espnet_cot.scoring.settings import ScoreSettings, SelectSettings
from espnet_cot.speechlm.settings import DecodeSettings, ModelSettings, PhaseSettings
from espnet_cot.units.settings import UnitSettings


class TestSettings(Section):
    voice: Literal["speaker", "default"] = "speaker"  # another turn of the replying speaker, or the model's own prompt


class PackSettings(Section):
    voice: bool = False  # the default prompt is a person's voice


class Settings(Section):
    corpus: CorpusSettings = CorpusSettings()
    extra_corpora: dict[Annotated[str, Field(pattern=r"^\w+$")], CorpusSettings] = {}  # ids get the name as a prefix
    turns: TurnSettings = TurnSettings()
    split: SplitSettings = SplitSettings()
    units: UnitSettings = UnitSettings()
    model: ModelSettings = ModelSettings()
    pretrain: PhaseSettings = PhaseSettings(mix={"asr": 1.0, "tts": 1.0, "text": 1.0})
    train: PhaseSettings = PhaseSettings()
    decode: DecodeSettings = DecodeSettings()
    test: TestSettings = TestSettings()
    select: SelectSettings = SelectSettings()
    score: ScoreSettings = ScoreSettings()
    pack: PackSettings = PackSettings()

    @property
    def corpora(self) -> dict[str, CorpusSettings]:
        return {"": self.corpus, **self.extra_corpora}

    @property
    def sets(self) -> list[str]:
        drawn_test = ["test"] if self.split.test_share or self.split.test_calls else []
        whole = [corpus.whole_set for corpus in self.corpora.values() if corpus.whole_set]
        return list(dict.fromkeys(["train", "dev", *drawn_test, *whole]))
