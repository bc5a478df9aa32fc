"""From one conversation's utterances to turns, and from adjacent turns to exchanges."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from espnet_cot.data.manifests import LABELS, Exchange, Utterance
from espnet_cot.data.settings import TurnSettings

Run = list[Utterance]  # one speaker's utterances, in order
LENGTH_REASONS = BACKCHANNEL, CUT, TOO_LONG = "backchannel", "cut from a long turn", "turn or reply too long"


@dataclass(frozen=True)
class Built:
    exchanges: list[Exchange]
    dropped: list[tuple[Utterance, str]]  # every utterance that is in no exchange, with the reason


def build_single_turns(utterances: Sequence[Utterance], settings: TurnSettings) -> Built:
    """For a corpus without dialogue: each utterance is a turn, and stands as its own reply.

    What the corpus itself holds out stays out, for its users will want to test on it.
    """
    built = Built([], [])
    for each in utterances:
        if each.custom.get("set", "train") != "train":
            built.dropped.append((each, "held out by its corpus"))
        elif each.duration > settings.max_seconds:
            built.dropped.append((each, TOO_LONG))
        else:
            built.exchanges.append(Exchange(each.id, each, each))
    return built


def build_exchanges(utterances: Sequence[Utterance], settings: TurnSettings) -> Built:
    roles = {str(utterance.custom.get("role")).casefold() for utterance in utterances}
    if settings.reply_roles is None and (agents := [role for role in settings.agent_roles if role.casefold() in roles]):
        settings = settings.model_copy(update={"reply_roles": agents})
    ordered = sorted(
        (_shifted(utterance, 1) for utterance in utterances),
        key=lambda utterance: (utterance.start, -utterance.end, utterance.id),
    )
    reasons = _minor_utterances(ordered, settings)
    runs = _merge([utterance for utterance in ordered if utterance.id not in reasons], settings)
    _restore_enclosed(runs, [utterance for utterance in ordered if utterance.id in reasons])
    exchanges: list[Exchange] = []
    kept: set[str] = set()
    for before, after in itertools.pairwise(runs):
        # A long turn keeps what is nearest to the change of speaker.
        heard, spoken = _fitting(before[::-1], settings)[::-1], _fitting(after, settings)
        reason = _why_unpaired(before, after, settings) or (None if heard and spoken else TOO_LONG)
        for utterance in (*before, *after):
            reasons.setdefault(utterance.id, reason or CUT)
        if reason is None:
            exchanges.append(Exchange(after[0].id, _as_turn(heard), _as_turn(spoken)))
            kept.update(utterance.id for utterance in (*heard, *spoken))
    return Built(exchanges, [(u, reasons.get(u.id, "no other speaker")) for u in ordered if u.id not in kept])


def _shifted(utterance: Utterance, direction: int) -> Utterance:
    """To the conversation's clock (1), on which turns are built, or back to the file's (-1)."""
    if not (shift := direction * utterance.clock_shift):
        return utterance
    return replace(utterance, start=round(utterance.start + shift, 8), end=round(utterance.end + shift, 8))


def _minor_utterances(ordered: list[Utterance], settings: TurnSettings) -> dict[str, str]:
    reasons = {}
    latest_ends: dict[str, float] = {}
    for utterance in ordered:
        others = (end for speaker, end in latest_ends.items() if speaker != utterance.speaker)
        if len(utterance.text.split()) < settings.min_words:
            reasons[utterance.id] = BACKCHANNEL
        elif settings.drop_overlapped and any(end >= utterance.end for end in others):
            reasons[utterance.id] = "wholly overlapped"
        else:
            latest_ends[utterance.speaker] = max(utterance.end, latest_ends.get(utterance.speaker, 0))
    return reasons


def _side(utterance: Utterance) -> tuple[str, str, int]:
    return utterance.speaker, utterance.recording, utterance.channel


def _too_far_apart(first: Utterance, second: Utterance, settings: TurnSettings) -> bool:
    return settings.max_gap is not None and second.start - first.end > settings.max_gap


def _merge(utterances: list[Utterance], settings: TurnSettings) -> list[Run]:
    runs: list[Run] = []
    for utterance in utterances:
        if runs and _side(runs[-1][-1]) == _side(utterance) and not _too_far_apart(runs[-1][-1], utterance, settings):
            runs[-1].append(utterance)
        else:
            runs.append([utterance])
    return runs


def _restore_enclosed(runs: list[Run], minor: list[Utterance]) -> None:
    """A short utterance in the middle of its speaker's own turn is in that turn's audio, so it must be in its text."""
    by_side: dict[tuple[str, str, int], list[Run]] = {}
    for run in runs:
        by_side.setdefault(_side(run[0]), []).append(run)
    for utterance in minor:
        side_runs = by_side.get(_side(utterance), [])
        index = bisect.bisect_right(side_runs, utterance.start, key=lambda run: run[0].start) - 1
        if index >= 0 and utterance.end <= side_runs[index][-1].end:
            bisect.insort(side_runs[index], utterance, key=lambda other: other.start)


def _why_unpaired(before: Run, after: Run, settings: TurnSettings) -> str | None:
    if _too_far_apart(before[-1], after[0], settings) or before[0].speaker == after[0].speaker:
        return "no adjacent turn"
    role = str(after[0].custom.get("role")).casefold()
    if settings.reply_roles is not None and role not in map(str.casefold, settings.reply_roles):
        return "role may not reply"
    return None


def _fitting(utterances: Run, settings: TurnSettings) -> Run:
    """The most whole utterances, from the first given, that fit in a turn."""
    start, end = float("inf"), 0.0
    for count, utterance in enumerate(utterances):
        start, end = min(start, utterance.start), max(end, utterance.end)
        if end - start > settings.max_seconds:
            return utterances[:count]
    return utterances


def _as_turn(run: Run) -> Utterance:
    run = [_shifted(utterance, -1) for utterance in run]
    if len(run) == 1:
        return run[0]
    custom = dict(run[0].custom)
    for key in custom.keys() - LABELS:
        if isinstance(custom[key], str):
            custom[key] = " ".join(str(utterance.custom[key]) for utterance in run if key in utterance.custom)
    text, end = " ".join(utterance.text for utterance in run), max(utterance.end for utterance in run)
    return replace(run[0], id=f"{run[0].id}+{len(run) - 1}", end=end, text=text, custom=custom)
