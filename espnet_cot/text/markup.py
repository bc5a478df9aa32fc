"""What is on the page but is not said: Markdown, accents, emoji and other scripts."""

import functools
import re
import unicodedata
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

# The parser is quadratic on some input, so it gets bounded pieces: cut at a line, a sentence or a word if possible.
PIECE = re.compile(r".{1,4000}(?:\n|\Z)|.{1,4000}[.?!] |.{1,4000} |.{1,4000}", re.DOTALL)
HTML_TAG = re.compile(r"</?[A-Za-z]\w{0,12}(?: [\w-]{1,20}=[^<>]{0,200})? ?/?>")
KEPT_SYMBOLS = "£€¥₹¢°÷±≈≤≥≠→"
# What Unicode's decomposition leaves alone, or turns into something that is read otherwise.
FOLDS = {
    "\u2018\u2019\u02bc\u00b4\u2032": "'",
    "\u2010\u2011\u2012\u2013\u2212": "-",
    "\u2014\u2015•·、": " ; ",
    "\u00d7": " * ",
    "\u2044": "/",
    "\u00b5\u03bc": "u",
    "\u0131": "i",
    "™®©": "",
    "º": "°",
    "²": "^2",
    "³": "^3",
    "π": " pi ",
    "。": ". ",
    **dict(zip("ßæÆœŒøØłŁđĐðÐþÞ", "ss ae Ae oe Oe o O l L d D d D th Th".split(), strict=True)),  # noqa: SIM905
}
FOLDED = {character: plain for characters, plain in FOLDS.items() for character in characters}


def plain_lines(text: str) -> list[str]:
    """Each line, heading, list item and table row, in ASCII and `KEPT_SYMBOLS`, with single spaces."""
    text = re.sub(r"(?<=\d)\*(?=\d)", " * ", text)  # a product, which would parse as emphasis
    plain = "\n".join("".join(_blocks(_parser().parse(piece))) for piece in PIECE.findall(text))
    lines = ("".join(map(_fold, line)) for line in HTML_TAG.sub(" ", plain).splitlines())
    return [" ".join(words) for line in lines if (words := line.split())]


@functools.cache
def _parser() -> MarkdownIt:
    # Indented prose is not code, and `[note]: word` is not a link's definition.
    return MarkdownIt("js-default").disable(["code", "reference"])


def _blocks(tokens: list[Token]) -> Iterator[str]:
    for place, token in enumerate(tokens):
        if token.type == "inline":
            yield from map(_inline, token.children or [])
        elif token.type == "fence":
            yield token.content
        elif token.type == "ordered_list_open" and _is_an_answer(tokens[place + 1 : place + 7]):
            yield f"{tokens[place + 1].info}. "
        elif token.type in ("th_close", "td_close"):
            yield " ; "
        elif token.type in ("paragraph_close", "heading_close", "tr_close"):
            yield "\n"


def _is_an_answer(items: list[Token]) -> bool:
    """`1945.` and `42. That is all.` parse as lists of one item."""
    is_empty, is_alone = items[1].type == "list_item_close", items[-1].type == "ordered_list_close"
    return is_empty or (is_alone and items[0].info != "1")


def _inline(token: Token) -> str:
    return "\n" if token.type in ("softbreak", "hardbreak") else token.content


@functools.lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    if character in FOLDED:
        return FOLDED[character]
    if character in KEPT_SYMBOLS or " " <= character <= "~":
        return character
    if unicodedata.category(character) in ("Mn", "Cf"):  # accents and joiners sit inside words
        return ""
    parts = unicodedata.normalize("NFKD", character)
    if parts == character or (unicodedata.category(character) == "So" and "°" not in parts):
        return " "
    return (" " if "\u2044" in parts else "") + "".join(map(_fold, parts))  # 5½ is not 51/2
