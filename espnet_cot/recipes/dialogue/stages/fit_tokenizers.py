"""Stage 4: centroids and the text tokenizer, fitted on the training set or taken from what training starts from."""

import itertools
import logging

from espnet_cot.console.errors import UserError
from espnet_cot.data.manifests import read_utterances
from espnet_cot.models.speechlm.base_conf import names_base
from espnet_cot.models.speechlm.description import TEXT_TOKENIZER
from espnet_cot.models.speechlm.sequences.text import (
    BackboneTokenizer,
    SentencePieces,
    TextTokenizer,
    load_text_tokenizer,
)
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.centroids import make_centroids
from espnet_cot.recipes.dialogue.opuslm import import_model
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.starting_point import (
    describe_base_model,
    description_of,
    speechlm_folder,
    starting_point,
)
from espnet_cot.recipes.dialogue.tables import text_table

log = logging.getLogger(__name__)

MOST_LINES = 1_000_000  # of plain text, for SentencePiece holds all that it is fitted on


def run(recipe: Recipe) -> None:
    model = recipe.settings.model
    if recipe.settings.units.ssl:
        make_centroids(recipe)
    if model.opuslm:
        import_model(recipe, model.opuslm)
    if names_base(model.init):
        describe_base_model(recipe)
    if recipe.is_from_base and not recipe.is_surveying:
        _require_the_talker_s_streams(recipe)
    plain_text = text_table(recipe, "train").single_turns if recipe.settings.plain_text else []
    if model.starts_from_speechlm or model.backbone:
        plan = recipe.plan(artifacts.TEXT, starting_point(recipe))
    else:
        inputs = [artifacts.data("train"), *([artifacts.plain_text("train")] if plain_text else [])]
        plan = recipe.plan(artifacts.TEXT, {"pieces": model.scratch.text_pieces}, *inputs)
    if not recipe.needs_doing(plan):
        return
    tokenizer: TextTokenizer
    if start := speechlm_folder(recipe):
        tokenizer = load_text_tokenizer(start / TEXT_TOKENIZER)
    elif model.backbone:
        tokenizer = BackboneTokenizer(model.backbone)
    else:
        lines = (each.turn for each in plain_text[:: 1 + len(plain_text) // MOST_LINES])
        turns = itertools.chain(read_utterances(recipe.path(artifacts.data("train"))), lines)
        tokenizer = SentencePieces.fit((text for turn in turns for text in turn.texts), model.scratch.text_pieces)
    with plan.building() as folder:
        tokenizer.save(folder)
    log.info("%d text pieces", tokenizer.size)


def _require_the_talker_s_streams(recipe: Recipe) -> None:
    """Now, and not once the corpus has been tokenized."""
    description, units = description_of(recipe), recipe.settings.units
    if description and (needed := description.speech_tokenizer.settings).all_streams != units.all_streams:
        raise UserError(f"wrong speech tokenizer: the base model's talker makes {needed}, and `units` names {units}")
