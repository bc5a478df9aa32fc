"""All of a dialogue recipe's settings. Each group is defined beside the code that it configures."""

from typing import Literal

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
