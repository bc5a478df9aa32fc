"""What a run prints last: the results, and how to try the model."""

from espnet_cot.models.joint.description import JointDescription
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.results.gathering import gather
from espnet_cot.recipes.common.results.summary import command, print_tables, typed
from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.recipes.joint.stages.pack import usage
from espnet_cot.reporting.joint_tables import headlines


def run(recipe: JointRecipe) -> None:
    print_tables(recipe, (table for each in gather(recipe).sets for table in headlines(each)))
    for tag in list(recipe.trained)[:1]:
        if (model := recipe.path(artifacts.model(tag))).is_dir():
            print("Try it:", *usage(JointDescription.read(model), f"  {command()}", typed(model)), sep="\n")
