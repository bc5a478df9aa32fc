"""A cache of the Hugging Face Hub that holds only what a test puts there."""

import huggingface_hub.constants

from tests.invented import put

COMMIT = "0" * 40


def empty_hub(cache, monkeypatch, *, offline=True):
    """Returns a function from a repository's name to the folder of its files."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", offline)

    def repository(name):
        root = put(cache / f"models--{name.replace('/', '--')}/refs/main", COMMIT).parents[1]
        (folder := root / "snapshots" / COMMIT).mkdir(parents=True, exist_ok=True)
        return folder

    return repository
