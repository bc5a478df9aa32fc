"""Keeping out of what people share this machine's paths, and the names of calls, which may be people's."""

import os
import re
from typing import Any

from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.local_code import LOCAL_NAME

PLACEHOLDER = "LOCAL_PATH"
CALL_NAMES = ("dev_calls", "test_calls", "swap_channels")  # settings
LOCAL_PATH = re.compile(r"""(?<![\w.:/\-])(?:~\w*|\.\.?)?/[^\s'":,)\]}]+""")


def shareable(value: Any) -> Any:
    """Of text, or of all the text in lists and dictionaries. A leading path goes whole, spaces and all."""
    if isinstance(value, dict):
        return {
            key: [f"{len(each)} calls"] if key in CALL_NAMES and each else shareable(each)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [shareable(each) for each in value]
    if not isinstance(value, str):
        return value
    head, colon, tail = value.partition(": ")
    if LOCAL_PATH.match(head) or ("/" in head and os.path.exists(head) and not _is_public(head)):  # noqa: PTH110
        head = PLACEHOLDER
    return LOCAL_PATH.sub(PLACEHOLDER, head + colon + tail)


def _is_public(name: str) -> bool:
    """One of the toolkit's own conf files, or a recipe's code."""
    return bool(re.match(LOCAL_NAME, name) or (re.fullmatch(r"conf/[\w/]+\.\w+", name) and (BUNDLED / name).is_file()))
