"""A recipe as the stages see it: its folders, its settings and chains, and the flags of this run."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from espnet_cot.config.loading import build, file_layers, find, override_layer
from espnet_cot.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.stamps import Work
from espnet_cot.files.workspace import Workspace
from espnet_cot.speechlm.chain import Chain
from espnet_cot.stages import products
from espnet_cot.stages.products import CODEC
from espnet_cot.stages.settings import Settings

log = logging.getLogger(__name__)

NAME = re.compile(r"\w[\w.+-]*")
BACKENDS = ("local",)
OUTPUT_FOLDERS = ("data", "dump", "exp")
RESERVED_SETS = re.compile("corpus.*|downloads|mini|model_transcripts|report")  # other folders of data/


@dataclass(frozen=True)
class Flags:
    recipe_dir: Path
    configs: list[str]
    overrides: list[str]
    systems: list[str]
    test_sets: list[str]  # none: every set but train and dev
    tag: str | None = None
    stage: int = 1  # the first of this run
    nj: int = 1
    inference_nj: int = 1
    ngpu: int = 0
    num_nodes: int = 1
    cmd_backend: str = "local"


class Recipe(Workspace):
    """Making one checks every flag, setting and chain, before any stage has touched a file."""

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags.recipe_dir.resolve())
        _check(flags)
        self.flags = flags
        folders = [self.root, Path.cwd(), BUNDLED]
        layers = [layer for name in flags.configs for layer in file_layers(find(name, folders), folders)]
        self.settings = build(Settings, [*layers, *map(override_layer, flags.overrides)])
        self.sets = self.settings.sets
        self.test_sets = flags.test_sets or self.sets[2:] or ["dev"]
        if unknown := [name for name in self.test_sets if name not in self.sets]:
            raise UserError(f"--test_sets: there is no set {unknown[0]}; the sets are {', '.join(self.sets)}")
        if taken := [name for name in self.sets if RESERVED_SETS.fullmatch(name)]:
            raise UserError(f"a set cannot be named {taken[0]}, for stages keep other things in data/{taken[0]}")
        init = self.settings.model.init
        if init and Path(init).expanduser().resolve() in [self.path(products.model(tag)) for tag in self.systems]:
            raise UserError(f"model.init is {init}, which this run would replace; give the new model a --tag")
        self.pretrain_mix = {name: weight for name, weight in self.settings.pretrain.mix.items() if weight}
        if self.settings.model.init or not self.settings.pretrain.max_steps:
            self.pretrain_mix = {}
        names = [*self.pretrain_mix, *(name for system in flags.systems for name in self.train_mix(system))]
        self.chains = {name: self._load_chain(name) for name in names}

    @property
    def systems(self) -> dict[str, str]:
        """Each system by its tag. A system is the chain of that name, trained."""
        tag, systems = self.flags.tag, self.flags.systems
        if tag is not None and len(systems) == 1:
            return {tag: systems[0]}
        return {system if tag is None else f"{tag}_{system}": system for system in systems}

    def train_mix(self, system: str) -> dict[str, float]:
        return {system: 1.0} | {name: weight for name, weight in self.settings.train.mix.items() if weight}

    def needs_doing(self, work: Work) -> bool:
        done = work.done
        log.info("%s: %s", work.folder.relative_to(self.root), "up to date" if done else "making")
        return not done

    def _load_chain(self, name: str) -> Chain:
        folders = [self.root / "conf/chains", BUNDLED / "conf/chains"]
        known = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
        if name not in known:
            raise UserError(f"unknown system or chain {name}; conf/chains has {', '.join(known)}")
        return build(Chain, file_layers(find(f"{name}.yaml", folders), folders))


def _check(flags: Flags) -> None:
    if flags.tag is not None and (not NAME.fullmatch(flags.tag) or flags.tag in (CODEC, "pretrain")):
        raise UserError(f"--tag {flags.tag}: use letters, digits and _.+- only, and neither {CODEC} nor pretrain")
    if not flags.systems:
        raise UserError("--systems needs at least one name")
    if min(flags.nj, flags.inference_nj, flags.num_nodes) < 1 or flags.ngpu < 0:
        raise UserError("--nj, --inference_nj and --num_nodes must be at least 1, and --ngpu at least 0")
    if flags.ngpu > 1 or flags.num_nodes > 1:
        raise UserError("training runs on one device: use --ngpu 0 or 1, and --num_nodes 1")
    if flags.cmd_backend not in BACKENDS:
        raise UserError(f"cmd.sh: unknown cmd_backend {flags.cmd_backend}; choose from {', '.join(BACKENDS)}")
