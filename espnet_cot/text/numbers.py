"""Numbers in words, read the American way, with the money, units, times and dates that they are part of."""

import functools
import re
from collections.abc import Callable
from typing import Any

Match = re.Match[str]
Rule = tuple[str, str | Callable[[Match], str]]

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
CURRENCIES = {  # one and many, then the same of the hundredth part
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
    "₹": ("rupee", "rupees", "paisa", "paise"),
    "¥": ("yen", "yen", "sen", "sen"),
}
SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion", "t": "trillion"}
# fmt: off
UNITS = {  # a star marks the plural's s
    "km": "kilometer*", "m": "meter*", "cm": "centimeter*", "mm": "millimeter*", "nm": "nanometer*", "mi": "mile*",
    "ft": "foot|feet", "yd": "yard*", "sq ft": "square foot|square feet", "sq mi": "square mile*",
    "sq km": "square kilometer*", "km^2": "square kilometer*", "m^2": "square meter*", "cm^2": "square centimeter*",
    "m^3": "cubic meter*", "cm^3": "cubic centimeter*", "kg": "kilogram*", "g": "gram*", "mg": "milligram*",
    "ug": "microgram*", "lb": "pound*", "lbs": "pound*", "oz": "ounce*", "fl oz": "fluid ounce*", "l": "liter*",
    "L": "liter*", "ml": "milliliter*", "mL": "milliliter*", "gal": "gallon*", "tsp": "teaspoon*",
    "tbsp": "tablespoon*", "mph": "mile* per hour", "km/h": "kilometer* per hour", "kph": "kilometer* per hour",
    "m/s": "meter* per second", "km/s": "kilometer* per second", "m/s^2": "meter* per second squared",
    "mpg": "mile* per gallon", "rpm": "revolution* per minute", "bpm": "beat* per minute", "h": "hour*",
    "hr": "hour*", "hrs": "hour*", "min": "minute*", "mins": "minute*", "sec": "second*", "secs": "second*",
    "ms": "millisecond*", "yr": "year*", "yrs": "year*", "°C": "degree* Celsius", "° C": "degree* Celsius",
    "°F": "degree* Fahrenheit", "° F": "degree* Fahrenheit", "°": "degree*", "Hz": "hertz", "kHz": "kilohertz",
    "MHz": "megahertz", "GHz": "gigahertz", "KB": "kilobyte*", "kB": "kilobyte*", "MB": "megabyte*",
    "GB": "gigabyte*", "TB": "terabyte*", "Mbps": "megabit* per second", "W": "watt*", "kW": "kilowatt*",
    "MW": "megawatt*", "kWh": "kilowatt hour*", "V": "volt*", "dB": "decibel*", "kcal": "kilocalorie*",
    "%": "percent", "¢": "cent*",
}
# fmt: on
IDIOMS = {"24/7": "twenty four seven", "9/11": "nine eleven", "50/50": "fifty fifty", "50-50": "fifty fifty"}
PARTS = {2: ("half", "halves"), 4: ("quarter", "quarters")}
LONGEST_CARDINAL = 15  # digits: the trillions

# A number starts only at its first digit, so a failed match is not tried again from each later one.
START = r"(?<![\d.])(?<!\d,)"
NUMBER = r"(?:(?:\d{1,3}(?:,\d{3}){1,11}(?!\d)|\d++)(?:\.\d++)?|(?<![\w.])\.\d++)"
FRACTION = r"(?:\d{1,3}[ -])?\d{1,2}/\d{1,3}(?![\d/])"
SCALE = r"(?: (?:thousand|million|billion|trillion)\b)"
MONEY_SCALE = rf"(?:{SCALE}|(?i:bn|[kmbt])\b)"
CURRENCY = f"[{''.join(CURRENCIES)}]"
CURRENCY_NAME = "|".join(names[0] for names in CURRENCIES.values())
UNIT = "|".join(map(re.escape, sorted(UNITS, key=len, reverse=True)))
MONTH = "|".join([*MONTHS, r"Sept\b\.?", *(rf"{month[:3]}\b\.?" for month in MONTHS if month != "May")])
DAY = r"(3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
YEAR = r"(?:1\d|20)\d\d"
HALF_DAY = r"(?i:[ap](?:\. ?)?m)\b"
# After `a`, a measure is an adjective, and singular: a five dollar bill.
ARTICLE = r"(\b[Aa]n? )?"
NOUN_NEXT = re.compile(r" (?!(?:to|or|and|of|per|an?)\b)[a-z]")
PLURAL_NEXT = re.compile(r" (?:people|men|women|children|feet|[a-z]{2,20}[^\Waisu]s)\b")


def cardinal(number: int) -> str:
    return " ".join(re.findall("[a-z]+", _inflect().number_to_words(number, andword="")))


def ordinal(number: int) -> str:
    return str(_inflect().ordinal(cardinal(number)))


def say_numbers(text: str) -> str:
    """Leaves no digit. Spaces may be doubled."""
    if re.search(r"\d", text):
        for pattern, reading in RULES:
            text = re.sub(pattern, reading, text)
    return text


