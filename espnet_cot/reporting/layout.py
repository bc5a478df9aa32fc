"""What differs between the reports of the two templates."""

from collections.abc import Callable
from dataclasses import dataclass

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
