"""The settings that recipes of both templates have."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from espnet_cot.config.loading import Layer
from espnet_cot.config.section import Section
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.reporting.names import MAIN_GROUP
from espnet_cot.scoring.settings import JudgeSettings


class Entry(Section):
    """A system, as conf has it."""

    group: str = MAIN_GROUP  # --systems takes a group's name too
    against: str | None = None  # the system that it is tested against; in an ablation, the one that it is like
    like: str | None = None  # a system whose model and settings it takes


class ReportSettings(Section):
    exchanges: NonNegativeInt = 100  # on the page for listening, with their texts and audio
    share_corpus: bool = False  # index.html has them too: for a corpus that anyone may have


class PackSettings(Section):
    voice: bool = False  # the default prompt is a person's voice


class SharedSettings(Section):
    corpus: CorpusSettings = CorpusSettings()
    extra_corpora: dict[Annotated[str, Field(pattern=r"^\w+$")], CorpusSettings] = {}  # ids get the name as a prefix
    plain_text: list[str] = []  # files, or folders of them, whose lines are learnt too
    score: JudgeSettings = JudgeSettings()
    systems: dict[str, Any] = {}  # of entries
    report: ReportSettings = ReportSettings()
    pack: PackSettings = PackSettings()
    revisions: dict[str, str] = {}  # by repository on the Hugging Face Hub, the commit to take

    @property
    def corpora(self) -> dict[str, CorpusSettings]:
        return {"": self.corpus, **self.extra_corpora}

    def sets_with(self, *, drawn_test: bool) -> list[str]:
        whole = [corpus.whole_set for corpus in self.corpora.values() if corpus.whole_set]
        return list(dict.fromkeys(["train", "dev", *["test"] * drawn_test, *whole]))

    def changes_of(self, name: str) -> list[Layer]:
        """A system's own changes to these settings, which are its entry's mappings."""
        entry = self.systems.get(name, ())
        changes = {group: values for group, values in entry if isinstance(values, dict) and values}
        return [Layer(f"systems.{name}", changes)] if changes else []
