"""What a run prints last: the results, replies to listen to, and how to try one's own wav."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.launch.shards import read_records
from espnet_cot.reporting.documents import markdown
from espnet_cot.reporting.names import CODEC
from espnet_cot.reporting.tables import headlines
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.report import PAGE
from espnet_cot.stages.results import gather

SHOWN_REPLIES = 3


def run(recipe: Recipe) -> None:
    results, set_name = gather(recipe), recipe.test_sets[0]
    tag = next(iter(recipe.systems), CODEC)
    if not any((each.about.tag, each.set_name) == (tag, set_name) for each in results.scored):
        return
    print(f"\n{markdown(headlines(each) for each in results.sets)}", end="")
    if recipe.path(products.REPORT).is_dir():
        print(f"Every metric is in {_typed(recipe.root / 'exp/RESULTS.md')}.")
        print(f"To look and listen, open {_typed(recipe.path(products.REPORT) / PAGE)}.\n")
    speech = recipe.path(products.speech(tag, set_name))
    turns = {exchange.id: exchange.turn.text for exchange in read_exchanges(recipe.path(products.data(set_name)))}
    if records := read_records(speech):
        print(f"Replies to listen to (all are under {_typed(speech)}):")
    for record in records[:SHOWN_REPLIES]:
        reply = "" if record["spoken_text"] is None else f" -> {record['spoken_text']!r}"
        print(f"  {_typed(speech / record['shard'] / record['selected'])}\n    {turns[record['id']]!r}{reply}")
    for trained in list(recipe.trained)[:1]:
        model = _typed(recipe.path(products.model(trained)))
        print(f"\nTry your own wav:\n  {_command()} respond --model {model} your.wav --out replies")


def _typed(path: Path) -> str:
    return shlex.quote(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))


def _command() -> str:
    script = Path(sysconfig.get_path("scripts")) / "espnet-cot"
    if shutil.which("espnet-cot") == str(script):
        return "espnet-cot"
    return _typed(script) if script.is_file() else f"{shlex.quote(sys.executable)} -m espnet_cot"
