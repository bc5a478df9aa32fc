"""A recipe as the stages see it: its folders, its settings and chains, and the flags of this run."""

import functools
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from espnet_cot.config.loading import build, file_layers, find, override_layer
from espnet_cot.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.stamps import Work, read_stamp
from espnet_cot.files.workspace import Workspace
from espnet_cot.launch.launcher import Launcher
from espnet_cot.launch.shards import Body, Item, build_once, run_shards
from espnet_cot.speechlm.chain import Chain
from espnet_cot.stages import products
from espnet_cot.stages.flags import Flags
from espnet_cot.stages.settings import Settings
from espnet_cot.stages.systems import chosen_systems

log = logging.getLogger(__name__)

COMMANDS = "exp/commands.txt"  # those that made something
OUTPUT_FOLDERS = ("data", "dump", "exp")
RESERVED_SETS = re.compile("corpus.*|downloads|mini|model_transcripts|report")  # other folders of data/


class Recipe(Workspace):
    """Making one checks every flag, setting and chain, before any stage has touched a file."""

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags.recipe_dir.resolve())
        flags.check()
        self.flags, self.launcher = flags, Launcher(self.root, flags.cmd_backend, flags.ngpu)
        folders = [self.root, Path.cwd(), BUNDLED]
        files = [BUNDLED / "conf/systems.yaml", *(find(name, folders) for name in flags.configs)]
        layers = [
            *(layer for path in files for layer in file_layers(path, folders)),
            *map(override_layer, flags.overrides),
        ]
        self.settings = build(Settings, layers)
        earlier = read_stamp(self.path(products.model(flags.tag))) if flags.tag else None
        tagged = next(iter(earlier.settings["chains"])) if earlier else None
        *systems, self.codec = chosen_systems(flags.systems, flags.tag, tagged, layers, self.settings)
        self.systems = {system.tag: system for system in systems}
        speechlms = [system for system in systems if system.source == "speechlm"]
        self.trained = {system.owner.tag: system.owner for system in speechlms if system.entry.stage_8}
        self.sets = self.settings.sets
        self.test_sets = flags.test_sets or self.sets[2:] or ["dev"]
        if unknown := [name for name in self.test_sets if name not in self.sets]:
            raise UserError(f"--test_sets: there is no set {unknown[0]}; the sets are {', '.join(self.sets)}")
        if taken := [name for name in self.sets if RESERVED_SETS.fullmatch(name)]:
            raise UserError(f"a set cannot be named {taken[0]}, for stages keep other things in data/{taken[0]}")
        init = self.settings.model.init
        if init and Path(init).expanduser().resolve() in [self.path(products.model(tag)) for tag in self.trained]:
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

    def needs_doing(self, work: Work, *, is_a_result: bool = True) -> bool:
        done = work.done
        log.info("%s: %s", work.folder.relative_to(self.root), "up to date" if done else "making")
        if is_a_result and not done:
            self._note_command()
        return not done

    def run_shards(self, work: Work, body: Body[Item], items: Sequence[Item], count: int | None = None) -> list[Path]:
        """On the GPUs, and in --inference_nj shards unless told otherwise."""
        return run_shards(self.launcher, work, body, items, count or self.flags.inference_nj)

    def run_job(self, work: Work, fill: Callable[[Path], None]) -> None:
        self.launcher.run(work.folder, {1: functools.partial(build_once, work, fill)})
        self.launcher.wait_to_see(lambda: work.done)

    def _note_command(self) -> None:
        path, command = self.root / COMMANDS, self.flags.command
        earlier = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
        write_text(path, "".join(f"{line}\n" for line in (*(line for line in earlier if line != command), command)))

    def load_chain(self, name: str) -> Chain:
        folders = [self.root / "conf/chains", BUNDLED / "conf/chains"]
        known = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
        if name not in known:
            entries = self.settings.systems
            names = dict.fromkeys([*(entry.group for entry in entries.values()), *entries, *known])
            raise UserError(f"unknown system or chain {name}; choose from {', '.join(names)}")
        return build(Chain, file_layers(find(f"{name}.yaml", folders), folders))
