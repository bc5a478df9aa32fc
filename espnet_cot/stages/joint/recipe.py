"""A joint recipe as the stages see it, and the folders that only it has."""

from dataclasses import replace

from espnet_cot.config.loading import build
from espnet_cot.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.workspace import Product
from espnet_cot.reporting.names import VOCODER
from espnet_cot.stages.flags import Flags
from espnet_cot.stages.joint.settings import Settings, SystemSettings
from espnet_cot.stages.roster import Member, Roster
from espnet_cot.stages.workshop import Workshop

TRAINING_SETS = ("train", "dev")
PLAIN_SPEECH = Product("dump/plain_speech", 5)
PLAIN_TEXT = Product("dump/plain_text", 6)


def mels(set_name: str) -> Product:
    return Product(f"dump/mel/{set_name}", 5)


def index(set_name: str) -> Product:
    return Product(f"dump/index/{set_name}", 6)


def trials(tag: str) -> Product:
    return Product(f"exp/{tag}/passes/trials", 9)


def choice(tag: str) -> Product:
    return Product(f"exp/{tag}/passes/choice", 9)


GENERATING = "stages.joint.generation stages.joint.metrics stages.turn_audio"
CODE = {  # the modules that make each stage's folders, where they are not the dialogue template's
    3: "stages.joint.split",
    4: "stages.joint.alphabet",
    5: "stages.joint.log_mel stages.turn_audio",
    6: "stages.joint.index",
    8: "stages.joint.train stages.joint.index -joint.vocoder",
    9: f"stages.joint.passes {GENERATING} scoring.measures",
    10: f"stages.joint.decode {GENERATING}",
    11: "stages.joint.score stages.joint.metrics stages.score_files stages.results stages.measuring",
    12: "stages.joint.report stages.report_files stages.provenance",
    13: "stages.joint.pack stages.pack_files stages.provenance",
}


class System(Member[Settings, SystemSettings]):
    pass


class JointRecipe(Workshop):
    settings: Settings
    systems: dict[str, System]
    trained: dict[str, System]
    floor: System

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags)
        self.settings = build(
            Settings, layers := self._read_layers(BUNDLED / "conf/joint/systems.yaml", *flags.configs)
        )
        self.roster = Roster(System, SystemSettings(), layers, self.settings, flags.systems, flags.tag, floor=VOCODER)
        systems, self.floor = [self._system(name) for name in self.roster.chosen], self.roster.system(VOCODER)
        self.systems = {system.tag: system for system in systems}
        self.trained = {system.owner.tag: system.owner for system in systems}
        self.aligners = {tag: own for tag, system in self.trained.items() if (own := self._aligner_of(system))}
        self._take_sets(self.settings.sets_with(drawn_test=self.settings.split.test_share > 0))

    def code_of(self, product: Product) -> str:
        return super().code_of(replace(product, code=CODE.get(product.stage, product.code)))

    def _system(self, name: str) -> System:
        entries, system = self.settings.systems, self.roster.system(name)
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
