"""Before the first stage of a run: say which settings will not take effect, because their stage is not run."""

from espnet_cot.files.records import Record
from espnet_cot.files.workspace import Product
from espnet_cot.stages import products
from espnet_cot.stages.check import note_unapplied
from espnet_cot.stages.joint.recipe import JointRecipe, choice, index, mels


def run(recipe: JointRecipe) -> None:
    settings = recipe.settings
    wanted: dict[Product, Record] = {
        products.data("train"): {"split": settings.split.model_dump()},
        mels("train"): {"mel": settings.mel.model_dump()},
        index("train"): {"utterances": settings.utterances.model_dump()},
    }
    for tag, system in recipe.trained.items():
        own = system.settings
        wanted[products.model(tag)] = own.model_dump(include={"model", "pairing"}) | {"phase": own.train.for_weights()}
    for tag, system in recipe.systems.items():
        wanted[choice(tag)] = {"decode": system.settings.decode.for_outputs()}
        for set_name in recipe.test_sets:
            wanted[products.speech(tag, set_name)] = system.settings.model_dump(include={"test", "vocoder"})
            wanted[products.scores(tag, set_name)] = {"score": settings.score.for_figures()}
    note_unapplied(recipe, wanted)
