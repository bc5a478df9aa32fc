"""The extras and models that a run's stages need, so that it can say at its start what it lacks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import why_out_of_reach
from espnet_cot.models.speechlm.base_conf import names_base
from espnet_cot.models.speechlm.sequences.fields import modality_of
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.scoring.settings import JudgeSettings

EXTRAS = {"espnet": ("espnet2",), "mini": ("piper", "onnx"), "utmos": ("torchaudio",), "whisper": ("whisper",)}


@dataclass(frozen=True)
class Need:
    stages: Collection[int]
    setting: str
    model: str | None = None
    extra: str | None = None
    may_be_file: bool = False


def require_all(recipe: Recipe | JointRecipe, first: int, last: int) -> None:
    """Of stages `first` to `last`. The models of optional scores are left out, for those are then not computed."""
    own = _of_dialogue(recipe) if isinstance(recipe, Recipe) else _of_joint(recipe)
    needs = [need for need in (*_of_both(recipe), *own) if any(first <= stage <= last for stage in need.stages)]
    faults = [
        f"{need.setting} needs the extra [{need.extra}]: install espnet-cot with it"
        + ", on Python 3.12 or newer" * (need.extra == "espnet")
        for need in needs
        if need.extra and not all(map(find_spec, EXTRAS[need.extra]))
    ]
    ask = cache(why_out_of_reach)
    faults += [
        f"{need.setting} is {need.model}: {cause}"
        for need in needs
        if need.model and (cause := ask(need.model, may_be_file=need.may_be_file))
    ]
    if faults:
        listed = " ".join(f"({number}) {fault}." for number, fault in enumerate(dict.fromkeys(faults), 1))
        raise UserError(f"stages {first} to {last} cannot run; supply each of these, or change its setting. {listed}")


def _of_both(recipe: Recipe | JointRecipe) -> Iterator[Need]:
    if any(corpus.kind == "mini" for corpus in recipe.settings.corpora.values()):
        yield Need([1], "the corpus mini", extra="mini")
    yield _judge(recipe.settings.score, 11)
    if recipe.settings.score.utmos:
        yield Need([11], "score.utmos", extra="utmos")


def _judge(score: JudgeSettings, stage: int) -> Need:
    if score.judge_library == "transformers":
        return Need([stage], "score.judge", score.judge)
    # openai-whisper has names of its own, such as `large`.
    return Need([stage], "score.judge", score.judge if "/" in score.judge else None, "whisper")


def _of_dialogue(recipe: Recipe) -> Iterator[Need]:
    units, model = recipe.settings.units, recipe.settings.model
    yield Need([3], "turns.restore_with", recipe.settings.turns.restore_with)
    starting = [] if model.starts_from_speechlm else [7 if recipe.pretrain_mix else 8]
    tokenizing = [*[4] * bool(units.ssl), 5, *starting, 9, 10]
    tokenizers: list[tuple[str, str, str]] = [("units.model", units.model, units.kind)] * units.has_codec
    if units.ssl:
        tokenizers.append(("units.ssl.model", units.ssl.model, units.ssl.library))
        yield Need([4], "units.ssl.centroids", units.ssl.centroids, may_be_file=True)
    for setting, name, library in tokenizers:
        yield Need(tokenizing, setting, name, "espnet" if library == "espnet" else None, library == "espnet")
    yield Need([4], "model.opuslm", model.opuslm, may_be_file=True)
    if starting:
        yield Need([4, *starting], "model.backbone", model.backbone)
    elif not names_base(model.init):
        yield Need(range(4, 9), "model.init", model.init)
    elif model.base:
        yield Need([4, 6, 8, 9], "model.base.chat", model.base.chat)
        yield Need([4, 6, 8, 9], "model.base.talker", str(model.base.talker_folder.absolute()))
        yield Need([5], "model.base.recogniser", model.base.recogniser)
    for system in recipe.systems.values():
        own, speaks = system.settings, system.source == "cascade"
        if system.source == "cascade":
            yield Need([9, 10], "cascade.asr", None if own.test.gives_transcript else own.cascade.asr)
            yield Need([9, 10], "cascade.llm", own.cascade.llm)
            yield Need([9, 10], "cascade.voice", own.cascade.voice, "mini", may_be_file=True)
        elif system.source == "speechlm":
            speaks = units.has_codec and modality_of(recipe.chains[system.chain].targets[-1]) == "speech"
        if speaks and own.decode.samples > 1:
            yield _judge(own.score, 10) if own.select.by_judge else Need([10], "select.model", own.select.model)


def _of_joint(recipe: JointRecipe) -> Iterator[Need]:
    for system in (*recipe.systems.values(), recipe.floor):
        yield Need([9, 10], "vocoder.model", system.settings.vocoder.model)
    for system in recipe.systems.values():
        decode, tasks = system.settings.decode, system.owner.settings.train.tasks
        if {"tts", "st2s"} <= {*tasks} and decode.unmasked and not decode.tts_passes:  # it has passes to choose among
            yield Need([9], "score.dev_judge", recipe.settings.score.dev_judge)