@functools.cache
def _inflect() -> Any:
    import inflect  # takes seconds

    return inflect.engine()


def _digits(written: str) -> str:
    return " ".join(DIGITS[int(digit)] for digit in written if digit.isdigit())


def _amount(written: str) -> str:
    if "/" in written:
        return _fraction(written)
    whole, _, decimals = written.replace(",", "").partition(".")
    is_code = len(whole) > LONGEST_CARDINAL or whole[:1] in ("0", "")
    words = _digits(whole) if is_code else cardinal(int(whole))
    return f"{words} point {_digits(decimals)}" if decimals else words


def _fraction(written: str) -> str:
    *whole, above, below = map(int, re.findall(r"\d+", written))
    if 0 < above < below and (below <= 16 or below in (32, 64, 100)):
        name = ordinal(below).removeprefix("one ")
        one, many = PARTS.get(below, (name, f"{name}s"))
        single = ("an" if below in (8, 11) else "a") if whole else "one"
        words = f"{single} {one}" if above == 1 else f"{cardinal(above)} {many}"
    else:
        words = f"{cardinal(above)} over {cardinal(below)}"
    return " and ".join([*map(cardinal, whole), words])


def _after_pair(number: int) -> str:
    """The second half of a year or a time."""
    return f"oh {DIGITS[number]}" if number < 10 else cardinal(number)


def _year(written: str) -> str:
    century, rest = divmod(int(written), 100)
    if century == 0:
        return _after_pair(rest)
    if century % 10 == 0 and rest < 10:
        return cardinal(int(written))
    return f"{cardinal(century)} {_after_pair(rest) if rest else 'hundred'}"


def _decade(match: Match) -> str:
    return f" {re.sub('y$', 'ie', _year(match[1]) if len(match[1]) == 4 else cardinal(int(match[1])))}s "


def _month(written: str) -> str:
    return next(month for month in MONTHS if month.startswith(written[:3]))


def _date(year: str, month: str, day: str) -> str:
    if int(month) > 12:  # then it is the European order
        return f" the {ordinal(int(month))} of {MONTHS[int(day) - 1]}, {_year(year)} "
    return f" {MONTHS[int(month) - 1]} {ordinal(int(day))}, {_year(year)} "


def _numeric_date(match: Match) -> str:
    return match[0] if min(int(match[1]), int(match[3])) > 12 else _date(match[4], match[1], match[3])


def _time(match: Match) -> str:
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    on_the_hour = "" if match[4] else "o'clock" if 0 < hour <= 12 else "hundred"
    seconds = f"and {cardinal(second)} second{'s' * (second > 1)}" if second else ""
    return f" {cardinal(hour)} {_after_pair(minute) if minute else on_the_hour} {seconds} "


def _telephone(match: Match) -> str:
    groups = ", ".join(map(_digits, re.findall(r"\d+", match[0])))
    return f" {'plus ' * match[0].startswith('+')}{groups} "


def _local_telephone(match: Match) -> str:
    is_range = int(match[1]) % 50 == int(match[2]) % 50 == 0 and match[2][0] != "0"  # 500-1000
    return match[0] if is_range else _telephone(match)


def _is_adjective(match: Match) -> bool:
    return bool(match[1] and NOUN_NEXT.match(match.string, match.end()))


def _scaled(amount: str, scale: str) -> str:
    return f"{_amount(amount)} {SCALES.get(scale.lower(), scale)}"


def _money(match: Match) -> str:
    article, sign, amount, scale, upper, upper_scale = match.groups("")
    one, many, cent, cents = CURRENCIES[sign]
    many = one if _is_adjective(match) else many
    whole, _, part = amount.partition(".")
    if upper:
        return f"{article} {_scaled(amount, scale)} to {_scaled(upper, upper_scale)} {many} "
    if scale or len(part) not in (0, 2):
        return f"{article} {_scaled(amount, scale)} {many} "
    large = f"{_amount(whole or '0')} {one if whole == '1' else many}"
    if not part.strip("0"):
        return f"{article} {large} "
    small = f"{cardinal(int(part))} {cent if part == '01' else cents}"
    return f"{article} {large} and {small} " if whole.strip("0") else f"{article} {small} "


def _measure(match: Match) -> str:
    article, amount, scale, unit = match.groups("")
    is_part = "/" in amount and not re.search("[ -]", amount)
    is_singular = ((amount == "1" or is_part) and not scale) or _is_adjective(match)
    name = UNITS[unit].split("|")[0 if is_singular else -1].replace("*", "" if is_singular else "s")
    return f"{article} {_amount(amount)}{scale} {name} "


def _bare(match: Match) -> str:
    written = match[0]
    if re.fullmatch(YEAR, written) and not PLURAL_NEXT.match(match.string, match.end()):
        return f" {_year(written)} "
    is_code = written.isdigit() and len(written) >= 7 and not written.endswith("000")
    return f" {_digits(written) if is_code else _amount(written)} "


def _year_range(match: Match) -> str:
    return f" {_year(match[1])} to {_year(match[2])} "


