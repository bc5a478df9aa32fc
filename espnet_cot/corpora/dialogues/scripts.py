"""Dialogues as scripts to be spoken: whose each line is, and which set each dialogue is in."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from espnet_cot.corpora.dialogues.formats import Dialogue
from espnet_cot.corpora.formats.noise_tags import without_tags
from espnet_cot.corpora.problems import Problems
from espnet_cot.corpora.settings import DialogueSettings
from espnet_cot.data.settings import SplitSettings
from espnet_cot.data.splits import assign_sets
from espnet_cot.files.fingerprints import fingerprint

USER, AGENT = "user", "agent"
# Speakers' names, in lower case and with letters and digits alone. Topical-Chat's first agent opens each chat.
USERS = {"user", "human", "customer", "client", "caller", "guest", "visitor", "prompter", "agent1"}
AGENTS = {"assistant", "agent", "gpt", "chatgpt", "bot", "chatbot", "model", "ai", "operator"}
UNHEARD = {"developer", "tool", "function", "functioncall", "toolcall", "observation", "ipython"}
SYSTEM = "system"  # an instruction in a chat, but the agent in older corpora
MOST_LETTERS_PER_WORD = 12


@dataclass(frozen=True)
class Line:
    role: str
    text: str
    needed_word: str | None = None


@dataclass(frozen=True)
class Script:
    where: str
    name: str
    lines: list[Line]
    set: str = "train"

    @property
    def words(self) -> str:
        """A hash that copies share, whatever their case and punctuation."""
        return fingerprint([re.sub(r"\W", "", line.text.casefold()) for line in self.lines])


def scripts_of(dialogues: Iterable[Dialogue], settings: DialogueSettings, problems: Problems) -> list[Script]:
    """Those that have an exchange, each under a name of its own."""
    scripts, uses, guessed = [], Counter[str](), []
    agents = AGENTS | set(map(_plain, settings.agent_names))
    for dialogue in dialogues:
        try:
            roles, is_guess = _roles([_plain(message.speaker) for message in dialogue.messages], agents)
        except ValueError as error:
            problems.fault(dialogue.where, "unreadable dialogue", error)
            continue
        script = Script(dialogue.where, "", list(_lines(dialogue, roles, settings.max_words, problems)))
        if not re.search(f"{USER} .*{AGENT}", " ".join(line.role for line in script.lines)):
            problems.skip(dialogue.where, "no reply to a user")
            continue
        guessed += [dialogue.where] * is_guess
        name = dialogue.name or script.words  # so that a line added to a file renames no other
        uses[name] += 1
        scripts.append(replace(script, name=name if uses[name] == 1 else f"{name}~{uses[name]}"))
    if guessed:
        detail = f"in {len(guessed)} dialogues, whoever begins is the user; if not, set corpus.dialogues.agent_names"
        problems.warn(guessed[0], "unknown speakers", detail)
    return sorted(scripts, key=lambda script: script.name)


def dealt_to_sets(scripts: Sequence[Script], split: SplitSettings, prefix: str) -> list[Script]:
    """As stage 3 would, but now, for a set decides who speaks. Copies stay together, by the first one's name."""
    first_names: dict[str, str] = {}
    drawn_as = {prefix + each.name: first_names.setdefault(each.words, prefix + each.name) for each in scripts}
    dev_calls, test_calls = (
        [drawn_as[name] for name in named if name in drawn_as] for named in (split.dev_calls, split.test_calls)
    )
    wanted = {
        "train": True,
        "dev": dev_calls or not split.dev_calls,
        "test": test_calls or (split.test_share and not split.test_calls),
    }
    names = [name for name, is_wanted in wanted.items() if is_wanted][: len(first_names)]
    own_split = split.model_copy(update={"dev_calls": dev_calls, "test_calls": test_calls})
    sets, _ = assign_sets(dict.fromkeys(first_names.values()), own_split, {}, names)
    return [replace(each, set=sets[drawn_as[prefix + each.name]]) for each in scripts]


def _plain(speaker: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", speaker).casefold())


def _roles(speakers: list[str], agents: set[str]) -> tuple[list[str | None], bool]:
    """Each message's role, if it is heard, and whether only the order of speakers tells."""
    heard = [name for name in dict.fromkeys(speakers) if name not in UNHEARD]
    others = [name for name in heard if name != SYSTEM]
    if len(others) == 1 and others[0] not in agents and SYSTEM in speakers[speakers.index(others[0]) :]:
        return [{others[0]: USER, SYSTEM: AGENT}.get(name) for name in speakers], False
    roles = {name: AGENT if name in agents else USER for name in others if name in agents or name in USERS}
    unknown, free = (
        [name for name in others if name not in roles],
        [r for r in (USER, AGENT) if r not in roles.values()],
    )
    if len(unknown) > len(free):
        raise ValueError(f"its speakers are {', '.join(others)}; list the agents in corpus.dialogues.agent_names")
    roles |= dict(zip(unknown, free, strict=False))
    return [roles.get(name) for name in speakers], len(unknown) == 2


def _lines(dialogue: Dialogue, roles: list[str | None], max_words: int, problems: Problems) -> Iterator[Line]:
    """Up to the first message that cannot be said, without which the rest would answer nothing."""
    needed_word = None
    for number, (message, role) in enumerate(zip(dialogue.messages, roles, strict=True)):
        text, needed_word = without_tags(message.text), message.needed_word or needed_word
        if role is None or (role == AGENT and not text):  # as when it calls a tool
            continue
        is_long = len(text.split()) > max_words or len(text) > MOST_LETTERS_PER_WORD * max_words
        if is_long or not re.search("[A-Za-z0-9]", text):
            fault = "over corpus.dialogues.max_words" if is_long else "with no English word"
            problems.skip(dialogue.where, f"from a message {fault}", len(roles) - number)
            return
        yield Line(role, text, needed_word if role == AGENT else None)
