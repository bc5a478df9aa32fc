"""Keeping this machine's paths out of what people share: a path says who made a thing, and where."""

import os
import re
from typing import Any

PLACEHOLDER = "LOCAL_PATH"
LOCAL_PATH = re.compile(r"""(?<![\w.:/\-])(?:~\w*|\.\.?)?/[^\s'":,)\]}]+""")


def without_paths(value: Any) -> Any:
    """Of text, or of all the text in lists and dictionaries. A leading path goes whole, spaces and all."""
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    if not isinstance(value, str):
        return value
    head, colon, tail = value.partition(": ")
    if LOCAL_PATH.match(head) or ("/" in head and os.path.exists(head)):  # noqa: PTH110
        head = PLACEHOLDER
    return LOCAL_PATH.sub(PLACEHOLDER, head + colon + tail)
