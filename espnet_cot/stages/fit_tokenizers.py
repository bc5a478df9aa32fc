"""Stage 4: the text tokenizer, fitted on the training set or taken from the model that training starts from."""

import logging

from espnet_cot.data.manifests import read_utterances
from espnet_cot.speechlm.description import TEXT_TOKENIZER, locate_model
from espnet_cot.speechlm.text import BackboneTokenizer, SentencePieces, TextTokenizer, load_text_tokenizer
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.starting_point import starting_point

log = logging.getLogger(__name__)


def run(recipe: Recipe) -> None:
    model, train = recipe.settings.model, products.data("train")
    if model.init or model.backbone:
        work = recipe.work(products.TEXT, starting_point(model))
    else:
        work = recipe.work(products.TEXT, {"pieces": model.scratch.text_pieces}, train)
    if not recipe.needs_doing(work):
        return
    tokenizer: TextTokenizer
    if model.init:
        tokenizer = load_text_tokenizer(locate_model(model.init) / TEXT_TOKENIZER)
    elif model.backbone:
        tokenizer = BackboneTokenizer(model.backbone)
    else:
        texts = (text for turn in read_utterances(recipe.path(train)) for text in turn.texts)
        tokenizer = SentencePieces.fit(texts, model.scratch.text_pieces)
    with work.building() as folder:
        tokenizer.save(folder)
    log.info("%d text pieces", tokenizer.size)
