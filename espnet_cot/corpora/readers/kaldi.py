"""A Kaldi data folder: wav.scp, text and utt2spk, with segments and reco2file_and_channel where it has them."""

import re
from collections import defaultdict
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.entries import seconds
from espnet_cot.corpora.ledger import END_OF_FILE, Audio, Ledger, Row
from espnet_cot.corpora.problems import Problems
from espnet_cot.data.sources import Source
from espnet_cot.files.search import numbered_lines, typed_path

# The usual pipe of an LDC recipe only picks a channel, so the file is read directly and nothing is run.
SPH2PIPE = re.compile(r"\S*sph2pipe(?:\s+-f\s+wav|\s+-p)*\s+-c\s+([12])\s+([\w./+-]+)\s*\|")

Table = dict[str, tuple[str, str]]  # by key: `file:line`, and the rest of the line


def read_kaldi(source: Path, ledger: Ledger) -> None:
    problems, calls = ledger.problems, defaultdict(list)
    paths = {path.name.lower(): path for path in sorted(source.glob("*")) if path.is_file()}
    if missing := [name for name in ("wav.scp", "text", "utt2spk") if name not in paths]:
        raise UserError(f"{source}: not a Kaldi data folder, for it has no {missing[0]}")
    names = ("wav.scp", "text", "utt2spk", "segments", "reco2file_and_channel")
    wavs, texts, speakers, segments, files = (_table(paths[name], problems) if name in paths else {} for name in names)
    recordings = {name: _recording(name, value, source) for name, (_, value) in wavs.items()}
    spans = segments or {name: (where, f"{name} 0 -1") for name, (where, _) in wavs.items()}
    for utterance in sorted(texts.keys() - spans.keys()):
        problems.fault(
            texts[utterance][0], "missing audio", f"{utterance} is not in {'segments' if segments else 'wav.scp'}"
        )
    for utterance, (where, span) in spans.items():
        try:
            name, start, end, *channel = span.split()
            times = seconds(start), END_OF_FILE if seconds(end) == -1 else seconds(end)
            for table, key, file in (
                (wavs, name, "wav.scp"),
                (texts, utterance, "text"),
                (speakers, utterance, "utt2spk"),
            ):
                if key not in table:
                    raise ValueError(f"{key} is not in {file}")
            audio, picked, call = recordings[name]
            picked = int(channel[0]) if channel else picked
        except ValueError as error:
            problems.fault(where, "unreadable row", error)
            continue
        call, *side = files[name][1].split() or [call] if name in files else [call]
        custom = {"role": side[0]} if side else {}
        calls[call].append(
            Row(where, audio, picked, speakers[utterance][1], *times, texts[utterance][1], custom, utterance)
        )
    ledger.add_all(calls)


def _table(path: Path, problems: Problems) -> Table:
    table: Table = {}
    for where, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        if key in table:
            problems.fault(where, "duplicate id", f"{key} is also at {table[key][0]}")
        else:
            table[key] = where, "".join(rest)
    return table


def _recording(name: str, value: str, source: Path) -> tuple[Audio, int | None, str]:
    """Its audio, its channel and its conversation. Kaldi's paths start from the recipe, above the data folder."""
    folders = [Path.cwd(), source, *source.absolute().parents]
    if pipe := SPH2PIPE.fullmatch(value):
        return Audio.file(name, typed_path(pipe[2], folders)), int(pipe[1]) - 1, Path(pipe[2]).stem
    if value.endswith("|"):
        return Audio(name, Source("command", value[:-1].strip())), None, name
    return Audio.file(name, typed_path(value, folders)), None, name
