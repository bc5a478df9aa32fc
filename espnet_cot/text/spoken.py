"""English as people and chat models write it, turned into the words that a person would say aloud."""

import re

from espnet_cot.text.markup import plain_lines
from espnet_cot.text.numbers import Match, Rule, cardinal, ordinal, say_numbers

# fmt: off
TITLES = {  # a name follows, so the dot never ends a sentence
    "Mr": "Mister", "Mrs": "Missus", "Ms": "Miz", "Dr": "Doctor", "Prof": "Professor", "St": "Saint", "Mt": "Mount",
    "Ft": "Fort", "Capt": "Captain", "Lt": "Lieutenant", "Sgt": "Sergeant", "Col": "Colonel", "Gen": "General",
    "Gov": "Governor", "Sen": "Senator", "Rep": "Representative", "Rev": "Reverend", "Pres": "President",
}
CONNECTIVES = {  # nor does the dot of these
    "e.g": "for example", "E.g": "For example", "i.e": "that is", "I.e": "That is", "vs": "versus", "Vs": "Versus",
    "approx": "approximately", "Approx": "Approximately", "cf": "compare", "w/o": "without", "and/or": "and or",
}
ENDINGS = {  # whose dot may end the sentence too
    "etc": "et cetera", "St": "Street", "Dr": "Drive", "Ave": "Avenue", "Rd": "Road", "Blvd": "Boulevard",
    "Jr": "Junior", "Sr": "Senior", "Inc": "Incorporated", "Ltd": "Limited", "Corp": "Corporation",
    "Dept": "Department", "dept": "department", "Ph.D": "P H D", "PhD": "P H D", "et al": "et al",
}
BEFORE_NUMBERS = {"no": "number", "nos": "numbers", "vol": "volume", "fig": "figure", "ch": "chapter", "pp": "pages",
                  "p": "page", "apt": "apartment", "ext": "extension"}
SYMBOLS = {
    "&": "and", "+": "plus", "=": "equals", "@": "at", "/": "slash", "#": "hash", "%": "percent", "°": "degrees",
    "÷": "divided by", "±": "plus or minus", "≈": "is about", "≤": "is at most", "≥": "is at least",
    "≠": "is not equal to", "→": "to", "$": "dollars", "£": "pounds", "€": "euros", "¥": "yen", "₹": "rupees",
}
ADDRESS_SYMBOLS = {".": "dot", "/": "slash", "@": "at", "-": "dash", "_": "underscore", ":": "colon",
                   "?": "question mark", "www": "W W W", "edu": "E D U", "uk": "U K", "io": "I O", "ai": "Ay I"}
# fmt: on
PER = {"h": "hour", "hr": "hour", "mo": "month", "yr": "year", "kg": "kilogram", "lb": "pound"}
ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50}
RULERS = (
    "Alexander|Benedict|Catherine|Charles|Edward|Elizabeth|Ferdinand|Francis|Frederick|George|Gregory|Henry|Ivan|James"
    "|John|Leo|Louis|Mary|Napoleon|Nicholas|Paul|Peter|Philip|Pius|Ramesses|Ramses|Richard|Wilhelm|William"
)
COUNTED = "War|Part|Chapter|Act|Scene|Volume|Book|Phase|Stage|Type|Class|Level|Title|Article|Section|Episode|Bowl"
NUMERAL = r"(?=[IVXL])((?:XL|L?X{0,3})(?:IX|IV|V?I{0,3}))(?<=[IVXL])\b"
# A capital alone does not show that a sentence starts: U.S. Army, 5 p.m. Monday.
OPENER = (
    r"(?:The|This|That|These|Those|There|Then|They|It|He|She|We|You|Your|I|A|An|But|And|So|If|In|On|At|What|When"
    r"|Where|Why|How|Who|Please|Do|Don't|Is|Are|Can|Would|My|Our|His|Her|See|Let)\b(?!\.)"
)
SENTENCE_END = re.compile(rf"[\"')\] ]{{0,3}}(?:$| {OPENER})")
ADDRESS = (
    r"(?<![\w.+@-])(?:(?:https?://|(?=www\.))([^\s<>()\[\]\"]*[\w/])"
    r"|([\w.+-]++@[\w-]++(?:\.[\w-]++)+|(?:[\w-]++\.){1,5}(?:com|org|net|edu|gov|io|ai|uk)\b(?:/[\w/.-]*\w)?))"
)


