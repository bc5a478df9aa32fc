"""The readers of corpora on disk, by kind."""

from collections.abc import Callable
from pathlib import Path

from espnet_cot.corpora.calls import read_calls
from espnet_cot.corpora.ledger import Ledger
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.errors import UserError

READERS: dict[str, Callable[[Path, CorpusSettings, Ledger], None]] = {"calls": read_calls}


def read_corpus(source: Path, settings: CorpusSettings) -> Ledger:
    if settings.kind not in READERS:
        raise UserError(f"{settings.kind} is made, not read: run stage 1 of its recipe")
    if not source.exists():
        raise UserError(f"{source}: no such folder")
    ledger = Ledger()
    READERS[settings.kind](source, settings, ledger)
    ledger.check(str(source), settings.max_dropped_share)
    return ledger
