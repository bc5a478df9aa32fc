"""`mini`: synthetic calls, recorded in batches that are each reused on their own."""

import logging
from pathlib import Path

from espnet_cot.corpora.mini_script import RECALL_EXCHANGES, Lines, pace_script, recall_script, script
from espnet_cot.corpora.settings import MiniSettings
from espnet_cot.files.fingerprints import seed_from
from espnet_cot.files.records import Record, write_json

log = logging.getLogger(__name__)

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


def fetch_voices() -> None:
    from espnet_cot.corpora.mini_voices import voice_files

    voice_files()


def record(batch: Record, folder: Path) -> None:
    from espnet_cot.corpora.mini_voices import VOICES, Voices

    set_name, first = batch["set"] + batch.get("kind", ""), batch["first"]
    per_call = RECALL_EXCHANGES if batch.get("kind") == "_recall" else EXCHANGES_PER_CALL
    lines: list[Lines] = batch["lines"]
    voices, calls = Voices(seed_from(set_name, first)), {}
    (folder / AUDIO).mkdir()
    for start in range(0, len(lines), per_call):
        number = (first + start) // per_call + 1
        name = f"{set_name}{number:04d}"
        user, agent = list(VOICES)[:: 1 if number % 2 else -1]  # the two voices take both roles
        exchanges = lines[start : start + per_call]
        calls[name] = voices.record_call(
            folder / AUDIO / f"{name}.flac", exchanges, user, agent, by_phone=number % 5 == 0
        )
    write_json(folder / UTTERANCES, calls)
    log.info("Spoke %s exchanges %d to %d", set_name, first + 1, first + len(lines))