def spoken_form(text: str) -> str:
    """ASCII words with single spaces, and `, . ? !` after them. A letter said by name is a capital; A is `Ay`."""
    lines = [said for line in plain_lines(text) if (said := _say(line))]
    if len(lines) == 1:
        return lines[0].rstrip(",")
    return " ".join(line if line[-1] in ".?!" else f"{line.rstrip(',')}." for line in lines)


def _say(line: str) -> str:
    line = _rewrite(say_numbers(_rewrite(line, BEFORE_RULES)), AFTER_RULES)
    said = []
    for word, gap in re.findall(r"([A-Za-z]+(?:'[A-Za-z]+)*)([^A-Za-z]*)", line):
        # Of the marks between two words, the strongest is kept.
        mark = next((mark for mark in "?!.," if mark in gap), "")
        said.append((word.upper() if len(word) == 1 and word != "a" else word) + mark)
    return " ".join(said)


def _rewrite(line: str, rules: tuple[Rule, ...]) -> str:
    for pattern, reading in rules:
        line = " ".join(re.sub(pattern, reading, line).split())
    return line


def _any_of(table: dict[str, str]) -> str:
    return f"({'|'.join(map(re.escape, sorted(table, key=len, reverse=True)))})"


def _letters(written: str) -> str:
    return " ".join("Ay" if letter == "A" else letter for letter in written.upper() if letter.isalpha())


def _stop(match: Match) -> str:
    """An abbreviation's dot, if it also ends a sentence."""
    return "." * bool(match[0].endswith(".") and match.start() and SENTENCE_END.match(match.string, match.end()))


def _address(match: Match) -> str:
    parts = re.findall(r"[A-Za-z]+|\d+|.", (match[1] or match[2]).rstrip("/"))
    return " ".join(ADDRESS_SYMBOLS.get(part, _letters(part) if part in ("a", "A") else part) for part in parts)


def _roman(numeral: str) -> int:
    values = [ROMAN[letter] for letter in numeral]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))


def _ruler(match: Match) -> str:
    # `I told Mary I would` has a pronoun.
    is_pronoun = match[3] == "I" and not match[1] and not re.match(r"$|[.,;?!]|'s| (?:of|was the|ruled)\b", match[4])
    is_initial = len(match[3]) == 1 and not match[1] and re.match(r"\. [A-Z]", match[4])
    if is_pronoun or is_initial:
        return match[0]
    return f"{match[1] or ''}{match[2]} the {ordinal(_roman(match[3])).title()}"


def _street(match: Match) -> str:
    """`Maple St.` and `5th St`, but not `Visit St. Paul`."""
    no_name = OPENER if match[0].endswith(".") else r"I\b"  # with no dot, no sentence has ended
    is_title = re.match(rf" (?!{no_name})[A-Z]", match.string[match.end() : match.end() + 10])
    return match[0] if is_title and not match[1][0].isdigit() else f"{match[1]} {ENDINGS[match[2]]}{_stop(match)}"


