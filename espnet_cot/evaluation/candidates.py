"""The models to evaluate and the judge, with their checked settings, and a key of all that outputs depend on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.config.loading import build, override_layer
from espnet_cot.config.section import Section
from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import files_digest, weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.models.folder import is_joint, locate_model
from espnet_cot.models.inference_settings import BaseModelSettings, InferenceSettings, JointInferenceSettings
from espnet_cot.models.speechlm.base_conf import names_base
from espnet_cot.pipeline.code import code_digest
from espnet_cot.scoring.settings import JudgeSettings

USUAL_JUDGE = "openai/whisper-small"  # the largest that a laptop bears
FIRST_SAMPLE = "decode.samples=1"  # as speech_* is in a recipe
JUDGE_KEYS = ("judge", "judge_library", "judge_precision", "batch_size", "resamples")


class _Scoring(Section):
    score: JudgeSettings = JudgeSettings(judge=USUAL_JUDGE)


@dataclass(frozen=True)
class Replying:
    """What every reply is given beside its recording."""

    voice: str | None
    given: Mapping[str, str]


@dataclass(frozen=True)
class Candidate:
    name: str  # as it was typed
    overrides: list[str]
    replying: Replying | None  # or else it only transcribes
    samples: int
    key: str


def judge_settings(overrides: Sequence[str]) -> JudgeSettings:
    layers = [override_layer(each) for each in overrides if _group(each) == "score"]
    settings = build(_Scoring, layers).score
    for layer in layers:
        if unused := layer.values["score"].keys() - JUDGE_KEYS:
            raise UserError(f"{layer.origin}: {unused.pop()} is for recipes; here score has {', '.join(JUDGE_KEYS)}")
    return settings


def candidates(names: Sequence[str], overrides: Sequence[str], replying: Replying | None) -> list[Candidate]:
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"--model {twice[0]}: is given twice")
    for_base = [each for each in overrides if _group(each) != "score"]
    # The base's parts mean nothing to the models that it is compared with.
    for_others = [each for each in for_base if _group(each) != "model" or not any(map(names_base, names))]
    return [_candidate(name, for_base if names_base(name) else for_others, replying) for name in names]


def _candidate(name: str, overrides: list[str], replying: Replying | None) -> Candidate:
    folder = None if names_base(name) else locate_model(name)
    settings: InferenceSettings | JointInferenceSettings
    if folder and is_joint(folder):
        settings = JointInferenceSettings.read(folder, overrides)
        replying, samples, parts = None, 1, [str(folder)]
    else:
        overrides = [FIRST_SAMPLE, *overrides]
        settings, parts = (InferenceSettings.read(folder, overrides), [str(folder)]) if folder else _base(overrides)
        samples, parts = settings.decode.samples, [*parts, settings.select.model]
    made_from = (
        settings.model_dump(exclude={"decode"}),
        settings.decode.for_outputs(),
        [weights_digest(part) for part in parts],
        replying and [replying, replying.voice and files_digest([Path(replying.voice)])],
        code_digest(["evaluation.decoding"]),
    )
    return Candidate(name, overrides, replying, samples, fingerprint(made_from))


def _base(overrides: list[str]) -> tuple[InferenceSettings, list[str]]:
    """Its settings, and the names of its parts."""
    settings = BaseModelSettings.from_conf(overrides)
    base = settings.model.base
    return settings, [base.chat, base.recogniser, str(base.talker_folder)] if base else []


def _group(assignment: str) -> str:
    return next(iter(override_layer(assignment).values))
