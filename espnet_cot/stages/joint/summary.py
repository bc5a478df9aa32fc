"""What a run prints last: the results, and how to try the model."""

from espnet_cot.joint.description import Description
from espnet_cot.reporting.joint_tables import headlines
from espnet_cot.stages import products
from espnet_cot.stages.joint.pack import usage
from espnet_cot.stages.joint.recipe import JointRecipe
from espnet_cot.stages.results import gather
from espnet_cot.stages.summary import command, print_tables, typed


def run(recipe: JointRecipe) -> None:
    print_tables(recipe, (table for each in gather(recipe).sets for table in headlines(each)))
    for tag in list(recipe.trained)[:1]:
        if (model := recipe.path(products.model(tag))).is_dir():
            print("Try it:", *usage(Description.read(model), f"  {command()}", typed(model)), sep="\n")
