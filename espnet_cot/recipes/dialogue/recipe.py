"""A dialogue recipe as the stages see it: with its systems and their chains."""

from collections.abc import Iterator
from pathlib import Path

from espnet_cot.config.loading import build, file_layers, find
from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.local_code import local_file
from espnet_cot.models.speechlm.base_conf import has_parts, names_base, with_base_defaults
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.fields import modality_of
from espnet_cot.models.speechlm.settings import BASE, HeadSettings
from espnet_cot.pipeline.stamps import read_stamp
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.points import Change
from espnet_cot.recipes.common.recipe import SHARED_STAGES, BaseRecipe
from espnet_cot.recipes.common.requirements import Need, judge_need
from espnet_cot.recipes.common.systems import SystemResolver
from espnet_cot.recipes.dialogue.settings import Settings, SystemSettings
from espnet_cot.recipes.dialogue.systems import System
from espnet_cot.reporting.names import CODEC


class Recipe(BaseRecipe):
    stages = (
        *(*SHARED_STAGES, "exchanges", "fit_tokenizers", "tokenize", "index", "pretrain", "train"),
        *("decode", "synthesize", "score", "report", "pack"),
    )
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
        if model.learn_phrases and not self.is_from_base:
            raise UserError("model.learn_phrases is for the base model's recogniser; set model.init to base")
        if self.is_from_base and model.head.kind != HeadSettings().kind:
            raise UserError("model.head.kind: the base model's head is its talker; set model.backbone or model.scratch")
        for name in self.settings.score.metrics:
            local_file(self.root, name)  # now, and not after training
        earlier = read_stamp(self.path(artifacts.model(flags.tag))) if flags.tag else None
        tagged = next(iter(earlier.settings["chains"])) if earlier else None
        if (cot := self.settings.systems["cot"]).chain and cot.chain == tagged:  # a stamp names only the chain
            tagged = "cot"
        names = flags.systems or ["cot"]
        resolver = SystemResolver(System, SystemSettings(), layers, self.settings, names, flags.tag, tagged)
        systems, self.floor = [resolver.system(name) for name in resolver.chosen], resolver.system(CODEC)
        if self.is_from_base and BASE not in resolver.chosen and any(each.source == "speechlm" for each in systems):
            systems.append(resolver.system(BASE))  # what post-training gained is always shown
        self.systems = {system.tag: system for system in systems}
        speechlms = [system for system in systems if system.source == "speechlm"]
        self.trained = {system.owner.tag: system.owner for system in systems if system.is_trained}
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

    def sways(self, change: Change, tag: str) -> bool:
        is_untrained = tag in self.systems and not self.systems[tag].is_trained
        return super().sways(change, tag) and not (is_untrained and change.group == "train")

    def chains_of(self, tag: str) -> list[str]:
        return [*self.pretrain_mix, *self.trained[tag].train_mix]

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        units, model = self.settings.units, self.settings.model
        yield Need([3], "turns.restore_with", self.settings.turns.restore_with)
        starting = [] if model.starts_from_speechlm else [7 if self.pretrain_mix else 8]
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
        for system in self.systems.values():
            settings, speaks = system.settings, system.source == "zero_shot"
            if system.source == "zero_shot":
                yield Need([9, 10], "cascade.asr", None if settings.test.gives_transcript else settings.cascade.asr)
                yield Need([9, 10], "cascade.llm", settings.cascade.llm)
                yield Need([9, 10], "cascade.voice", settings.cascade.voice, "mini", may_be_file=True)
            elif system.source == "speechlm":
                speaks = units.has_codec and modality_of(self.chains[system.chain].targets[-1]) == "speech"
            if speaks and not settings.test.texts_only and settings.decode.samples > 1:
                yield (
                    judge_need(settings.score, 10)
                    if settings.select.by_judge
                    else Need([10], "select.model", settings.select.model)
                )

    def load_chain(self, name: str) -> Chain:
        folders = [self.root / "conf/chains", BUNDLED / "conf/chains"]
        known = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
        if name not in known:
            entries = self.settings.systems
            names = dict.fromkeys([*(entry.group for entry in entries.values()), *entries, *known])
            raise UserError(f"unknown system or chain {name}; choose from {', '.join(names)}")
        chain = build(Chain, file_layers(find(f"{name}.yaml", folders), folders))
        return chain.for_base() if self.is_from_base else chain
