"""The readers of corpora on disk, by kind. Settings are checked against them, so none may import torch on loading."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.dialogues.corpus import SpokenDialogues
from espnet_cot.corpora.labelling import Labeller
from espnet_cot.corpora.ledger import Ledger
from espnet_cot.corpora.readers.an4 import read_an4
from espnet_cot.corpora.readers.calls import read_calls
from espnet_cot.corpora.readers.eval2000 import read_eval2000
from espnet_cot.corpora.readers.fisher import read_fisher
from espnet_cot.corpora.readers.harper_valley import read_harper_valley
from espnet_cot.corpora.readers.kaldi import read_kaldi
from espnet_cot.corpora.readers.lhotse import read_lhotse, read_lhotse_recipe
from espnet_cot.corpora.readers.switchboard import read_switchboard
from espnet_cot.corpora.readers.table import read_table
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.settings import SplitSettings
from espnet_cot.files.local_code import local_function

READERS: dict[str, Callable[..., None]] = {
    "switchboard": read_switchboard,
    "fisher": read_fisher,
    "eval2000": read_eval2000,
    "harper_valley": read_harper_valley,
    "an4": read_an4,
    "calls": read_calls,
    "table": read_table,
    "kaldi": read_kaldi,
    "lhotse": read_lhotse,
}
KINDS = (*READERS, "dialogues", "mini")  # these two are synthetic, and any other is a Lhotse recipe


@dataclass(frozen=True)
class Preparation:
    """Where a corpus is prepared, and where models make what it lacks."""

    root: Path  # above `local/`
    transcripts: Path  # these two are folders, which outlast a run
    speech: Path
    split: SplitSettings  # a typed dialogue's set decides who says it
    ngpu: int = 0


def read_corpus(source: Path, settings: CorpusSettings, preparation: Preparation, prefix: str = "") -> Ledger:
    """`prefix` goes before every id."""
    if settings.kind == "mini":
        raise UserError("mini is made, not read: run stage 1 of its recipe")
    if not source.exists():
        raise UserError(f"{source}: no such file or folder")
    if settings.kind == "dialogues":
        return SpokenDialogues(source, settings, preparation.split, preparation.speech, prefix)
    ledger, read = Ledger(settings, prefix), READERS.get(settings.kind, read_lhotse_recipe)
    if settings.is_local:
        read = local_function(preparation.root, settings.kind, "read")
    elif read is read_calls:
        read = functools.partial(read, labeller=Labeller(settings, preparation.transcripts, preparation.ngpu))
    read(source, ledger)
    ledger.check(source)
    return ledger
