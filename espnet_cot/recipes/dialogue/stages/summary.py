"""What a run prints last: the results, replies to listen to, and how to try one's own wav."""

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.results.gathering import gather
from espnet_cot.recipes.common.results.summary import command, print_tables, typed
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.reporting.tables import headlines

SHOWN_REPLIES = 3


def run(recipe: Recipe) -> None:
    results, set_name = gather(recipe), recipe.test_sets[0]
    tag = next(iter(recipe.systems), recipe.floor.tag)
    if not any((each.about.tag, each.set_name) == (tag, set_name) for each in results.scored):
        return
    print_tables(recipe, map(headlines, results.sets))
    speech = recipe.path(artifacts.speech(tag, set_name))
    turns = {exchange.id: exchange.turn.text for exchange in read_exchanges(recipe.path(artifacts.data(set_name)))}
    if records := read_records(speech):
        print(f"Replies to listen to (all are under {typed(speech)}):")
    for record in records[:SHOWN_REPLIES]:
        reply = "" if record["spoken_text"] is None else f" -> {record['spoken_text']!r}"
        print(f"  {typed(speech / record['shard'] / record['selected'])}\n    {turns[record['id']]!r}{reply}")
    for trained in list(recipe.trained)[:1]:
        model = typed(recipe.path(artifacts.model(trained)))
        print(f"\nTry your own wav:\n  {command()} respond --model {model} your.wav --out replies")
