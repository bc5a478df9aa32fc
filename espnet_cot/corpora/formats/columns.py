"""The names that tools and people give to a table's columns and a JSON object's keys.

A name may be several, parted by `|`: the first that a file has is read, and the first of all stands for it.
"""

import functools
import re
import unicodedata

AUDIO = "audio|audio filepath|audio path|audio file|file name|file path|file|path|wav|wav filename"
TEXT = "text|transcript|transcription|sentence|utterance|content|word"
START = "start|starttime|begin|start offset|begin offset|offset|onset|start timestamp"
END = "end|endtime|end offset|stop|end timestamp"
# In a table of clips these may be dates or telephone numbers, so they count only in one call's transcript.
ANY_START, ANY_END = f"{START}|from|timestamp|time", f"{END}|to"
DURATION = "duration"
SPEAKER = "speaker|speaker name|speaker label|speaker id|spk|participant role|participant"
CHANNEL = "channel|channel label|channel index"
CONVERSATION = "conversation|conversation id|dialogue id|dialog id|dialogue|dialog|call id|call"
TURN = "turn|turn id|turn index|turn number|utterance idx"

MILLISECONDS = "ms"  # what ends a plain name in that unit
UNIT = re.compile(r"(?: time)?(?: in)?(?: (?:s|secs?|seconds|(?:hh? )?mm? ss|(ms|msecs?|millis|milliseconds?)))?$")


@functools.lru_cache(maxsize=4096)
def plain_key(name: str) -> str:
    """`Start time (s)` and `startTime` are `start`, and `start_ms` is `startms`. Any other unit stays in the name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    words = " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
    return UNIT.sub(lambda unit: MILLISECONDS if unit[1] else "", words, count=1).replace(" ", "")
