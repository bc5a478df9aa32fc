"""Stage 12: `exp/RESULTS.md`."""

import json
import logging
from importlib.metadata import version

from espnet_cot.files.atomic import write_text
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.results import rows_of, scored, tables, write_results

log = logging.getLogger(__name__)

LEGEND = """\
Figures are in percent, with 95% intervals from resampling conversations. `speech_*` is the first sample, and
`selected_speech_*` the one that the selector picked. Speech WER is against the system's own reply text; ROUGE is
against the human reply. `codec` is the human reply passed through the speech tokenizer: the floor for speech WER.
"""


def run(recipe: Recipe) -> None:
    for tag in recipe.systems:
        for set_name in recipe.test_sets:
            recipe.require(products.scores(tag, set_name))
    write_results(recipe)
    pairs = scored(recipe)
    versions = ", ".join(f"{name} {version(name)}" for name in ("espnet-cot", "torch", "transformers"))
    settings = "".join(_settings(recipe, *pair) for pair in pairs)
    path = recipe.root / "exp/RESULTS.md"
    write_text(path, f"# Results\n\n{LEGEND}\n{tables(rows_of(recipe, pairs))}\n## Settings\n\n{versions}\n{settings}")
    log.info("Wrote %s", path)


def _settings(recipe: Recipe, tag: str, set_name: str) -> str:
    """From the stamps: what made these figures, whatever conf says now."""
    made = {"score": products.scores(tag, set_name)}
    if tag != products.CODEC:
        made = {
            "train": products.model(tag),
            "decode": products.decoded(tag, set_name),
            "select": products.speech(tag, set_name),
        } | made
    lines = "".join(f"    {step}: {json.dumps(recipe.stamp(product).settings)}\n" for step, product in made.items())
    return f"\n`{tag}` on {set_name}:\n\n{lines}"
