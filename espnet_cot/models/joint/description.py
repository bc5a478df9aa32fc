"""`model.json` of a joint model. Reading it needs no torch."""

from pathlib import Path
from typing import Literal

from espnet_cot.config.loading import Layer, build
from espnet_cot.config.section import Section
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.models.folder import DESCRIPTION
from espnet_cot.models.joint.settings import DecodeSettings, MelSettings, NetworkSettings, TaskName

FORMAT = 1


class Description(Section):
    kind: Literal["joint"] = "joint"
    mel: MelSettings
    network: NetworkSettings
    characters: str
    unspoken: str = ""  # those of them that no paired utterance had
    tasks: list[TaskName]  # that it was trained on
    prompted: bool  # training had speakers with more than one utterance, and so voice prompts
    # Longer input is cut into pieces, for the network has met none.
    longest_frames: int  # of log-mel
    longest_text: int

    def passes(self, decode: DecodeSettings) -> dict[str, int]:
        """For `stt` and `tts`: none if it lacks the task, and one if it has not learnt to refine."""
        wanted = {
            ("stt", "st2t"): decode.stt_passes or len(decode.thresholds) + 1,
            ("tts", "st2s"): decode.tts_passes or len(decode.unmasked) + 1,
        }
        return {
            task: (task in self.tasks) * (n if refining in self.tasks else 1) for (task, refining), n in wanted.items()
        }

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, {"format": FORMAT, **self.model_dump()})

    @classmethod
    def read(cls, folder: Path) -> "Description":
        return build(cls, [Layer(str(folder / DESCRIPTION), read_versioned(folder / DESCRIPTION, FORMAT))])
