"""What the stages of both templates see of a recipe: its folders, its settings, and the flags of this run."""

import functools
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from espnet_cot.config.loading import Layer, file_layers, find, override_layer
from espnet_cot.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.search import files_below
from espnet_cot.files.stamps import Work
from espnet_cot.files.workspace import Workspace
from espnet_cot.launch.launcher import Launcher
from espnet_cot.launch.shards import Body, Item, build_once, run_shards
from espnet_cot.stages.flags import Flags
from espnet_cot.stages.roster import Member
from espnet_cot.stages.shared_settings import SharedSettings

log = logging.getLogger(__name__)

COMMANDS = "exp/commands.txt"  # those that made something
OUTPUT_FOLDERS = ("data", "dump", "exp")
RESERVED_SETS = re.compile("corpus.*|downloads|mini|model_transcripts|report")  # other folders of data/


class Workshop(Workspace):
    """Making a recipe checks every flag and setting, before any stage has touched a file."""

    settings: SharedSettings
    systems: Mapping[str, Member[Any, Any]]  # by tag
    trained: Mapping[str, Member[Any, Any]]
    floor: Member[Any, Any]  # the real speech, through the codec or the vocoder

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags.recipe_dir.resolve())
        flags.check()
        self.flags, self.launcher = flags, Launcher(self.root, flags.cmd_backend, flags.ngpu)

    def needs_doing(self, work: Work, *, is_a_result: bool = True) -> bool:
        done = work.done
        log.info("%s: %s", work.folder.relative_to(self.root), "up to date" if done else "making")
        if is_a_result and not done:
            self._note_command()
        return not done

    def run_shards(
        self, work: Work, body: Body[Item], items: Sequence[Item], count: int | None = None, *, on_gpus: bool = True
    ) -> list[Path]:
        """In --inference_nj shards unless told otherwise."""
        launcher = self.launcher if on_gpus else self.launcher.without_gpus
        return run_shards(launcher, work, body, items, count or self.flags.inference_nj)

    def run_job(self, work: Work, fill: Callable[[Path], None]) -> None:
        self.launcher.run(work.folder, {1: functools.partial(build_once, work, fill)})
        self.launcher.wait_to_see(lambda: work.done)

    def files_named(self, names: Sequence[str]) -> list[Path]:
        """By a setting that lists files and folders."""
        return [file for name in names for file in files_below(find(name, [Path.cwd(), self.root, BUNDLED]).resolve())]

    def _read_layers(self, *names: str | Path) -> list[Layer]:
        folders = [self.root, Path.cwd(), BUNDLED]
        files = [find(str(name), folders) for name in names]
        layers = (layer for path in files for layer in file_layers(path, folders))
        return [*layers, *map(override_layer, self.flags.overrides)]

    def _take_sets(self, sets: list[str]) -> None:
        self.sets, self.test_sets = sets, self.flags.test_sets or sets[2:] or ["dev"]
        if unknown := [name for name in self.test_sets if name not in sets]:
            raise UserError(f"--test_sets: there is no set {unknown[0]}; the sets are {', '.join(sets)}")
        if taken := [name for name in sets if RESERVED_SETS.fullmatch(name)]:
            raise UserError(f"a set cannot be named {taken[0]}, for stages keep other things in data/{taken[0]}")

    def _note_command(self) -> None:
        path, command = self.root / COMMANDS, self.flags.command
        earlier = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
        write_text(path, "".join(f"{line}\n" for line in (*(line for line in earlier if line != command), command)))
