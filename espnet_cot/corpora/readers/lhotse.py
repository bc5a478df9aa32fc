"""Lhotse manifests, found in a folder or made by one of Lhotse's own recipes."""

import functools
import importlib
import inspect
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.formats.entries import Spellings, seconds
from espnet_cot.corpora.formats.json_lines import json_values
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.data.manifests import LABELS
from espnet_cot.data.sources import Source
from espnet_cot.files.records import Record
from espnet_cot.files.search import files_below, typed_path

MANIFEST = re.compile(r".*\.jsonl?(\.gz)?", re.IGNORECASE)
# Lhotse's recipes drop the conversation where each turn has a file, but leave it in the recording's id.
CONVERSATION_IN_ID = re.compile(r"(dailytalk)_(?P<turn>\d+)_\d+_(d\d+)")
SET_WORDS = {"test": "test", "eval": "test", "dev": "dev", "valid": "dev", "val": "dev", "train": "train"}

Found = tuple[str, Record, str | None]  # where, the record, and the set that its file is named after


def read_lhotse(source: Path, ledger: Ledger) -> None:
    recordings, supervisions = _collect(source, ledger)
    folders, calls = [Path.cwd(), source, *source.absolute().parents], defaultdict(list)
    locate = functools.cache(lambda path: typed_path(path, folders))
    spellings: dict[str, Spellings] = defaultdict(Spellings)
    for where, record, set_name in supervisions:
        try:
            audio, channel = _audio(recordings, record, locate)
            labels, in_id = record.get("custom") or {}, CONVERSATION_IN_ID.fullmatch(str(record["recording_id"]))
            call = str(labels.get("conversation", f"{in_id[1]}_{in_id[3]}" if in_id else record["recording_id"]))
            kept = (*sorted(LABELS), "clock_shift", *ledger.settings.texts)
            custom = ({"set": set_name} if set_name else {}) | {key: labels[key] for key in kept if key in labels}
            speaker = str("" if record.get("speaker") is None else record["speaker"]).strip()
            speaker = spellings[call](speaker) or ("" if channel is None else f"{audio.name}-{channel}")
            start, text = _time(record["start"]), str(record.get("text") or "")
            end = round(start + _time(record["duration"]), 8)
            row = Row(where, audio, channel, speaker, start, end, text, custom, str(record["id"]))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            detail = f"it has no {error}" if isinstance(error, KeyError) else error
            ledger.problems.fault(where, "unreadable row", detail)
            continue
        calls[call].append((int(in_id["turn"]) if in_id else 0, row))
    ledger.add_all({call: [row for _, row in sorted(rows, key=lambda pair: pair[0])] for call, rows in calls.items()})


def _time(value: object) -> float:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else seconds(str(value))


def read_lhotse_recipe(source: Path, ledger: Ledger) -> None:
    kind = ledger.settings.kind
    with tempfile.TemporaryDirectory() as folder:
        try:
            module = importlib.import_module(f"lhotse.recipes.{kind}")
            functions = dict(inspect.getmembers(module, inspect.isfunction))
            prepare = functions.get(f"prepare_{kind}") or next(
                f for n, f in functions.items() if n.startswith("prepare_")
            )
            prepare(source.absolute(), output_dir=Path(folder), **ledger.settings.options)
        except Exception as error:  # a recipe may raise anything
            raise UserError(
                f"{source}: Lhotse's recipe {kind} failed ({type(error).__name__}: {' '.join(str(error).split())})"
            ) from error
        read_lhotse(Path(folder), ledger)


def _collect(source: Path, ledger: Ledger) -> tuple[dict[str, Record], list[Found]]:
    """Manifests are told apart by content. Cuts count only where there are no supervisions of their own."""
    files = [path for path in files_below(source) if MANIFEST.fullmatch(path.name) and source in (path, path.parent)]
    recordings: dict[str, Record] = {}
    supervisions: list[Found] = []
    cuts: list[Found] = []
    for where, record, set_name in _records(files):
        if "supervisions" in record or "tracks" in record:
            cuts.append((where, record, set_name))
        elif "sources" in record and recordings.setdefault(record.get("id", ""), record) != record:
            ledger.problems.fault(where, "duplicate id", record.get("id"))
        elif "recording_id" in record and "storage_type" not in record:
            supervisions.append((where, record, set_name))
    seen: set[tuple[object, ...]] = set()
    for where, cut, set_name in [] if supervisions else cuts:
        try:
            recordings.setdefault(cut["recording"]["id"], cut["recording"])
            for each in cut["supervisions"]:
                start = round(_time(each["start"]) + _time(cut["start"]), 8)
                # A supervision that crosses a window's edge is whole in both windows, maybe under two ids.
                key = cut["recording"]["id"], round(start, 3), *map(str, map(each.get, ("duration", "channel", "text")))
                if key not in seen:
                    seen.add(key)
                    supervisions.append((where, each | {"start": start, "recording_id": key[0]}, set_name))
        except (KeyError, TypeError, ValueError) as error:
            detail = error if isinstance(error, ValueError) else "a cut needs a start, and one recording of its own"
            ledger.problems.fault(where, "unreadable row", detail)
    if not supervisions:
        raise UserError(f"{source}: holds no Lhotse supervisions or cuts (.jsonl.gz, .jsonl or .json)")
    return recordings, supervisions


def set_in_name(manifest: Path) -> str | None:
    words = re.split(r"[\W_]+", manifest.name.lower())
    return next((name for word, name in SET_WORDS.items() if word in words), None)


def _records(files: list[Path]) -> Iterator[Found]:
    for path in files:
        set_name = set_in_name(path)
        yield from ((where, record, set_name) for where, record in json_values(path) if isinstance(record, dict))


def _audio(
    recordings: dict[str, Record], supervision: Record, locate: Callable[[str], Path]
) -> tuple[Audio, int | None]:
    """The one source that holds a supervision, and its channel there. Of several channels, the loudest is taken."""
    name, named = supervision["recording_id"], supervision.get("channel", 0)
    channels = [int(float(each)) for each in (named if isinstance(named, list) else [named])]
    if name not in recordings:
        raise ValueError(f"missing audio: no recording is named {name}")
    if changes := {each["name"] for each in recordings[name].get("transforms") or ()} - {"Resample"}:
        raise ValueError(f"{name} is perturbed by {min(changes)}; import the plain recording")
    sources = [each | {"channels": [int(float(c)) for c in each["channels"]]} for each in recordings[name]["sources"]]
    source = next((each for each in sources if {*channels} & {*each["channels"]}), None)
    if source is None or (kind := source["type"].strip().lower()) not in ("file", "command"):
        raise ValueError(f"{name} has no file or command for channel {named}")
    source_name = name if len(sources) == 1 else f"{name}-{source['channels'][0]}"
    channel = source["channels"].index(channels[0]) if len(channels) == 1 else None
    if kind == "command":
        return Audio(source_name, Source("command", source["source"])), channel
    return Audio.file(source_name, locate(source["source"].strip())), channel
