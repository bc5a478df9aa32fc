"""Stage 12: the tables and the page, with WER against the number of passes, and a few spectrograms."""

import functools

from espnet_cot.accel.deferred import deferred
from espnet_cot.recipes.common.results.report_files import write_report
from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.recipes.joint.stages.score import as_exchanges, real_clips
from espnet_cot.reporting.layout import JOINT, Originals


def run(recipe: JointRecipe) -> None:
    passes = deferred("recipes.joint.jobs.figures:passes", recipe)
    spectrograms = deferred("recipes.joint.jobs.figures:spectrograms", recipe)
    write_report(recipe, JOINT, functools.partial(_originals, recipe), passes, spectrograms)


def _originals(recipe: JointRecipe, set_name: str) -> Originals:
    clips = {name: {"turn": path} for name, path in real_clips(recipe, set_name).items()}
    return Originals(as_exchanges(recipe, set_name), clips)
