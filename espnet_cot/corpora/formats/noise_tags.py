"""What transcribers and recognisers write that nobody said."""

import re
import unicodedata

from espnet_cot.text.noise_tags import NOISES

SOUNDS = rf"{NOISES}|giggl\w+|[ie][nx]hal\w+|sniff\w*|gasp\w*|indistinct\w*|noises|ring(?:s|ing)|typing|crying"
# Round brackets and stars also hold real words, so there it takes the name of a sound among a few others.
NAMED_SOUND = rf"(?:[\w:.]{{1,20}} ){{0,2}}(?:{SOUNDS})(?: [\w:.]{{1,20}}){{0,2}}"
TAG = re.compile(
    rf"\[+[^\[\]]{{0,80}}\]+|\{{[a-z][\w -]{{0,30}}\}}|</?[a-z][\w -]{{2,30}}/?>"
    rf"|\({NAMED_SOUND}\)|\*{NAMED_SOUND}\*|\(\( ?\)\)|%hesitation|[♪♫]",
    re.IGNORECASE,
)
CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f\ufeff]")
# Where tags were, with the mark that followed them and, if they stood between two marks, the one before.
GAP = re.compile(r"(?P<before>^|[.,?!;:])?(?: ?\0)+(?P<after>[.,?!;:]*)")


def without_tags(text: str) -> str:
    """`So, [laughs], yes (coughs).` is `So, yes.` Control characters go too, and spaces are single."""
    text, tags = TAG.subn("\0", " ".join(CONTROL.sub(" ", text).split()))
    if tags:
        text = GAP.sub(lambda gap: f"{gap['after'] if gap['before'] is None else gap['before']} ", text)
    return " ".join(unicodedata.normalize("NFC", text).split())
