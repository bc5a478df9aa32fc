"""The files of a model that ESPnet trained: its config.yaml, and its weights, read without running pickled code."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import yaml

from espnet_cot.console.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.pretrained import fetch_folder, locate_file, split_hub_file
from espnet_cot.files.privacy import shareable

CONFIG = "config.yaml"
MAIN_WEIGHTS = "model.pth"  # at the top; OpusLM's repository has other models below it
SAFE_WEIGHTS = "model.safetensors"  # in a pack
WEIGHTS = ("*.pth", "*.pt")


def locate_checkpoint(name: str) -> tuple[Path, Path]:
    """A config and its weights: from a folder or a Hub repository, or from the weights' name."""
    path = Path(name).expanduser()
    if path.is_file():
        weights = path
    elif (path / SAFE_WEIGHTS).is_file():
        weights = path / SAFE_WEIGHTS
    elif not path.is_dir() and split_hub_file(name):
        weights = locate_file(name)
        locate_file(f"{path.parent.as_posix()}/{CONFIG}")
    elif not (weights := _folder(name, CONFIG, MAIN_WEIGHTS) / MAIN_WEIGHTS).is_file():
        folder = _folder(name, f"*{CONFIG}", *WEIGHTS)
        found = sorted(file for pattern in WEIGHTS for file in folder.rglob(pattern))
        if len(found) != 1:
            held = ", ".join(file.relative_to(folder).as_posix() for file in found) or "none"
            raise UserError(
                f"{name}: must hold {MAIN_WEIGHTS} or one .pth file, and holds {held}; name the file itself"
            )
        [weights] = found
    if not (config := weights.with_name(CONFIG)).is_file():
        raise UserError(f"{weights}: has no {CONFIG} beside it")
    return config, weights


def _folder(name: str, *patterns: str) -> Path:
    return path if (path := Path(name).expanduser()).is_dir() else fetch_folder(name, allow_patterns=list(patterns))


def read_config(path: Path) -> dict[str, Any]:
    """By PyYAML, which wrote it, and which takes a second for 60,000 tokens."""
    try:
        config = yaml.load(path.read_bytes(), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from None
    if not isinstance(config, dict):
        raise UserError(f"{path}: not the config of an ESPnet model")
    return config


def copy_as_safetensors(name: str, folder: Path) -> None:
    """For a pack, which holds no pickle and no local path."""
    from safetensors.torch import save_file

    config, weights = locate_checkpoint(name)
    write_text(folder / CONFIG, yaml.dump(shareable(read_config(config)), Dumper=yaml.CSafeDumper))
    save_file({key: each.contiguous().clone() for key, each in read_state_dict(weights).items()}, folder / SAFE_WEIGHTS)


def read_state_dict(path: Path) -> dict[str, Any]:
    """Flat, or as DeepSpeed, ESPnet's trainer or Lightning nests it."""
    import torch
    from safetensors.torch import load_file

    if path.name == SAFE_WEIGHTS:
        return load_file(path)
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise UserError(f"{path}: is damaged, or holds more than tensors; pickled code is never run") from None
    if not isinstance(stored, dict):
        raise UserError(f"{path}: holds no state dict")
    return next((stored[key] for key in ("module", "model", "state_dict") if key in stored), stored)
