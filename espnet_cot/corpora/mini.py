"""`mini`: synthetic calls, recorded in batches that are each reused on their own."""

from collections.abc import Callable
from pathlib import Path

from espnet_cot.accel.deferred import deferred
from espnet_cot.corpora.mini_script import pace_script, recall_script, script
from espnet_cot.corpora.settings import MiniSettings
from espnet_cot.files.records import Record
from espnet_cot.models.external.piper import locate_voice

VOICES = ("ljspeech", "john")
EXCHANGES_PER_CALL = 4
# Batches are fixed, not cut by --nj, because Piper's noise follows the order of sentences within one.
EXCHANGES_PER_BATCH = 100
UTTERANCES, AUDIO = "utterances.json", "audio"


def batches(settings: MiniSettings) -> dict[str, Record]:
    """What each says, by name."""
    sizes = {"train": settings.train_exchanges, "dev": settings.dev_exchanges, "test": settings.test_exchanges}
    scripts = [(name, "", script(name, size)) for name, size in sizes.items()]
    scripts += [(name, "_recall", recall_script(name, calls)) for name, calls in settings.recall_calls.items()]
    scripts += [(name, "_pace", pace_script(name, calls)) for name, calls in settings.pace_calls.items()]
    found = {}
    for set_name, kind, lines in scripts:
        for first in range(0, len(lines), EXCHANGES_PER_BATCH):
            batch = {"set": set_name, "first": first, "lines": lines[first : first + EXCHANGES_PER_BATCH]}
            name = f"{set_name}{kind}{first // EXCHANGES_PER_BATCH + 1}"
            found[name] = batch | ({"kind": kind} if kind else {})
    return found


def voice_files() -> dict[str, tuple[Path, Path]]:
    return {name: locate_voice(name) for name in VOICES}


def recorder(batch: Record) -> Callable[[Path], None]:
    """Speaks it into a folder."""
    return deferred("corpora.mini_voices:record", batch)
