"""Text tokenizers: SentencePiece for a model from scratch, or the one that a pretrained backbone brings."""

import io
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Protocol

import sentencepiece

from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import load_pretrained

PIECES_FILE = "sentencepiece.model"


class TextTokenizer(Protocol):
    size: int
    reserved: list[int]  # pieces that stand for no text, and are never generated

    def encode(self, text: str) -> list[int]: ...

    def decode(self, pieces: list[int]) -> str: ...

    def unknown(self, text: str) -> str:
        """The characters of `text` that have no piece."""

    def save(self, folder: Path) -> None: ...


class SentencePieces:
    def __init__(self, model: bytes) -> None:
        self._model = model
        self._pieces = sentencepiece.SentencePieceProcessor()
        self._pieces.load_from_serialized_proto(model)  # the constructor would take no bytes for no model
        self.size: int = self._pieces.vocab_size()
        self.reserved: list[int] = [self._pieces.unk_id()]

    @classmethod
    def fit(cls, texts: Iterable[str], size: int) -> "SentencePieces":
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(texts),
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,  # a small corpus may not fill it
                character_coverage=1.0,
                bos_id=-1,
                eos_id=-1,
                minloglevel=2,
            )
        except RuntimeError as error:
            raise UserError(f"model.scratch.text_pieces: SentencePiece cannot fit {size} pieces ({error})") from None
        return cls(model.getvalue())

    def encode(self, text: str) -> list[int]:
        return self._pieces.encode(text)

    def decode(self, pieces: list[int]) -> str:
        return self._pieces.decode(pieces)

    def unknown(self, text: str) -> str:
        return "".join(character for character in dict.fromkeys(text) if self.reserved[0] in self.encode(character))

    def save(self, folder: Path) -> None:
        (folder / PIECES_FILE).write_bytes(self._model)


class BackboneTokenizer:
    def __init__(self, name: str | Path) -> None:
        from transformers import AutoTokenizer

        self._tokenizer = load_pretrained(AutoTokenizer, name)
        self.size = len(self._tokenizer)
        self.reserved = [piece for piece, token in self._tokenizer.added_tokens_decoder.items() if token.special]
        self.has_template, self.end_piece = bool(self._tokenizer.chat_template), self._tokenizer.eos_token_id

    def prompt(self, chat: list[dict[str, str]]) -> list[int]:
        """A chat in the model's own template, up to its answer. A space keeps a spelled control token text."""
        messages = [each | {"content": self._controls.sub(r"\g<0> ", each["content"])} for each in chat]
        text = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        return self._tokenizer.encode(text, add_special_tokens=False)

    @cached_property
    def _controls(self) -> re.Pattern[str]:
        """Finds the first character of each."""
        tokens = self._tokenizer.convert_ids_to_tokens(self.reserved)
        return re.compile(f"(?=(?:{'|'.join(map(re.escape, tokens)) or '(?!)'})).", re.DOTALL)

    @property
    def pieces(self) -> list[str]:
        return self._tokenizer.convert_ids_to_tokens(range(self.size))

    def encode(self, text: str) -> list[int]:
        # A transcript that happens to spell a control token stays text.
        return self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def decode(self, pieces: list[int]) -> str:
        return self._tokenizer.decode(pieces, clean_up_tokenization_spaces=False)

    def unknown(self, text: str) -> str:
        return "".join(character for character in dict.fromkeys(text) if {*self.encode(character)} & {*self.reserved})

    def save(self, folder: Path) -> None:
        self._tokenizer.save_pretrained(folder)


def load_text_tokenizer(folder: Path) -> TextTokenizer:
    if not (pieces := folder / PIECES_FILE).is_file():
        return BackboneTokenizer(folder)
    try:
        return SentencePieces(pieces.read_bytes())
    except (RuntimeError, ValueError):
        fix = "restore it from a copy, or remove its folder and run the stage that wrote it"
        raise UserError(f"{pieces}: is empty or damaged; {fix}") from None
