"""Sorting a folder into calls. A transcript that lies with the audio is used, or its call is refused."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.calls.files import LAST_PART, AudioFiles, CallAudio, name_key, shorter_names
from espnet_cot.corpora.calls.transcripts import Transcript, choose, read_transcripts
from espnet_cot.corpora.calls.turn_files import turn_rows
from espnet_cot.corpora.formats.catalog import PARSERS
from espnet_cot.corpora.formats.delimited import NoHeader
from espnet_cot.corpora.formats.entries import Unusable
from espnet_cot.corpora.formats.timed_table import JSON_SUFFIXES, Table
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.corpora.problems import REPORT, Problems
from espnet_cot.corpora.readers.lhotse import set_in_name
from espnet_cot.corpora.readers.table import parse_utterances, table_rows
from espnet_cot.data.ffmpeg import holds_audio
from espnet_cot.data.manifests import RECORDINGS, SUPERVISIONS
from espnet_cot.data.sources import AudioError
from espnet_cot.files.search import AUDIO_SUFFIXES, files_below, typed_path

Sided = list[tuple[str, Transcript]]  # each after its side, which is empty for the whole call's


class Call(NamedTuple):
    name: str
    files: list[tuple[str, Audio]]  # each after its side
    transcripts: Sided  # none: it is for the recogniser
    unread: Transcript | None  # a file that may hold more of its words, and so keeps the recogniser off it


class CallFolder:
    def __init__(self, root: Path, ledger: Ledger) -> None:
        self._root, self._ledger, self._problems = root, ledger, ledger.problems
        files = _less_our_output(files_below(root))
        sounds = _audio_among(files)
        self._audio = AudioFiles(root, list(sounds), ledger)
        transcripts, manifests = self._read([path for path in files if path not in sounds])
        self._audio.group_sides(transcripts)
        self._claimed: set[Path] = set()  # audio that has a transcript, usable or not
        self._unread: dict[Path, Transcript] = {}  # by audio: a transcript of it that cannot be used
        self._strays: list[Transcript] = []  # transcripts of which no audio was found
        found = self._with_transcripts([each for each in transcripts if each.entries])
        self.listed_calls: dict[str, list[Row]] = defaultdict(list)  # whose rows name their own audio
        for path in sorted(manifests, key=lambda path: set_in_name(path) in (None, "train")):  # held-out audio stays so
            self._add_manifest(path, manifests[path])
        self._refuse([each for each in transcripts if not each.entries])
        self.calls = self._named(found | self._without_transcripts(found))

    def _read(self, paths: list[Path]) -> tuple[list[Transcript], dict[Path, Table]]:
        """A manifest is a table that names the audio of each row, as NeMo's do."""
        transcripts, manifests = [], {}
        for path in paths:
            is_table = path.suffix.lower() in (".csv", ".tsv", *JSON_SUFFIXES)
            if is_table and not self._audio.has_name(path.stem):
                try:
                    if len(table := parse_utterances(path, self._ledger.settings.texts, problems := Problems())) > 1:
                        manifests[path] = table
                        self._problems.extend(problems)
                        continue
                except NoHeader:
                    pass
                except UserError as error:
                    transcripts.append(Transcript(path, path.stem, error=error))
                    continue
            transcripts += read_transcripts(path)
        return transcripts, manifests

    def _find(self, transcript: Transcript) -> CallAudio | None:
        try:
            call = self._audio.find(transcript)
        except AudioError as error:
            self._problems.fault(transcript.path, error.reason, error, max(1, len(transcript.entries)))
            self._claimed.update(self._audio.named(transcript.name, transcript.path.parent))
            return None
        if call is None and transcript.is_certain:
            self._strays.append(transcript)
        return call

    def _with_transcripts(self, transcripts: list[Transcript]) -> dict[CallAudio, Sided]:
        matched: dict[tuple[tuple[str, Path], ...], list[tuple[CallAudio, Transcript]]] = defaultdict(list)
        for transcript in transcripts:
            if call := self._find(transcript):
                matched[call.files].append((call, transcript))
        found: dict[CallAudio, Sided] = defaultdict(list)
        for files, pairs in matched.items():
            call = pairs[0][0]
            chosen = choose([transcript for _, transcript in pairs], call.name, self._problems)
            if len(files) == 1 and len(chosen[0].labels) < 2 and (sides := self._audio.calls_of_sides.get(files[0][1])):
                found[sides] += [(side, chosen[0]) for side, path in sides.files if path == files[0][1]]
            else:
                found[call] += [(_side_of(each, call.name) if len(chosen) > 1 else "", each) for each in chosen]
        wholes = {call.files[0][1] for call in found if len(call.files) == 1}
        for call in [call for call in found if len(call.files) > 1 and wholes & {path for _, path in call.files}]:
            for side, transcript in found.pop(call):  # a file of it holds several speakers, so these are not sides
                found[self._audio.whole_call(dict(call.files).get(side, call.files[0][1]))].append(("", transcript))
        self._claimed |= {path for call in found for _, path in call.files}
        return found

    def _add_manifest(self, manifest: Path, table: Table) -> None:
        """Its paths may be those of another machine. A call's own transcript comes before it."""
        paths = {}
        for cell in {cells["audio"] for _, cells in table}:
            path = typed_path(cell, [manifest.parent, self._root, self._root.parent, Path.cwd()])
            moved = [] if path.is_file() else self._audio.named(path.stem, manifest.parent)
            paths[cell] = moved[0] if len(moved) == 1 else path
        if others := {cell for cell, path in paths.items() if path in self._claimed}:
            self._problems.skip(manifest, "another transcript is used", sum(row["audio"] in others for _, row in table))
        table = [(where, cells) for where, cells in table if cells["audio"] not in others]
        for call, rows in table_rows(table, paths, self._root, self._ledger).items():
            for row in rows if (set_name := set_in_name(manifest)) else ():
                row.custom = {**row.custom, "set": set_name}
            self.listed_calls[call] += rows
        self._claimed.update(paths.values())
        if not all(path.is_file() for path in paths.values()):
            self._strays.append(Transcript(manifest, manifest.stem))

    def _refuse(self, transcripts: list[Transcript]) -> None:
        """Those that gave no entries. Text without times will do for a clip of one turn."""
        calls = {transcript: self._find(transcript) for transcript in transcripts}
        needed = {each: call for each, call in calls.items() if call and call.files[0][1] not in self._claimed}
        texts = {
            self._audio.audio(call.files[0][1]): each.path
            for each, call in needed.items()
            if each.path.suffix.lower() in (".txt", ".lab")
            and isinstance(each.error, Unusable)
            and len(call.files) == 1
        }
        turns = turn_rows(texts, self._root, self._ledger)
        self.listed_calls |= turns
        clips = {Path(row.audio.source.source) for rows in turns.values() for row in rows}
        for transcript, call in calls.items():
            assert transcript.error is not None  # it has no entries
            self._unread |= {path: transcript for _, path in (call.files if call else ())}
            may_be_other_data = call is None and transcript.path.suffix.lower() in (".csv", ".tsv")
            is_broken = transcript.is_certain and not (isinstance(transcript.error, Unusable) or may_be_other_data)
            if is_broken or (transcript in needed and needed[transcript].files[0][1] not in clips):
                self._problems.unreadable(transcript.path, transcript.error)
            elif transcript not in needed and transcript.path.suffix.lower() in PARSERS:
                self._problems.skip(transcript.path, "another transcript is used" if call else "not a transcript")
        self._claimed |= {path for call in needed.values() for _, path in call.files}

    def _without_transcripts(self, found: dict[CallAudio, Sided]) -> dict[CallAudio, Sided]:
        names = {name_key(call.name) for call in found}
        self._strays = [each for each in self._strays if not names & set(map(name_key, shorter_names(each.name)))]
        for stray in self._strays:
            if stray.entries:
                detail = f"no audio file is named {stray.name}"
                self._problems.fault(stray.path, "missing audio", detail, len(stray.entries))
        sided = {name_key(call.name) for call in found if len(call.files) > 1}
        taken = {(path.parent, name_key(path.stem)) for path in self._claimed}
        formats = {(name_key(path.stem), path.suffix) for path in self._claimed}
        stems = {stem for stem, _ in formats}
        calls: dict[CallAudio, Sided] = {}
        for path in (path for path in self._audio.paths if path not in self._claimed):
            call, stem = self._audio.calls_of_sides.get(path), name_key(path.stem)
            if call and any(each in self._claimed for _, each in call.files):
                call = None
            # The mix of a call's sides, its video, or one side beside the whole.
            parts = LAST_PART.fullmatch(stem)
            is_part = parts and not parts[2].isdecimal() and (parts[1] in sided or (path.parent, parts[1]) in taken)
            if (
                stem in sided
                or (stem in stems and (stem, path.suffix) not in formats)
                or (is_part and self._is_mono(path))
            ):
                self._problems.warn(path, "unused audio", "its call is read from other files")
            else:
                calls[call or self._audio.whole_call(path)] = []
        return calls

    def _is_mono(self, path: Path) -> bool:
        try:
            return len(self._ledger.meter(self._audio.audio(path)).sides) == 1
        except AudioError:
            return False  # it is reported with its call

    def _named(self, found: dict[CallAudio, Sided]) -> list[Call]:
        """Calls of one name go by their folders too."""
        uses = Counter(name for name, _ in {(call.name, call.folder) for call in found})
        calls: dict[str, Call] = {}
        for call, transcripts in sorted(found.items(), key=lambda pair: (not pair[1], -len(pair[0].files))):
            name = (call.folder.relative_to(self._root) / call.name).as_posix() if uses[call.name] > 1 else call.name
            if name in calls or name in self.listed_calls:
                self._problems.warn(call.files[0][1], "unused audio", f"{name} is read from other files")
            else:
                files = [(side, self._audio.audio(path)) for side, path in call.files]
                unread = [self._unread[path] for _, path in call.files if path in self._unread]
                unread += [each for _, each in transcripts if each.problems.has_doubts] + self._strays[:1]
                calls[name] = Call(name, files, transcripts, next(iter(unread), None))
        return [calls[name] for name in sorted(calls)]


def _less_our_output(files: list[Path]) -> list[Path]:
    """`prepare` may have been given a folder within its source."""
    ours = {path.parent for path in files if path.name == SUPERVISIONS and path.with_name(REPORT).is_file()}
    return [path for path in files if not (path.parent in ours and path.name in (RECORDINGS, SUPERVISIONS, REPORT))]


def _audio_among(files: list[Path]) -> set[Path]:
    """By suffix; and FFmpeg is asked about any other file that has the name of a transcript with no such audio."""
    sounds = {path for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    lacking = {path.stem for path in files if path.suffix.lower() in PARSERS} - {path.stem for path in sounds}
    others = (path for path in files if path.stem in lacking and path.suffix.lower() not in PARSERS)
    return sounds | {path for path in others if path.suffix.lower() in (".raw", ".pcm") or holds_audio(path)}


def _side_of(transcript: Transcript, call: str) -> str:
    """Of one side's transcript: what its name adds to the call's, or else its speaker, or else its folder."""
    rest = transcript.name[len(call) :] if name_key(transcript.name).startswith(name_key(call)) else transcript.name
    return rest.strip("_.- ") or min(transcript.labels, default=transcript.path.parent.name)
