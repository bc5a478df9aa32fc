"""A dialogue recipe as the stages see it: with its systems and their chains."""

from pathlib import Path

from espnet_cot.config.loading import build, file_layers, find
from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.speechlm.base_conf import has_parts, names_base, with_base_defaults
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.settings import BASE
from espnet_cot.pipeline.stamps import read_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.systems import SystemResolver
from espnet_cot.recipes.dialogue.settings import Settings, SystemSettings
from espnet_cot.recipes.dialogue.systems import System
from espnet_cot.reporting.names import CODEC


class Recipe(BaseRecipe):
    settings: Settings
    systems: dict[str, System]
    trained: dict[str, System]
    floor: System

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags)
        layers = with_base_defaults(file_layers(BUNDLED / "conf/systems.yaml", []), self._read_layers(*flags.configs))
        self.settings = build(Settings, layers)
        model = self.settings.model
        self.is_from_base = model.init is not None and (names_base(model.init) or has_parts(model.init))
        if model.learn_voices and not self.is_from_base:
            raise UserError(
                "model.learn_voices is for the base model's talker; set model.init to base, or leave it out"
            )
        earlier = read_stamp(self.path(artifacts.model(flags.tag))) if flags.tag else None
        tagged = next(iter(earlier.settings["chains"])) if earlier else None
        if (cot := self.settings.systems["cot"]).chain and cot.chain == tagged:  # a stamp names only the chain
            tagged = "cot"
        resolver = SystemResolver(System, SystemSettings(), layers, self.settings, flags.systems, flags.tag, tagged)
        systems, self.floor = [resolver.system(name) for name in resolver.chosen], resolver.system(CODEC)
        if self.is_from_base and BASE not in resolver.chosen and any(each.source == "speechlm" for each in systems):
            systems.append(resolver.system(BASE))  # what post-training gained is always shown
        self.systems = {system.tag: system for system in systems}
        speechlms = [system for system in systems if system.source == "speechlm"]
        self.trained = {system.owner.tag: system.owner for system in speechlms if system.entry.stage_8}
        self._take_sets(self.settings.sets)
        init = self.settings.model.init
        if init and Path(init).expanduser().resolve() in [self.path(artifacts.model(tag)) for tag in self.trained]:
            raise UserError(f"model.init is {init}, which this run would replace; give the new model a --tag")
        mix = ({"lm": 1.0} if self.settings.plain_text else {}) | self.settings.pretrain.mix
        self.pretrain_mix = {name: weight for name, weight in mix.items() if weight}
        if (
            self.settings.model.starts_from_speechlm
            or not self.settings.pretrain.max_steps
            or not any(system.owner.entry.stage_7 for system in speechlms)
        ):
            self.pretrain_mix = {}
        self.indexed = [
            *dict.fromkeys([*self.pretrain_mix, *(n for each in self.trained.values() for n in each.train_mix)])
        ]
        self.chains = {name: self.load_chain(name) for name in (*self.indexed, *(each.chain for each in speechlms))}

    def load_chain(self, name: str) -> Chain:
        folders = [self.root / "conf/chains", BUNDLED / "conf/chains"]
        known = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
        if name not in known:
            entries = self.settings.systems
            names = dict.fromkeys([*(entry.group for entry in entries.values()), *entries, *known])
            raise UserError(f"unknown system or chain {name}; choose from {', '.join(names)}")
        chain = build(Chain, file_layers(find(f"{name}.yaml", folders), folders))
        return chain.for_base() if self.is_from_base else chain
