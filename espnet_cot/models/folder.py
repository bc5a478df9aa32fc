"""What the folders of every family of models have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from safetensors import SafetensorError

from espnet_cot.config.loading import Layer, build
from espnet_cot.config.section import Section
from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import fetch_file, fetch_folder
from espnet_cot.files.records import read_json, read_versioned, write_json

DESCRIPTION = "model.json"
WEIGHTS = "model.safetensors"
VOICE = "voice.safetensors"
FORMAT = 1


class BaseDescription(Section):
    """`model.json`: what a model folder says of itself. Reading it needs no torch."""

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, {"format": FORMAT, **self.model_dump()})

    @classmethod
    def read(cls, folder: Path) -> Self:
        return build(cls, [Layer(str(folder / DESCRIPTION), read_versioned(folder / DESCRIPTION, FORMAT))])


def locate_description(name: str | Path) -> Path:
    """Of a model folder, or of a Hugging Face name."""
    folder = Path(name).expanduser()
    if not folder.exists() and not folder.is_absolute() and len(folder.parts) == 2:
        return fetch_file(str(name), DESCRIPTION)
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"{name}: not a model folder, for it has no {DESCRIPTION}; a recipe writes exp/<tag>/model")
    return folder / DESCRIPTION


def locate_model(name: str | Path) -> Path:
    folder = locate_description(name).parent  # before any weights, in case this is some other kind of model
    return folder if folder == Path(name).expanduser() else fetch_folder(str(name))


def is_joint(folder: Path) -> bool:
    described = read_json(folder / DESCRIPTION) if (folder / DESCRIPTION).is_file() else None
    return isinstance(described, dict) and described.get("kind") == "joint"


@contextmanager
def reading_weights(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, SafetensorError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{folder}: its weights are missing, damaged or another model's ({cause})") from None
