"""Loading from a folder or the Hugging Face Hub, with failures told in one line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from espnet_cot.errors import UserError


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"{name}: not a model folder, nor a Hugging Face model within reach ({cause})") from error


def load_pretrained(kind: Any, name: str | Path, **options: Any) -> Any:
    """`kind.from_pretrained(name)`, for any transformers class."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    with _loading(str(name)):
        return kind.from_pretrained(os.path.expanduser(name), **options)  # noqa: PTH111


def fetch_file(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    with _loading(name):
        return Path(hf_hub_download(name, file))


def fetch_folder(name: str) -> Path:
    from huggingface_hub import snapshot_download

    with _loading(name):
        return Path(snapshot_download(name))
