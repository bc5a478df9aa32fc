"""Giving each entry of a call's transcript its speaker and its track."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from espnet_cot.corpora.calls.files import name_key
from espnet_cot.corpora.calls.tracks import SPEECH, Track, Tracks
from espnet_cot.corpora.channels import heard_channels
from espnet_cot.corpora.formats.entries import SIDES, Entry, Spellings, channel_numbers, covered_share, join_words
from espnet_cot.corpora.formats.noise_tags import without_tags
from espnet_cot.corpora.problems import Problems
from espnet_cot.corpora.settings import CorpusSettings

Side = tuple[str | None, str | None]  # an entry's speaker and channel, as typed
NOBODY: Side = None, None


class NoSpeakers(Exception):
    """Neither the transcript nor the audio tells them apart."""


def attribute(
    entries: list[Entry], tracks: Tracks, settings: CorpusSettings, problems: Problems
) -> list[tuple[Track, Entry]]:
    """Utterances that all name a speaker or a channel, each after its track."""
    entries = _tidied(sorted(entries, key=lambda entry: entry.start))
    if len(tracks.all) > 1 and _one_name_has_all_tracks(entries, tracks):
        entries = [replace(entry, speaker=None, words=_nameless(entry.words)) for entry in entries]
    homes = _homes(entries, tracks)
    if not homes and len(tracks.all) == 1:
        if not settings.single_turns:
            raise NoSpeakers
        entries, homes = [replace(entry, speaker="speaker") for entry in entries], {("speaker", None): 0}
    utterances = join_words(list(_named(entries, homes, tracks, problems)), settings.pause)
    checked = [_checked(utterance, utterances, homes, tracks, problems) for utterance in utterances]
    return [(tracks.all[homes[_side(utterance)]], utterance) for utterance in checked]


def _side(entry: Entry) -> Side:
    return entry.speaker, entry.channel


def _nameless(words: tuple[Entry, ...]) -> tuple[Entry, ...]:
    return tuple(replace(word, speaker=None, channel=None) for word in words)


def _tidied(entries: list[Entry]) -> list[Entry]:
    """One spelling for each speaker, and a channel only where it tells something."""
    spelt, by_channel = Spellings(entry.speaker for entry in entries), defaultdict(list)
    for entry in entries:
        by_channel[entry.channel].append(entry)
    said = [{(round(entry.start), entry.text) for entry in each} for each in by_channel.values()]
    if len(said) == 2 and len(said[0] & said[1]) > 0.6 * max(map(len, said)):  # a service heard two copies of one mix
        entries = by_channel[entries[0].channel]
    sides = {_side(entry) for entry in entries}
    has_channels = len({channel for _, channel in sides}) > 1
    # A diariser that works on each channel alone numbers each one's speakers from 0.
    is_reused = max(Counter(speaker for speaker, channel in sides if channel).values(), default=0) > 1
    speakers_on = Counter(channel for _, channel in sides)

    def side(entry: Entry) -> Side:
        speaker = entry.speaker and spelt(entry.speaker)
        if entry.recording:  # STM means both
            return speaker, entry.channel
        if speaker and entry.channel and is_reused:
            return f"{entry.channel}-{speaker}" if speakers_on[entry.channel] > 1 else None, entry.channel
        return speaker, entry.channel if has_channels else None

    tidy = {_side(entry): side(entry) for entry in entries}
    return [
        entry if (new := tidy[_side(entry)]) == _side(entry) else replace(entry, speaker=new[0], channel=new[1])
        for entry in entries
    ]


def _one_name_has_all_tracks(entries: list[Entry], tracks: Tracks) -> bool:
    """As when a diariser found one speaker, or two people shared an account."""
    if len(sides := {_side(entry) for entry in entries}) > 1 or sides == {NOBODY} or entries[0].recording:
        return False
    alone = Counter[int]()
    for entry in entries:
        if (levels := tracks.levels(entry)).max() > max(SPEECH, 4 * sorted(levels)[-2]):
            alone[int(levels.argmax())] += len(entry.text)
    return len(alone) > 1 and alone.most_common()[1][1] > 0.15 * alone.total()


def _homes(entries: list[Entry], tracks: Tracks) -> dict[Side, int]:
    """The track of each side that the transcript names."""
    sides: dict[Side, list[Entry]] = defaultdict(list)
    for entry in entries:
        sides[_side(entry)].append(entry)
    sides.pop(NOBODY, None)
    if len(tracks.all) == 1 or not sides:
        return dict.fromkeys(sides, 0)
    by_name = {name_key(track.name): index for index, track in enumerate(tracks.all)}
    numbers, stated = channel_numbers(channel for _, channel in sides), []
    for speaker, channel in sides:
        key = name_key(speaker or "")
        number = numbers[channel] if channel else by_name.get(key, SIDES.get(key))
        stated.append(number if number in range(len(tracks.all)) else None)
    return dict(zip(sides, heard_channels(tracks.speaker_levels(list(sides.values())), stated), strict=True))


def _named(entries: list[Entry], homes: dict[Side, int], tracks: Tracks, problems: Problems) -> Iterator[Entry]:
    """An entry that names nobody goes to whoever is heard in it. A voice that has no name is added to `homes`."""
    last = next((side for side in map(_side, entries) if side != NOBODY), None)
    for entry in entries:
        if _side(entry) != NOBODY:
            last = _side(entry)
            yield entry
            continue
        if not without_tags(entry.text):
            problems.skip(entry.where, "no words")
            continue
        parts = tracks.split(entry, last and homes[last]) if len(tracks.all) > 1 else [(0, entry)]
        if not parts:
            problems.skip(entry.where, "two speakers in one segment")
            problems.warn(entry.where, "two speakers in one segment", "save the transcript with word times")
        for track, part in parts:
            there = [side for side, home in homes.items() if home == track]
            if not there:
                there = [(free_name(tracks.all[track].name, {speaker for speaker, _ in homes}), None)]
                homes[there[0]] = track
            goes_on = last in there and (part.is_word or part.is_caption)
            if len(there) > 1 and not goes_on:
                problems.fault(entry.where, "no speaker")
                continue
            last = last if last and goes_on else there[0]
            yield replace(part, speaker=last[0], channel=last[1])


def free_name(name: str, taken: set[str | None]) -> str:
    """A track's name for its speaker, unless a diariser gave that to someone else."""
    keys = {name_key(each) for each in taken if each}
    return next(each for each in (name, "A", "B", f"{name}-other") if name_key(each) not in keys)


def _checked(
    utterance: Entry, all_of: list[Entry], homes: dict[Side, int], tracks: Tracks, problems: Problems
) -> Entry:
    """A diariser's slip: the speaker is silent, and the other says something that the transcript does not have."""
    if len(tracks.all) == 1 or utterance.channel or utterance.is_rough or utterance.end - utterance.start < 0.5:
        return utterance
    levels = tracks.levels(utterance)
    if levels.max() < max(2 * SPEECH, 10 * levels[homes[_side(utterance)]]):
        return utterance
    there = [side for side, home in homes.items() if home == levels.argmax()]
    if len(there) != 1 or covered_share([utterance], (each for each in all_of if _side(each) == there[0])) > 0.2:
        return utterance
    problems.note("speakers corrected by the audio", tracks.all[0].audio.source.source)
    return replace(utterance, speaker=there[0][0], channel=there[0][1])
