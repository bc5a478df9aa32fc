"""Chain-of-thought spoken dialogue. `load` is the Python API; see docs/inference.md."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.console.errors import UserError

if TYPE_CHECKING:
    from espnet_cot.api.dialogue import DialogueModel
    from espnet_cot.api.joint import JointModel

__all__ = ["UserError", "load"]

# ONNX Runtime, which runs the voice detector, would report its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def load(model: str | Path, *, ngpu: int = 0, settings: Iterable[str] = ()) -> "DialogueModel | JointModel":
    """Load `base`, a model folder or a Hugging Face name. `settings` are such as `decode.samples=1`."""
    from espnet_cot.models.folder import is_joint, locate_model
    from espnet_cot.models.speechlm.base_conf import names_base

    # torch loads here, and not on `import espnet_cot`.
    if (folder := None if names_base(model) else locate_model(model)) and is_joint(folder):
        from espnet_cot.api.joint import JointModel

        return JointModel(model, folder, ngpu, settings)
    from espnet_cot.api.dialogue import DialogueModel

    return DialogueModel(model, folder, ngpu, settings)
