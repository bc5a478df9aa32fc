"""`model.json` of a dialogue model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from espnet_cot.config.section import Precision, Section, stored_if_any
from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import found_from
from espnet_cot.models.folder import BaseDescription, is_joint
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.chat_render import ChatRenderer
from espnet_cot.models.speechlm.sequences.render import Renderer
from espnet_cot.models.speechlm.sequences.text import BackboneTokenizer, TextTokenizer
from espnet_cot.models.speechlm.sequences.vocabulary import Vocabulary
from espnet_cot.models.speechlm.settings import HeadSettings
from espnet_cot.models.talker.settings import TalkerDescription
from espnet_cot.units.settings import TokenizerIdentity

TEXT_TOKENIZER = "text"


class Sources(Section):
    chat: str
    talker: str | None  # null is the one that the toolkit brings


class Parts(Section):
    """What a base model, trained or not, is made of."""

    recogniser: str
    recogniser_precision: Precision
    recogniser_beams: int = 1
    phrases: dict[str, int] = stored_if_any({})  # that the recogniser has learnt to expect
    instruction: str
    end_pieces: list[int]  # with which the chat model ends an answer
    talker: TalkerDescription
    sources: Sources | None  # where the weights are, until it has been trained and holds its own


class Description(BaseDescription):
    backbone: dict[str, Any]  # transformers' config
    head: HeadSettings
    text_size: int
    speech_tokenizer: TokenizerIdentity
    codec_dim: int
    quantizers: list[int]  # per stream
    chain: Chain  # the one that it was last trained for
    tasks: list[str] = []
    voice_frames: int = 0
    text_digest: str | None = stored_if_any(None)  # of its SentencePiece file
    parts: Parts | None = stored_if_any(None)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.text_size, self.speech_tokenizer.sizes, self.head).with_tasks(self.tasks)

    @classmethod
    def read(cls, folder: Path) -> "Description":
        if is_joint(folder):
            raise UserError(f"{folder}: is a joint STT and TTS model, and a dialogue model is needed here")
        return super().read(folder).renamed(lambda name, _: found_from(folder, name))

    def renamed(self, rename: Callable[[str, str], str]) -> "Description":
        """With its recogniser and each model of its speech tokenizer passed through `rename(name, role)`."""
        identity = self.speech_tokenizer
        identity = identity.model_copy(update={"settings": identity.settings.renamed(rename)})
        changes = {"recogniser": rename(self.parts.recogniser, "recogniser")} if self.parts else {}
        return self.model_copy(update={"speech_tokenizer": identity}).with_parts(**changes)

    def with_parts(self, **changes: Any) -> "Description":
        return self.model_copy(update={"parts": self.parts and self.parts.model_copy(update=changes)})

    def renderer(self, text: TextTokenizer, tasks: Iterable[str] = (), learnt_voices: Iterable[str] = ()) -> Renderer:
        """With any further tasks and voices that it is about to learn."""
        vocabulary = self.vocabulary.with_tasks(tasks)
        if self.parts is None:
            return Renderer(vocabulary, text)
        assert isinstance(text, BackboneTokenizer)
        return ChatRenderer(vocabulary, text, self.parts.instruction, (*learnt_voices, *self.parts.talker.learnt))

    def require_tokenizer(self, found: TokenizerIdentity, folder: Path) -> None:
        if found.codebooks != self.speech_tokenizer.codebooks:
            raise UserError(
                f"{folder}: wrong speech tokenizer: the model was trained on {self.speech_tokenizer}, but the units "
                f"are from {found}; set `units` to match the model, or train again from stage 6"
            )
