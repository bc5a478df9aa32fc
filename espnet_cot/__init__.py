"""Chain-of-thought spoken dialogue. `load` is the Python API; see docs/inference.md."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_cot.errors import UserError

if TYPE_CHECKING:
    from espnet_cot.api import DialogueModel

__all__ = ["UserError", "load"]


def load(model: str | Path, *, ngpu: int = 0, settings: Iterable[str] = ()) -> "DialogueModel":
    """Load a model folder or a Hugging Face name. `settings` are `key=value`, as in `decode.samples=1`."""
    from espnet_cot.api import DialogueModel  # torch loads here, and not on `import espnet_cot`

    return DialogueModel(model, ngpu, settings)
