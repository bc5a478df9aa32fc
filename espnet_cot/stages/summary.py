"""What a run prints last: the results, replies to listen to, and how to try one's own wav."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.launch.shards import read_records
from espnet_cot.reporting.documents import markdown
from espnet_cot.reporting.names import CODEC
from espnet_cot.reporting.tables import Table, headlines
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.report_files import LISTENING_PAGE, PAGE
from espnet_cot.stages.results import gather
from espnet_cot.stages.workshop import Workshop

SHOWN_REPLIES = 3


def run(recipe: Recipe) -> None:
    results, set_name = gather(recipe), recipe.test_sets[0]
    tag = next(iter(recipe.systems), CODEC)
    if not any((each.about.tag, each.set_name) == (tag, set_name) for each in results.scored):
        return
    print_tables(recipe, map(headlines, results.sets))
    speech = recipe.path(products.speech(tag, set_name))
    turns = {exchange.id: exchange.turn.text for exchange in read_exchanges(recipe.path(products.data(set_name)))}
    if records := read_records(speech):
        print(f"Replies to listen to (all are under {typed(speech)}):")
    for record in records[:SHOWN_REPLIES]:
        reply = "" if record["spoken_text"] is None else f" -> {record['spoken_text']!r}"
        print(f"  {typed(speech / record['shard'] / record['selected'])}\n    {turns[record['id']]!r}{reply}")
    for trained in list(recipe.trained)[:1]:
        model = typed(recipe.path(products.model(trained)))
        print(f"\nTry your own wav:\n  {command()} respond --model {model} your.wav --out replies")


def print_tables(recipe: Workshop, tables: Iterable[Table]) -> None:
    print(f"\n{markdown(tables)}", end="")
    if (recipe.root / "exp/RESULTS.md").is_file():
        print(f"Every metric is in {typed(recipe.root / 'exp/RESULTS.md')}.")
        shared, private = (typed(recipe.path(products.REPORT) / name) for name in (PAGE, LISTENING_PAGE))
        print(
            f"The page to share is {shared}.\nTo listen, open {private}, which holds the corpus's words and voices.\n"
        )


def typed(path: Path) -> str:
    return shlex.quote(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))


def command() -> str:
    script = Path(sysconfig.get_path("scripts")) / "espnet-cot"
    if shutil.which("espnet-cot") == str(script):
        return "espnet-cot"
    return typed(script) if script.is_file() else f"{shlex.quote(sys.executable)} -m espnet_cot"
