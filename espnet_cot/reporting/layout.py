"""What differs between the reports of the two templates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.data.manifests import Exchange
from espnet_cot.files.records import Record
from espnet_cot.reporting import joint_tables, tables
from espnet_cot.reporting.results import SetResults
from espnet_cot.reporting.tables import Table


@dataclass(frozen=True)
class Layout:
    legend: list[str]
    tables_of: Callable[[SetResults], list[Table]]
    every_metric: Callable[[SetResults], Table]
    has_replies: bool  # or else each utterance is transcribed, and its text spoken


DIALOGUE = Layout(tables.LEGEND, tables.tables_of, tables.every_metric, has_replies=True)
JOINT = Layout(joint_tables.LEGEND, joint_tables.tables_of, joint_tables.every_metric, has_replies=False)


@dataclass(frozen=True)
class Originals:
    """What a template gives the page to compare with."""

    exchanges: Sequence[Exchange]
    clips: Mapping[str, Mapping[str, Path]]  # by exchange: its `turn` and `reply`
    decoded: Callable[[str], list[Record]] = lambda _: []  # a system's records, with its texts before clean-up
