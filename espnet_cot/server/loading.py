"""The engine for a model of either family."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from espnet_cot.api.dialogue import DialogueModel
from espnet_cot.api.joint import JointModel
from espnet_cot.console.errors import UserError
from espnet_cot.server.dialogue_engine import DialogueEngine
from espnet_cot.server.engine import Engine, JointEngine


def engine_for(model: DialogueModel | JointModel, voices: Sequence[Path], given: Mapping[str, str]) -> Engine[Any]:
    model.name = public_name(model.name)  # in its messages too
    if isinstance(model, DialogueModel):
        return DialogueEngine(model, voices, given)
    if given:
        raise UserError(f"{model.name}: is a joint STT and TTS model, which has no chain to give a text to")
    return JointEngine(model, voices)


def public_name(name: str) -> str:
    """Where a folder lies is no client's business: `exp/cot/model` is `cot`."""
    if not (folder := Path(name).expanduser().resolve()).is_dir():
        return name
    return folder.parent.name if folder.name in ("model", "pack") else folder.name
