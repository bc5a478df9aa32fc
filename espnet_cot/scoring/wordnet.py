"""WordNet, in which METEOR looks up synonyms."""

import contextlib
import io

from espnet_cot.console.errors import UserError


def fetch_wordnet() -> None:
    import nltk

    for name in ("corpora/wordnet", "corpora/wordnet.zip"):
        with contextlib.suppress(LookupError):
            nltk.data.find(name)
            return
    try:
        nltk.download("wordnet", quiet=True, raise_on_error=True, print_error_to=io.StringIO())
    except (OSError, ValueError):
        raise UserError("WordNet is not under NLTK_DATA, and nltk.download cannot fetch it") from None