# In order: the more that a pattern knows of its context, the earlier it comes.
RULES: tuple[Rule, ...] = (
    (rf"(?<![\w/$-])(?:{'|'.join(IDIOMS)})(?![\w/%-])", lambda m: IDIOMS[m[0]]),
    (rf"\b({YEAR})([-/])(1[0-2]|0[1-9])\2{DAY}(?:T|\b)", lambda m: _date(m[1], m[3], m[4])),
    (rf"\b{DAY}([-/.]){DAY}\2({YEAR}|(?<=/)\d\d)\b", _numeric_date),
    (r"(?<![\w.])(?:\+?\d{1,2}[-. ])?(?:\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}\b", _telephone),
    (r"(?<![\w.])\+\d{1,3}(?:[- ]\d{2,6}){2,5}\b", _telephone),
    (rf"(?<![\w.,])(?<!{CURRENCY})(\d{{3}})-(\d{{4}})\b", _local_telephone),
    (r"\b\d{3}-\d\d-\d{4}\b", _telephone),
    (r"(?i)(\b(?:call|dial|zip|zip code|pin|extension)(?: is)?:? )(\d{3,6})\b(?!,\d)", lambda m: m[1] + _digits(m[2])),
    (rf"{START}\d++(?:\.\d++){{2,}}", lambda m: f" {' point '.join(map(_amount, m[0].split('.')))} "),  # a version
    (rf"({CURRENCY})-(?=\d)", r"-\1"),
    (rf"{CURRENCY}(?={NUMBER}{SCALE}?[ -](?:{CURRENCY_NAME})s?\b)", ""),  # named twice: $5 million dollars
    (rf"(?:^|(?<=[ (=:,]))(?<![\d%] )-(?={CURRENCY}?\.?\d)", " minus "),
    (r"(?<=\d) - (?=\d{1,9} ?=)", " minus "),
    (
        rf"{ARTICLE}(?:US)?({CURRENCY}) ?({NUMBER})({MONEY_SCALE})?(?:-\2?({NUMBER})({MONEY_SCALE})?)?",
        _money,
    ),
    (rf"{START}{ARTICLE}(?=[\d.,]{{1,20}}+ ?({CURRENCY}))({NUMBER}) ?\2()()()", _money),  # the sign comes last
    (rf"\b({YEAR}) ?- ?({YEAR}|\d\d)\b(?! ?(?:{UNIT})(?!\w))", _year_range),
    (rf"\b({MONTH}) {DAY}-{DAY}\b", lambda m: f"{_month(m[1])} {ordinal(int(m[2]))} to {ordinal(int(m[3]))}"),
    (rf"(\d(?:%|°[CF]?|s|th| ?{HALF_DAY}\.?)?)(?:-(?!\d/\d)| - )(?=\d)", r"\1 to "),
    (rf"\b(1[0-2]|0?[1-9])\.([0-5]\d)(?= ?{HALF_DAY})", r"\1:\2"),
    # With dots, it is read later as any dotted letters are. Without, a dot after it is the sentence's own.
    (rf"(?<=\d) ?({HALF_DAY})", lambda m: f" {m[1][0].upper()}.M{' ' * ('.' not in m[1])}"),
    (r"(?<![\d:])(2[0-4]|[01]?\d):([0-5]\d)(?::([0-5]\d))?(?!\d)(?=( [AP]\.M)?)", _time),
    (r"(?<=\d):(?=\d)", " to "),
    (
        rf"{START}(?:\b([Tt]he) )?\b{DAY} (?:of )?({MONTH})(?!\w| \d\d?\b)",
        lambda m: f"{m[1] or 'the'} {ordinal(int(m[2]))} of {_month(m[3])}",
    ),
    (rf"\b({MONTH}) {DAY}\b(?![.,]\d{{1,3}}\b)", lambda m: f"{_month(m[1])} {ordinal(int(m[2]))}"),
    (rf"\b({MONTH}) ({YEAR})\b", lambda m: f"{_month(m[1])} {_year(m[2])}"),
    (r"\b(\d)' ?(\d\d?)(?:\"|'')", r"\1 foot \2"),
    (r"'?\b((?:1\d|20)\d0|[1-9]0|[1-9]00)'?s\b", _decade),
    (
        rf"{START}(\d{{1,3}}(?:,\d{{3}}){{1,4}}|\d{{1,15}})(?i:st|nd|rd|th)\b",
        lambda m: f" {ordinal(int(m[1].replace(',', '')))} ",
    ),
    (
        rf"{START}{ARTICLE}(?<![A-Za-z])({FRACTION}|{NUMBER})({SCALE})?[ -]?({UNIT})(?![\w']|\.[A-Za-z]\.|-[a-z])",
        _measure,
    ),
    (r"(?<=\d) ?x ?(?=\d)", " by "),
    (r"(?<=\d)x\b", " times "),
    (r"(?<=\d)k\b", " thousand "),
    (r"\^([23])(?![\d.]\d|\d)", lambda m: " squared " if m[1] == "2" else " cubed "),
    (r"\^(-?)(?=\d)", lambda m: " to the power of " + "minus " * len(m[1])),
    (rf"(?<![\d./]){FRACTION}", lambda m: f" {_fraction(m[0])} "),
    (NUMBER, _bare),
)
