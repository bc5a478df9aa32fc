"""Loading from a folder or the Hugging Face Hub, with failures told in one line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub  # its parts load as they are used
from huggingface_hub import constants

from espnet_cot.console.errors import UserError
from espnet_cot.files.revisions import repository_of, revision_of

INSIDE = "@/"  # in a model folder, starts the name of another model that the folder holds
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.jinja")
SAFE_WEIGHTS = ("model.safetensors", "model-*.safetensors")


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"{name}: not a model folder, nor a Hugging Face model within reach ({cause})") from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Its notes are on our calls, and no user can act on them. Those on the user's own calls are left alone."""
    from transformers.utils import logging

    verbosity, shows_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shows_bars:
            logging.enable_progress_bar()


def load_pretrained(kind: Any, name: str | Path, **options: Any) -> Any:
    """`kind.from_pretrained(name)`, for any transformers class."""
    with _loading(str(name)), quiet_transformers():
        # Told so, transformers refuses a folder's own code where it would otherwise offer to run it.
        own_code = {"trust_remote_code": False} if kind.__name__.startswith("Auto") else {}
        options["revision"] = revision_of(str(name)) or "main"
        return kind.from_pretrained(os.path.expanduser(name), **own_code, **options)  # noqa: PTH111


def load_whole(kind: Any, name: str, **options: Any) -> Any:
    """A model that has all its weights, where transformers would make a missing head up."""
    model, report = load_pretrained(kind, name, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith("masked_spec_embed")):
        raise UserError(f"{name}: is not a trained {type(model).__name__}, for it lacks {missing[0]}")
    return model


def one_thread_session(network: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # clips run side by side
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def fetch_model(name: str) -> Path:
    """The folder of a transformers model, with one copy of its weights. This needs no torch."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    folder = fetch_folder(name, allow_patterns=[*SMALL_FILES, *SAFE_WEIGHTS], ignore_patterns=["*/*"])
    if not any(folder.glob("*.safetensors")):
        fetch_folder(name, allow_patterns=["pytorch_model*.bin"])
    return folder


def found_from(folder: Path, name: str) -> str:
    """A model that a model folder names, as a name to load."""
    return str(folder.absolute() / name.removeprefix(INSIDE)) if name.startswith(INSIDE) else name


def split_hub_file(name: str) -> tuple[str, str] | None:
    """The repository and the file, of `owner/repository/file`."""
    parts = name.split("/")
    is_one = len(parts) > 2 and not name.startswith(("/", ".", "~"))
    return ("/".join(parts[:2]), "/".join(parts[2:])) if is_one else None


def locate_file(name: str) -> Path:
    """A file here, or `owner/repository/file` on the Hub."""
    if (path := Path(name).expanduser()).is_file():
        return path
    if not (on_hub := split_hub_file(name)):
        raise UserError(f"{name}: no such file; give a path, or owner/repository/file on the Hugging Face Hub")
    return fetch_file(*on_hub)


def why_out_of_reach(name: str, *, may_be_file: bool = False) -> str | None:
    """None for what is here, in the Hub's cache, or on the Hub. This downloads nothing."""
    if Path(name).expanduser().exists():
        return None
    on_hub = split_hub_file(name)
    if name.startswith(("/", ".", "~")) or (on_hub and not may_be_file):
        return "no such file or folder"
    repository, file = on_hub or (name, "")
    if any((snapshot / file).exists() for snapshot in _cached(repository).glob("snapshots/*")):
        return None
    if constants.HF_HUB_OFFLINE:
        return "not here, nor in Hugging Face's cache, and HF_HUB_OFFLINE is set"
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, file)) if file else hub.model_info(name, timeout=10)
    except Exception as error:  # those of its HTTP client are no OSError
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        return f"not here, nor on the Hugging Face Hub within reach ({cause})"
    return None


def revision_in_use(name: str) -> str | None:
    """None for anything but a model that has been fetched from the Hub."""
    main = _cached(repository_of(name)) / "refs/main"
    return revision_of(name) or (main.read_text().strip() if main.is_file() else None)


def _cached(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")


def fetch_file(name: str, file: str) -> Path:
    with _loading(name):
        return Path(hub.hf_hub_download(name, file, revision=revision_of(name)))


def fetch_folder(name: str, **options: Any) -> Path:
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with _loading(name), disable_progress_bars():
        return Path(hub.snapshot_download(name, revision=revision_of(name), **options))
