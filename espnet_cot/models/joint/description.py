"""`model.json` of a joint model."""

from typing import Literal

from espnet_cot.models.folder import BaseDescription
from espnet_cot.models.joint.settings import DecodeSettings, MelSettings, NetworkSettings, TaskName


class JointDescription(BaseDescription):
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
