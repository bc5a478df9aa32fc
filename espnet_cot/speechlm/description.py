"""`model.json`: what a model folder says of itself. Reading it needs no torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from espnet_cot.config.loading import Layer, build
from espnet_cot.config.section import Section
from espnet_cot.errors import UserError
from espnet_cot.files.records import read_versioned, write_json
from espnet_cot.model_folder import DESCRIPTION, is_joint
from espnet_cot.pretrained import found_from
from espnet_cot.speechlm.chain import Chain
from espnet_cot.speechlm.settings import HeadSettings
from espnet_cot.speechlm.vocabulary import Vocabulary
from espnet_cot.units.settings import TokenizerIdentity

TEXT_TOKENIZER = "text"
FORMAT = 1


class Description(Section):
    backbone: dict[str, Any]  # transformers' config
    head: HeadSettings
    text_size: int
    speech_tokenizer: TokenizerIdentity
    codec_dim: int
    quantizers: list[int]  # per stream
    chain: Chain  # the one that it was last trained for
    tasks: list[str] = []
    voice_frames: int = 0

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.text_size, self.speech_tokenizer.sizes, self.head).with_tasks(self.tasks)

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, {"format": FORMAT, **self.model_dump()})

    @classmethod
    def read(cls, folder: Path) -> "Description":
        if is_joint(folder):
            raise UserError(f"{folder}: is a joint STT and TTS model, and a dialogue model is needed here")
        values = read_versioned(folder / DESCRIPTION, FORMAT)
        return build(cls, [Layer(str(folder / DESCRIPTION), values)]).renamed(lambda name, _: found_from(folder, name))

    def renamed(self, rename: Callable[[str, str], str]) -> "Description":
        """With each model of its speech tokenizer passed through `rename(name, role)`."""
        identity = self.speech_tokenizer
        identity = identity.model_copy(update={"settings": identity.settings.renamed(rename)})
        return self.model_copy(update={"speech_tokenizer": identity})

    def require_tokenizer(self, found: TokenizerIdentity, folder: Path) -> None:
        if found.codebooks != self.speech_tokenizer.codebooks:
            raise UserError(
                f"{folder}: wrong speech tokenizer: the model was trained on {self.speech_tokenizer}, but the units "
                f"are from {found}; set `units` to match the model, or train again from stage 6"
            )
