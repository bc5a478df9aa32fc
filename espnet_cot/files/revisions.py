"""The commits at which models on the Hugging Face Hub are taken. They are kept in the environment, for jobs."""

import json
import os
from collections.abc import Mapping

VARIABLE = "ESPNET_COT_REVISIONS"


def pin_revisions(revisions: Mapping[str, str]) -> None:
    os.environ.pop(VARIABLE, None)
    if revisions:
        os.environ[VARIABLE] = json.dumps(revisions)


def repository_of(name: str) -> str:
    return "/".join(name.split("/")[:2])


def revision_of(name: str) -> str | None:
    """Of a repository or a file in it. None is its main branch."""
    return json.loads(os.environ.get(VARIABLE, "{}")).get(repository_of(name))