# These need to see digits, or would be broken by the rules for numbers.
BEFORE_RULES: tuple[Rule, ...] = (
    (ADDRESS, _address),
    (r"^\[[ xX]\] ", ""),  # a task list's box
    (rf"\b((?:King|Queen|Pope|Emperor|Tsar) )?((?(1)[A-Z][a-z]+|(?:{RULERS}))) {NUMERAL}(?=(.{{0,9}}))", _ruler),
    (
        rf"\b((?!(?<!World )War I\b|(?<=[Tt]he )\w+ I\b)(?:{COUNTED})) {NUMERAL}(?!'[^s])",
        lambda m: f"{m[1]} {cardinal(_roman(m[2])).title()}",
    ),
    (r"\bWW(II|I)\b", lambda m: f"World War {cardinal(len(m[1])).title()}"),
    (
        rf"(?<![\w.'])(?<!\bis )(?<!\bsaid )(?i:{_any_of(BEFORE_NUMBERS)})\. ?(?=\d)",
        lambda m: f"{BEFORE_NUMBERS[m[1].lower()]} ",
    ),
    (rf"\b{_any_of(CONNECTIVES)}\b\.?", lambda m: f"{CONNECTIVES[m[1]]} "),
    (r"\b([A-Z][a-z]+|\d+(?:st|nd|rd|th)) (St|Dr)\b\.?", _street),
    (rf"\b{_any_of(TITLES)}(?:\. ?| )(?=[A-Z])", lambda m: f"{TITLES[m[1]]} "),
    (r"\b(Mrs?|Dr|Prof)\b\.?", lambda m: TITLES[m[1]]),
    (rf"\b{_any_of(ENDINGS)}\b\.?", lambda m: ENDINGS[m[1]] + _stop(m)),
    (  # initials, which follow a name or a small word, unlike the letter of `plan B.`
        rf"(^|\b(?:[A-Z][a-z]+|by|of|and|with|to) )((?:[A-Z]\. ){{1,3}})(?!{OPENER})(?=[A-Z][a-z])",
        lambda m: f"{m[1]}{_letters(m[2])} ",
    ),
    (r"(?<=\d)( ?(?:lbs?|oz|ft|mins?|hrs?|tsp|tbsp))\.(?= [a-z\d])", r"\1"),
    (rf"(?<=\d)/({'|'.join(PER)}|hour|day|week|month|year|night|person)\b", lambda m: f" per {PER.get(m[1], m[1])}"),
    (r"(?<=[\d)]) \* (?=[\d(])|(?<=\d )x(?= \d{1,9} ?=)| \* ", " times "),
    (r"(?<=\d) / (?=\d)", " divided by "),
    (r"#(?=\d)", " number "),
    (r"(?<!\w)#(?=[A-Za-z])", " hashtag "),
    (r"\b([A-G])#", r"\1 sharp "),
    (r"~ ?(?=\W?\d)", " about "),
    (r"(?<= )<(?= )|<(?= ?\d)", " less than "),
    (r"(?<= )>(?= )|(?<![-=])>(?= ?\d)", " greater than "),
    (r"[-=]>", " to "),
    (r"\b[Aa](?=\d)|(?<=\d)[Aa]\b(?!\. ?[Mm])|\bA(?=[&+])|(?<=&)A\b", " Ay "),
)
AFTER_RULES: tuple[Rule, ...] = (
    (r" (?='s\b)", ""),  # left by a number
    (r"(?<![\w'])[A-Za-z](?:\.[A-Za-z])+\b\.?", lambda m: _letters(m[0]) + _stop(m)),
    # The article is a capital only at a sentence's start or in a title.
    (r"(?<=[a-z] )A\b(?! [A-Z][A-Za-z])|(?<![\w'])A(?=$|[,.?!:;)]|'s|-[a-z]| (?:and|or|is|to|[B-Z])(?: |$))", "Ay"),
    (r"(?<=[a-z])\.(?=[a-z])", " dot "),
    (r"([=/#])\1+", lambda m: "=" if m[0] == "==" else " "),  # a ruled line
    (_any_of(SYMBOLS), lambda m: f" {SYMBOLS[m[1]]} "),
    (r"(?<=[a-z])\(s\)", "s"),
    (r"[:;()\[\]{}|]|--+| - |\.{3}(?= ?[a-z])", ","),
)
