"""The text of `mini`: ten kinds of exchange between a user and an agent, each with two slots."""

import itertools
import random
from dataclasses import dataclass

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
COUNTRIES = {
    "London": "England",
    "Paris": "France",
    "Chicago": "America",
    "Dublin": "Ireland",
    "Madrid": "Spain",
    "Berlin": "Germany",
    "Tokyo": "Japan",
    "Sydney": "Australia",
    "Toronto": "Canada",
    "Cairo": "Egypt",
}
FOODS = ["apples", "cookies", "sugar", "carrots", "cheese", "chicken", "coffee", "lemons", "onions", "potatoes"]
SLOTS = {
    "day": DAYS,
    "city": list(COUNTRIES),
    "food": FOODS,
    "other_food": FOODS,
    "room": ["kitchen", "closet", "office", "basement", "hallway", "bedroom", "library", "garden"],
    "color": ["purple", "yellow", "orange", "green", "silver", "black", "white", "brown"],
    "thing": ["jacket", "wallet", "camera", "umbrella", "guitar", "pillow", "bicycle", "laptop", "helmet", "blanket"],
    "person": ["mother", "father", "cousin", "sister", "doctor", "teacher", "uncle", "husband"],
    "event": ["meeting", "lesson", "interview", "party", "concert", "dinner", "exam", "delivery"],
}


@dataclass(frozen=True)
class Kind:
    slots: tuple[str, str]
    turns: tuple[str, ...]
    reply: str


KINDS = {
    "train": Kind(
        ("city", "day"),
        ("I need a train to {city} on {day}.", "On {day} I travel to {city}."),
        "Take the {day} train to {city}.",
    ),
    "shopping": Kind(
        ("food", "other_food"),
        ("Put {food} and {other_food} on my list.", "We need more {food} and {other_food}."),
        "I will order {food} and {other_food}.",
    ),
    "light": Kind(
        ("room", "color"),
        ("Make the {room} light {color}.", "I want {color} light in the {room}."),
        "The {room} light is now {color}.",
    ),
    "lost": Kind(
        ("thing", "room"),
        ("I lost my {thing} near the {room}.", "Is my {thing} still in the {room}?"),
        "Search the {room} for your {thing}.",
    ),
    "call": Kind(
        ("person", "day"),
        ("Remind me to call my {person} on {day}.", "My {person} expects a call on {day}."),
        "On {day} you will call your {person}.",
    ),
    "shop": Kind(
        ("thing", "color"),
        ("Do you have this {thing} in {color}?", "Please show me the {color} {thing}."),
        "Here is the {color} {thing}.",
    ),
    "postpone": Kind(
        ("event", "day"),
        ("Delay my {day} {event} by a day.", "The {event} on {day} is too early."),
        "The {event} is now on {next_day}.",
    ),
    "abroad": Kind(
        ("person", "city"),
        ("My {person} dreams of {city}.", "My {person} wants to see {city}."),
        "Your {person} should visit {country}.",
    ),
    "gift": Kind(
        ("thing", "person"),
        ("Send the {thing} to my {person}.", "My {person} would love that {thing}."),
        "Your {person} will get the {thing}.",
    ),
    "menu": Kind(
        ("food", "event"),
        ("Can we have {food} at the {event}?", "For the {event} I would like {food}."),
        "I will bring {food} to the {event}.",
    ),
}
# Slot pairs of each kind kept out of training. They do not depend on any setting, so the test set is fixed.
HELD_OUT = {"test": 10, "dev": 8}


RECALL_QUESTIONS = {slot: f"Which {slot} did I mention?" for slot in SLOTS if slot != "other_food"}
RECALL_EXCHANGES = 5  # in a call
PACES = [("I will be quick.", "quick", (0.6, 0.8)), ("There is no hurry.", "hurry", (1.25, 1.5))]


@dataclass(frozen=True)
class Lines:
    turn: str
    reply: str


@dataclass(frozen=True)
class Recall(Lines):
    needed_word: str


@dataclass(frozen=True)
class Paced(Lines):
    needed_word: str
    pace: float  # scales the length of the user's turn


def script(set_name: str, exchanges: int) -> list[Lines]:
    """The first `exchanges` of a set, with the kinds in equal shares. Slot pairs repeat once they run out."""
    rng = random.Random(set_name)
    pairs = {name: itertools.cycle(_slot_pairs(name)[set_name]) for name in KINDS}
    lines: list[Lines] = []
    while len(lines) < exchanges:
        for name in rng.sample(list(KINDS), len(KINDS)):
            lines.append(_lines(KINDS[name], next(pairs[name]), rng))
    return lines[:exchanges]


def recall_script(set_name: str, calls: int) -> list[Lines]:
    """In each call, two requests with four different slots, then questions on three of the slots."""
    rng = random.Random(f"{set_name} recall")
    # From the end, for `script` starts at the front. The other two kinds mention two foods, or two days.
    pairs = {n: itertools.cycle(_slot_pairs(n)[set_name][::-1]) for n in KINDS if n not in ("shopping", "postpone")}
    couples = [both for both in itertools.permutations(pairs, 2) if len({s for n in both for s in KINDS[n].slots}) == 4]
    lines: list[Lines] = []
    for _ in range(calls):
        said: dict[str, str] = {}
        for name in rng.choice(couples):
            lines.append(_lines(KINDS[name], pair := next(pairs[name]), rng))
            said.update(zip(KINDS[name].slots, pair, strict=True))
        for slot in rng.sample(list(said), RECALL_EXCHANGES - 2):
            lines.append(Recall(RECALL_QUESTIONS[slot], f"You said {said[slot]}.", said[slot]))
    return lines


def pace_script(set_name: str, calls: int) -> list[Lines]:
    """In each call, two requests at both paces. So the words say nothing of the reply."""
    rng = random.Random(f"{set_name} pace")
    return [
        Paced(lines.turn, reply, word, round(rng.uniform(*lengths), 2))
        for lines in script(set_name, 2 * calls)
        for reply, word, lengths in rng.sample(PACES, 2)
    ]


def _lines(kind: Kind, pair: tuple[str, ...], rng: random.Random) -> Lines:
    words = _with_implied_words(dict(zip(kind.slots, pair, strict=True)))
    return Lines(rng.choice(kind.turns).format(**words), kind.reply.format(**words))


def _slot_pairs(name: str) -> dict[str, list[tuple[str, ...]]]:
    """Deal a kind's slot pairs to the sets. Both its sentences hold both slots, so no sentence is in two sets."""
    pairs = [pair for pair in itertools.product(*(SLOTS[slot] for slot in KINDS[name].slots)) if pair[0] != pair[1]]
    random.Random(name).shuffle(pairs)
    test, dev = HELD_OUT["test"], HELD_OUT["dev"]
    return {"test": pairs[:test], "dev": pairs[test : test + dev], "train": pairs[test + dev :]}


def _with_implied_words(words: dict[str, str]) -> dict[str, str]:
    """Add the words that a reply must work out rather than copy."""
    if "day" in words:
        words["next_day"] = DAYS[(DAYS.index(words["day"]) + 1) % len(DAYS)]
    if "city" in words:
        words["country"] = COUNTRIES[words["city"]]
    return words
