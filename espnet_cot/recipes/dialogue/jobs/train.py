"""A phase of training: the model that it starts from, its loop, and the folder that it leaves."""

import functools
import logging
from pathlib import Path

import torch

from espnet_cot.accel.devices import count_parameters
from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.description import Description
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.learning.restoring import links_not_improved
from espnet_cot.models.speechlm.learning.task import ChainTask
from espnet_cot.models.speechlm.network.chat_model import ChatLM
from espnet_cot.models.speechlm.network.lora import add_adapters
from espnet_cot.models.speechlm.sequences.datasets import BaseDataset
from espnet_cot.models.speechlm.sequences.text import load_text_tokenizer
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.dialogue.drafts import phrases_of
from espnet_cot.recipes.dialogue.jobs.dev_examples import decode_dev_examples
from espnet_cot.recipes.dialogue.phase import Phase
from espnet_cot.recipes.dialogue.rehearsal import rehearsed
from espnet_cot.recipes.dialogue.stages import index
from espnet_cot.recipes.dialogue.stages.tokenize import identity_of, load_tokenizer_of
from espnet_cot.training.checkpoints import Progress, load_kept_weights
from espnet_cot.training.loop import train
from espnet_cot.training.ranks import Ranks

log = logging.getLogger(__name__)


def save(phase: Phase, run_folder: Path, folder: Path, progress: Progress) -> None:
    bundle = _starting_model(phase)
    merge = add_adapters(bundle.model, phase.settings.lora) if phase.settings.lora else lambda: None
    load_kept_weights(run_folder, bundle.model, but=_restored(phase, progress))
    merge()
    if not phase.recipe.is_from_base:  # the talker's voices have names
        bundle.voice = index.load_examples(phase.recipe, "train").typical_voice()
    bundle.save(folder, phase.recipe.path(artifacts.CENTROIDS))


def _restored(phase: Phase, progress: Progress) -> tuple[str, ...]:
    """The prefixes of the weights that stay as they started."""
    if not phase.recipe.is_from_base or phase.settings.keep == "last":
        return ()
    figures, chain = {each["step"]: each for each in progress.history}, phase.chain
    links = links_not_improved(chain, figures[0], figures[progress.kept_step])
    for task in links:
        log.info("Link %s did no better on dev, and stays as it was", task)
    return tuple(prefix for prefixes in links.values() for prefix in prefixes)


def run_loop(phase: Phase, folder: Path, device: str, ranks: Ranks) -> Progress:
    recipe, settings, bundle = phase.recipe, phase.settings, _starting_model(phase)
    train_parts = index.load_indexed(recipe, "train", phase.mix)
    main_parts = [part for part in train_parts if part.chain is phase.chain]
    train_parts += rehearsed(recipe, settings, main_parts, bundle.renderer) if main_parts else []
    dev_parts = index.load_indexed(recipe, "dev", dict.fromkeys(phase.dev_chains, 1.0))
    if (longest := max(part.lengths.max() for part in (*train_parts, *dev_parts))) > bundle.model.max_rows:
        raise UserError(f"an example has {longest} rows; set model.max_rows to the backbone's {bundle.model.max_rows}")
    millions = count_parameters(bundle.model) / 1e6
    if settings.lora:
        add_adapters(bundle.model, settings.lora)
    task = ChainTask(bundle, train_parts, dev_parts, settings)
    if ranks.rank == 0:
        log.info("%.1fM parameters, %d batches an epoch, in %s", millions, len(task.schedule.epoch(0)), folder)
    examples = functools.partial(decode_dev_examples, bundle, dev_parts[0], recipe.path(artifacts.CENTROIDS))
    return train(bundle.model, task, settings, folder, device, ranks, examples)


def _starting_model(phase: Phase) -> Bundle:

    recipe, model = phase.recipe, phase.recipe.settings.model
    identity, chain = identity_of(recipe, "train"), phase.chain
    torch.manual_seed(phase.settings.seed)
    if folder := phase.start_folder:
        Description.read(folder).require_tokenizer(identity, folder)
        bundle = Bundle.load(folder, "cpu")
    else:
        text = load_text_tokenizer(recipe.path(artifacts.TEXT))
        bundle = Bundle.create(model, text, identity, load_tokenizer_of(recipe, "train", "cpu").codebooks, chain)
    bundle.prepare_for_chain(chain, [recipe.chains[name] for name in phase.mix], index.voice_frames(recipe, "train"))
    if isinstance(bundle.model, ChatLM):
        examples = index.load_examples(recipe, "train")
        assert isinstance(examples, BaseDataset)
        bundle.model.get_used_to(examples.typical_turns())
        for name in reversed(model.learn_voices):  # the last to be added is the default
            bundle.add_voice(name, examples.speech_of(name))
        if model.learn_phrases:
            bundle.description = bundle.description.with_parts(phrases=phrases_of(recipe))
    return bundle
