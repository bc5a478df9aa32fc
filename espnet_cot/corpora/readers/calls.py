"""A folder of calls: from each call's audio and transcripts to its rows."""

from dataclasses import replace
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.calls.folder import Call, CallFolder
from espnet_cot.corpora.calls.speakers import NoSpeakers, attribute, free_name
from espnet_cot.corpora.calls.tracks import Track, Tracks
from espnet_cot.corpora.formats.entries import Entry
from espnet_cot.corpora.labelling import Labeller
from espnet_cot.corpora.ledger import Ledger, Row
from espnet_cot.corpora.problems import Problems
from espnet_cot.corpora.timeline import are_milliseconds
from espnet_cot.data.sources import AudioError


def read_calls(source: Path, ledger: Ledger, labeller: Labeller) -> None:
    if not source.is_dir():
        raise UserError(f"{source}: is a file; name the folder that holds the calls")
    folder = CallFolder(source.absolute(), ledger)
    ledger.add_all(folder.listed_calls)
    for call in folder.calls:
        where = call.transcripts[0][1].path if call.transcripts else call.files[0][1].source.source
        weight = max(1, sum(len(transcript.entries) for _, transcript in call.transcripts))
        try:
            ledger.add(call.name, sorted(_rows(call, ledger, labeller), key=lambda row: row.start))
        except AudioError as error:
            detail = f"{error.source.source}: {error.detail}" if call.transcripts else error.detail
            ledger.problems.fault(where, error.reason, detail, weight)
        except NoSpeakers:
            reason = "names no speakers" if call.transcripts else "no transcript"
            ledger.problems.fault(where, reason, _why_one_voice(call, ledger), weight)


def _rows(call: Call, ledger: Ledger, labeller: Labeller) -> list[Row]:
    tracks, problems = Tracks(call.files, ledger), Problems()
    if not (call.transcripts or call.unread or ledger.settings.single_turns) and len(tracks.all) == 1:
        raise NoSpeakers
    placed = _placed(call, tracks, ledger, problems)
    ledger.problems.extend(problems)
    rows = [_row(call.name, track, entry, len(tracks.all) > 1) for track, entry in placed]
    if len(roles := {row.custom["role"] for row in rows}) > 1:
        return rows
    # A model transcribes the sides that no transcript covers.
    unread, heard = call.transcripts[0][1] if problems.has_doubts else call.unread, {track for track, _ in placed}
    for _, audio in call.files:
        missing = {t.channel: free_name(t.name, roles) for t in tracks.all if t.audio == audio and t not in heard}
        if missing and unread:
            cause = unread.error or "it was not matched to audio, or not read whole"
            detail = f"{unread.path} may hold it, so mend or move that file: {cause}"
            ledger.problems.fault(audio.source.source, "no transcript", detail)
        elif missing:
            rows += labeller.rows(call.name, audio, missing, ledger)
    return rows


def _placed(call: Call, tracks: Tracks, ledger: Ledger, problems: Problems) -> list[tuple[Track, Entry]]:
    """The utterances of the call's transcripts. Those of a side that has a file are in that file."""
    files, placed, shared = dict(call.files), list[tuple[Track, Entry]](), list[Entry]()
    for side, transcript in call.transcripts:
        if (entries := _in_seconds(transcript.entries, tracks.duration)) is not transcript.entries:
            problems.note("times in milliseconds", transcript.path)
        if side:
            entries = [replace(entry, speaker=side, channel=None) for entry in entries]
        if side and side in files:
            placed += attribute(entries, Tracks([(side, files[side])], ledger), ledger.settings, problems)
        else:
            shared += entries
    return placed + attribute(shared, tracks, ledger.settings, problems) if shared else placed


def _in_seconds(entries: list[Entry], duration: float) -> list[Entry]:
    def scaled(entry: Entry) -> Entry:
        return replace(entry, start=entry.start / 1000, end=entry.end / 1000, words=tuple(map(scaled, entry.words)))

    return list(map(scaled, entries)) if are_milliseconds([(e.start, e.end) for e in entries], duration) else entries


def _row(call: str, track: Track, entry: Entry, is_apart: bool) -> Row:
    label = str(entry.speaker or entry.channel)
    role = entry.channel.upper() if entry.recording and entry.channel else label.upper() if len(label) == 1 else label
    # STM names people, though maybe only within a call; the other formats name sides.
    speaker, voice = (label, {"voice": f"{call}/{label}"}) if entry.recording else (f"{call}-{role}", {})
    said = speaker, entry.start, entry.end, entry.text, {"role": role, **voice}
    return Row(entry.where, track.audio, track.channel if is_apart else None, *said, is_rough=entry.is_rough)


def _why_one_voice(call: Call, ledger: Ledger) -> str:
    meter = ledger.meter(audio := call.files[0][1])
    name, peaks = Path(audio.source.source).name, meter.envelope.max(axis=0, initial=0)
    if meter.shape.channels == 1:
        cause = f"{name} has one channel"
    elif peaks.min() <= peaks.max() / 10:
        cause = f"{name} has speech on one channel alone"
    else:
        cause = f"the two channels of {name} are the same mix, or nearly"
    return f"{cause}, so the speakers cannot be told apart without a transcript that names them"
