"""The extras and models that a run's stages need, so that it can say at its start what it lacks."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import why_out_of_reach
from espnet_cot.scoring.settings import JudgeSettings

EXTRAS = {"espnet": ["espnet2"], "mini": ["piper", "onnx"], "utmos": ["torchaudio"]}  # any other is its own module


@dataclass(frozen=True)
class Need:
    stages: Collection[int]
    setting: str
    model: str | None = None
    extra: str | None = None
    may_be_file: bool = False


def require_all(all_needs: Iterable[Need], first: int, last: int) -> None:
    """Of stages `first` to `last`. The models of optional scores are left out, for those are then not computed."""
    needs = [need for need in all_needs if any(first <= stage <= last for stage in need.stages)]
    faults = [
        f"{need.setting} needs the extra [{need.extra}]: install espnet-cot with it"
        + ", on Python 3.12 or newer" * (need.extra == "espnet")
        for need in needs
        if need.extra and not all(map(find_spec, EXTRAS.get(need.extra, [need.extra])))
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


def judge_need(score: JudgeSettings, stage: int) -> Need:
    if score.judge_library == "transformers":
        return Need([stage], "score.judge", score.judge)
    # openai-whisper has names of its own, such as `large`.
    return Need([stage], "score.judge", score.judge if "/" in score.judge else None, "whisper")
