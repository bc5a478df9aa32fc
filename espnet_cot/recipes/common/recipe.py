"""What the stages of every template see of a recipe: its folders, its settings, and the flags of this run."""

import functools
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from espnet_cot.config.loading import Layer, file_layers, find, override_layer
from espnet_cot.console.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.digests import OUT_OF_REACH, cache
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.point_names import POINT
from espnet_cot.files.search import files_below
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.pipeline.launch.launcher import Launcher
from espnet_cot.pipeline.shards import Body, Item, build_once, run_shards
from espnet_cot.pipeline.stamps import Plan, read_stamp, release
from espnet_cot.pipeline.survey import Finding, fault_of
from espnet_cot.pipeline.twins import take_from, twin_of
from espnet_cot.pipeline.workspace import Artifact, Missing, Workspace
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.points import Change
from espnet_cot.recipes.common.requirements import Need, judge_need
from espnet_cot.recipes.common.settings import SharedSettings
from espnet_cot.recipes.common.systems import BaseSystem
from espnet_cot.recipes.common.training_folders import keep_what_cannot_be_made_again

log = logging.getLogger(__name__)

COMMANDS = "exp/commands.txt"  # those that made something
DIGESTS = "exp/.digests"
OUTPUT_FOLDERS = ("data", "dump", "exp")
RESERVED_SETS = re.compile("corpus.*|downloads|mini|model_transcripts|report")  # other folders of data/
SHAREABLE_STAGES = range(3, 11)  # between points; the folders of other stages name their own place
SHARED_STAGES = ("prepare", "format_audio")  # in common/stages; each other is in its template's own


class BaseRecipe(Workspace):
    """One subclass for each template. Making one checks every flag and setting, before any stage touches a file."""

    stages: ClassVar[tuple[str, ...]]  # from stage 1, each a module of its `stages`
    settings: SharedSettings
    systems: Mapping[str, BaseSystem[Any, Any]] = {}  # by tag
    trained: Mapping[str, BaseSystem[Any, Any]] = {}
    chains: Mapping[str, Chain] = {}  # of a dialogue recipe
    floor: BaseSystem[Any, Any]  # the real speech, through the codec or the vocoder

    def __init__(self, flags: Flags) -> None:
        super().__init__(flags.recipe_dir.resolve())
        flags.check()
        self.flags, self.launcher = flags, Launcher(self.root, flags.cmd_backend, flags.ngpu)
        self.stage, self.conf_digest, self.has_made_something = 0, "", False
        self.overview = self  # in a run of several points, the recipe that has all their systems
        self.findings: list[Finding] = []  # of a survey
        cache.keep_in(self.root / DIGESTS)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        cache.keep_in(self.root / DIGESTS)  # in a job

    def name_of(self, artifact: Artifact) -> str:
        """A point has a folder of its own wherever one of its changes may matter."""
        top, name, *rest = artifact.name.split("/")
        if artifact.is_exact or (top == "exp" and self.overview is self):
            return artifact.name
        tag = name if top == "exp" else self.floor.tag if name == "clips" else ""
        changes = (each for each in self.flags.point if each.stage <= artifact.stage and self.sways(each, tag))
        return "/".join([top, POINT.join([name, *(each.label for each in changes)]), *rest])

    def sways(self, change: Change, tag: str) -> bool:
        """Whether it may matter to a system."""
        return tag != self.floor.tag or change.sways_the_floor

    def tag_of(self, tag: str) -> str:
        """Under which this point's system is scored."""
        return self.path(artifacts.scores(tag, "test")).parents[1].name

    def chains_of(self, tag: str) -> list[str]:
        """Those that a trained system has learnt."""
        return []

    def needs(self) -> Iterator[Need]:
        """The extras and models that its stages use."""
        for kind in sorted({corpus.kind for corpus in self.settings.corpora.values()} & {"mini", "dialogues"}):
            yield Need([1], f"the corpus {kind}", extra="mini")
        if any(system.settings.train.log_to == "wandb" for system in self.trained.values()):
            yield Need([8], "train.log_to", extra="wandb")
        yield judge_need(self.settings.score, 11)
        if self.settings.score.utmos:
            yield Need([11], "score.utmos", extra="utmos")

    def needs_doing(self, plan: Plan, *, is_a_result: bool = True, is_a_model: bool = False) -> bool:
        """Never in a survey, which only notes what would."""
        name = plan.folder.relative_to(self.root)
        if plan.done:
            log.info("%s: up to date", name)
            return False
        stamp, fault = read_stamp(plan.folder), fault_of(plan, self.stage)
        if stamp and not fault and not plan.attempt:
            if OUT_OF_REACH in str(plan.settings):
                log.info("%s: kept as it is, for the corpus is out of reach", name)
                return False
            if stamp.code == plan.code and OUT_OF_REACH in (source.digest for source in plan.inputs):
                return False  # in a survey: an input has been deleted, and may well come back the same
            if is_a_model and stamp.release != release():
                log.info("%s: kept as %s trained it; --force would train it again", name, stamp.release)
                return False
        if self.is_surveying:
            self.findings.append(Finding(plan, self.stage, fault))
            return False
        if self.stage in SHAREABLE_STAGES and (twin := twin_of(plan, self.root)):
            log.info("%s: the same as %s", name, twin.relative_to(self.root))
            self.has_made_something = True
            if is_a_model:
                keep_what_cannot_be_made_again(plan)
            take_from(twin, plan)
            return False
        why = fault or ("--force says so" if plan.attempt else "the code has changed")
        log.info("%s: making%s", name, f" again, for {why}" if stamp or fault else "")
        self.has_made_something = True
        if is_a_result:
            self._note_command()
        return True

    def make_unless_done(self, plan: Plan, fill: Callable[[Path], object]) -> None:
        """For what any stage, of this run or another, may be the first to need."""
        if not plan.done:
            if self.is_surveying:
                self.needs_doing(plan)
                raise Missing(f"{plan.folder} is yet to be made")
            build_once(plan, fill)

    def run_shards(
        self, plan: Plan, body: Body[Item], items: Sequence[Item], count: int | None = None, *, on_gpus: bool = True
    ) -> list[Path]:
        """In --inference_nj shards unless told otherwise."""
        launcher = self.launcher if on_gpus else self.launcher.without_gpus
        return run_shards(launcher, plan, body, items, count or self.flags.inference_nj)

    def run_job(self, plan: Plan, fill: Callable[[Path], None]) -> None:
        self.launcher.run(plan.folder, {1: functools.partial(build_once, plan, fill)})
        self.launcher.wait_to_see(lambda: plan.done)

    def files_named(self, names: Sequence[str]) -> list[Path]:
        """By a setting that lists files and folders."""
        return [file for name in names for file in files_below(find(name, [Path.cwd(), self.root, BUNDLED]).resolve())]

    def _read_layers(self, *names: str | Path) -> list[Layer]:
        folders = [self.root, Path.cwd(), BUNDLED]
        files = [find(str(name), folders) for name in names]
        layers = [layer for path in files for layer in file_layers(path, folders)]
        self.conf_digest = fingerprint(repr(layers))
        changes = (assignment for change in self.flags.point for assignment in change.assignments)
        return [*layers, *map(override_layer, (*self.flags.overrides, *changes))]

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
