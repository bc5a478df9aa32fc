"""Lhotse manifests, found in a folder or made by one of Lhotse's own recipes."""

import functools
import gzip
import importlib
import inspect
import json
import re
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.ledger import Audio, Ledger, Row
from espnet_cot.data.manifests import LABELS
from espnet_cot.data.sources import Source
from espnet_cot.files.records import Record
from espnet_cot.files.search import files_below, typed_path

MANIFEST = re.compile(r".*\.jsonl?(\.gz)?")
SET_WORDS = {"test": "test", "eval": "test", "dev": "dev", "valid": "dev", "train": "train"}

Found = tuple[str, Record, str | None]  # where, the record, and the set that its file is named after


def read_lhotse(source: Path, ledger: Ledger) -> None:
    recordings, supervisions = _collect(source, ledger)
    folders, calls = [Path.cwd(), source, *source.absolute().parents], defaultdict(list)
    locate = functools.cache(lambda path: typed_path(path, folders))
    for where, record, set_name in supervisions:
        try:
            audio, channel = _audio(recordings, record, locate)
            own = record.get("custom") or {}
            custom = {key: own[key] for key in (*sorted(LABELS), "clock_shift", *ledger.settings.texts) if key in own}
            speaker = str(record.get("speaker") or f"{audio.name}-{channel}")
            times = float(record["start"]), round(record["start"] + record["duration"], 8)
            row = Row(
                where,
                audio,
                channel,
                speaker,
                *times,
                str(record.get("text") or ""),
                ({"set": set_name} if set_name else {}) | custom,
                str(record["id"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            ledger.problems.fault(
                where, "unreadable row", f"it has no {error}" if isinstance(error, KeyError) else error
            )
            continue
        calls[str(own.get("conversation", record["recording_id"]))].append(row)
    ledger.add_all(calls)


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
    for where, cut, set_name in [] if supervisions else cuts:
        try:
            recordings.setdefault(cut["recording"]["id"], cut["recording"])
            supervisions += [
                (where, each | {"start": each["start"] + cut["start"]}, set_name) for each in cut["supervisions"]
            ]
        except (KeyError, TypeError):
            ledger.problems.fault(where, "unreadable row", "a cut needs one recording of its own")
    if not supervisions:
        raise UserError(f"{source}: holds no Lhotse supervisions or cuts (.jsonl.gz, .jsonl or .json)")
    return recordings, supervisions


def _records(files: list[Path]) -> Iterator[Found]:
    for path in files:
        words = re.split(r"[\W_]+", path.name.lower())
        set_name = next((name for word, name in SET_WORDS.items() if word in words), None)
        yield from ((where, record, set_name) for where, record in _entries(path) if isinstance(record, dict))


def _entries(path: Path) -> Iterator[tuple[str, Any]]:
    where = str(path)
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if ".jsonl" not in path.suffixes:
                yield from ((f"{path}: entry {number}", entry) for number, entry in enumerate(json.load(file), 1))
                return
            for number, line in enumerate(file, 1):
                where = f"{path}:{number}"
                if line.strip():
                    yield where, json.loads(line)
    except (EOFError, RecursionError, TypeError, ValueError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{where}: not a whole Lhotse manifest ({error})") from None


def _audio(
    recordings: dict[str, Record], supervision: Record, locate: Callable[[str], Path]
) -> tuple[Audio, int | None]:
    """The one source that holds a supervision, and its channel there. Of several channels, the loudest is taken."""
    name, named = supervision["recording_id"], supervision.get("channel", 0)
    channels: list[Any] = named if isinstance(named, list) else [named]
    if name not in recordings:
        raise ValueError(f"missing audio: no recording is named {name}")
    if changes := {each["name"] for each in recordings[name].get("transforms") or ()} - {"Resample"}:
        raise ValueError(f"{name} is perturbed by {min(changes)}; import the plain recording")
    sources = recordings[name]["sources"]
    source = next((each for each in sources if {*channels} & {*each["channels"]}), None)
    if source is None or source["type"] not in ("file", "command"):
        raise ValueError(f"{name} has no file or command for channel {named}")
    own_name = name if len(sources) == 1 else f"{name}-{source['channels'][0]}"
    channel = source["channels"].index(channels[0]) if len(channels) == 1 else None
    if source["type"] == "command":
        return Audio(own_name, Source("command", source["source"])), channel
    return Audio.file(own_name, locate(source["source"])), channel
