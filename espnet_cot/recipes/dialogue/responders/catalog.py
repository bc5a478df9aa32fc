"""The responders, by the source that a system names."""

from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.responders.outside import OutsideResponder
from espnet_cot.recipes.dialogue.responders.responder import Responder
from espnet_cot.recipes.dialogue.responders.speechlm import SpeechLmResponder
from espnet_cot.recipes.dialogue.responders.zero_shot import ZeroShotResponder
from espnet_cot.recipes.dialogue.systems import System

RESPONDERS: dict[str, type[Responder]] = {
    "speechlm": SpeechLmResponder,
    "zero_shot": ZeroShotResponder,
    "outside": OutsideResponder,
}


def responder_of(recipe: Recipe, system: System, set_name: str) -> Responder:
    return RESPONDERS[system.source](recipe, system, set_name)
