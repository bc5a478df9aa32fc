"""A joint recipe as the stages see it, and the folders that only it has."""

from collections.abc import Iterator
from dataclasses import replace

from espnet_cot.config.loading import build
from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.pipeline.workspace import Artifact
from espnet_cot.recipes.common.artifacts import PACKING, REPORTING, SCORING
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.recipe import SHARED_STAGES, BaseRecipe
from espnet_cot.recipes.common.requirements import Need
from espnet_cot.recipes.common.systems import BaseSystem, SystemResolver
from espnet_cot.recipes.joint.settings import Settings, SystemSettings
from espnet_cot.reporting.names import VOCODER

TRAINING_SETS = ("train", "dev")
PLAIN_SPEECH = Artifact("dump/plain_speech", 5)
PLAIN_TEXT = Artifact("dump/plain_text", 6)


def mels(set_name: str) -> Artifact:
    return Artifact(f"dump/mel/{set_name}", 5)


def index(set_name: str) -> Artifact:
    return Artifact(f"dump/index/{set_name}", 6)


def trials(tag: str) -> Artifact:
    return Artifact(f"exp/{tag}/passes/trials", 9)


def choice(tag: str) -> Artifact:
    return Artifact(f"exp/{tag}/passes/choice", 9)


GENERATING = "recipes.joint.generation recipes.joint.metrics recipes.common.turn_audio"
CODE = {  # the modules that make each stage's folders, where they are not the dialogue template's
    3: "recipes.joint.stages.split",
    4: "recipes.joint.stages.alphabet",
    5: "recipes.joint.stages.log_mel recipes.common.turn_audio",
    6: "recipes.joint.stages.index",
    8: "recipes.joint.stages.train recipes.joint.stages.index -models.joint.vocoder",
    9: f"recipes.joint.stages.passes {GENERATING} scoring.measures",
    10: f"recipes.joint.stages.decode {GENERATING}",
    11: f"recipes.joint.stages.score recipes.joint.metrics {SCORING}",
    12: f"recipes.joint.stages.report {REPORTING}",
    13: f"recipes.joint.stages.pack {PACKING}",
}


class System(BaseSystem[Settings, SystemSettings]):
    pass


class JointRecipe(BaseRecipe):
    stages = (
        *(*SHARED_STAGES, "split", "alphabet", "log_mel", "index", "aligners", "train"),
        *("passes", "decode", "score", "report", "pack"),
    )
    settings: Settings
    systems: dict[str, System]
    trained: dict[str, System]
    floor: System

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags)
        layers = self._read_layers(BUNDLED / "conf/joint/systems.yaml", *flags.configs)
        self.settings, names = build(Settings, layers), flags.systems or ["joint"]
        self.resolver = SystemResolver(System, SystemSettings(), layers, self.settings, names, flags.tag, floor=VOCODER)
        systems, self.floor = [self._system(name) for name in self.resolver.chosen], self.resolver.system(VOCODER)
        self.systems = {system.tag: system for system in systems}
        self.trained = {system.owner.tag: system.owner for system in systems}
        self.aligners = {tag: aligner for tag, system in self.trained.items() if (aligner := self._aligner_of(system))}
        self._take_sets(self.settings.sets_with(drawn_test=self.settings.split.test_share > 0))

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        for system in (*self.systems.values(), self.floor):
            yield Need([9, 10], "vocoder.model", system.settings.vocoder.model)
        for system in self.systems.values():
            decode, tasks = system.settings.decode, system.owner.settings.train.tasks
            if {"tts", "st2s"} <= {*tasks} and decode.unmasked and not decode.tts_passes:  # passes to choose among
                yield Need([9], "score.dev_judge", self.settings.score.dev_judge)

    def code_of(self, artifact: Artifact) -> str:
        return super().code_of(replace(artifact, code=CODE.get(artifact.stage, artifact.code)))

    def _system(self, name: str) -> System:
        entries, system = self.settings.systems, self.resolver.system(name)
        if unknown := [each for each in (name, system.owner.name) if each not in entries]:
            names = dict.fromkeys([*(entry.group for entry in entries.values()), *entries])
            raise UserError(f"unknown system {unknown[0]}; choose from {', '.join(names)}")
        if system.settings.model.stack != self.settings.model.stack:
            raise UserError(f"systems.{name}: model.stack is the same for all systems; set it for the recipe")
        return system

    def _aligner_of(self, system: System) -> System | None:
        if "stt" in system.settings.train.tasks:
            return None
        aligner = self._system(system.entry.aligner).owner if system.entry.aligner else None
        if aligner is None or "stt" not in aligner.settings.train.tasks:
            raise UserError(f"systems.{system.name}.aligner must name a system with the task stt, to align its speech")
        return aligner
