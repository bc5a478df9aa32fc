"""One run of run.sh: its template, and a recipe for each point of its sweep and seeds."""

import copy
import importlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

from espnet_cot.console.errors import UserError
from espnet_cot.files.point_names import SEED
from espnet_cot.files.revisions import pin_revisions
from espnet_cot.pipeline.survey import Finding
from espnet_cot.pipeline.workspace import Missing
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.common.points import Point, later_seeds, swept_points
from espnet_cot.recipes.common.recipe import SHARED_STAGES, BaseRecipe
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.recipes.talker.recipe import TalkerRecipe

TEMPLATES: dict[str, type[BaseRecipe]] = {"cot1": Recipe, "joint1": JointRecipe, "talker1": TalkerRecipe}
TOKENIZING, TRAINING, SCORING, PACKING = 5, 8, 11, 13


class Run:
    def __init__(self, flags: Flags) -> None:
        if flags.template not in TEMPLATES:
            raise UserError(f"no template {flags.template}; there are {', '.join(TEMPLATES)}")
        self.flags, self._template = flags, TEMPLATES[flags.template]
        self._has_results = "score" in self._template.stages
        self.steps = ("check", *self._template.stages, *["summary"] * self._has_results)  # by stage number
        if (flags.sweep or flags.seeds > 1) and not self._has_results:
            raise UserError("--sweep and --seeds compare scores, and this recipe has none; use --set")
        self._made: dict[Point, BaseRecipe] = {}
        self.points = [
            recipe for point in swept_points(flags.sweep, flags.seeds) for recipe in self._with_each_seed(point)
        ]
        self.overview = self._overview() if any(each.flags.point for each in self.points) else self.points[0]

    def recipes_for(self, stage: int) -> list[BaseRecipe]:
        """Points that differ only in what comes later are one. Stages 5 to 7 prepare for what stage 8 trains on."""
        if self.steps[stage] in ("report", "summary"):
            return [self.overview]
        reach = TRAINING if TOKENIZING <= stage <= TRAINING or stage == PACKING else stage
        points = (
            tuple(each for each in recipe.flags.point if each.stage <= reach and (stage, each.group) != (PACKING, SEED))
            for recipe in self.points
        )
        recipes = [self._recipe(point) for point in dict.fromkeys(points)]
        for recipe in recipes:
            recipe.overview = self.overview
        return recipes

    def run(self, recipe: BaseRecipe, stage: int) -> None:
        recipe.stage, name = stage, self.steps[stage]
        pin_revisions(recipe.settings.revisions if self._has_results else {})
        template = BaseRecipe if name in SHARED_STAGES else self._template
        importlib.import_module(f"{template.__module__.removesuffix('.recipe')}.stages.{name}").run(recipe)

    def survey(self, stages: Iterable[int]) -> Iterator[Finding]:
        """What these stages would do. One that cannot say, for its inputs have been deleted, is passed by."""
        for stage in stages:
            for recipe in self.recipes_for(stage):
                recipe.is_surveying, recipe.findings = True, []
                logging.disable(logging.WARNING)
                try:
                    self.run(recipe, stage)
                except UserError as error:
                    if not isinstance(error, Missing) and not any(each.fault for each in recipe.findings):
                        raise
                finally:
                    recipe.is_surveying = False
                    logging.disable(logging.NOTSET)
                yield from recipe.findings

    def _recipe(self, point: Point) -> BaseRecipe:
        if point not in self._made:
            self._made[point] = self._template(replace(self.flags, point=point))
        return self._made[point]

    def _with_each_seed(self, point: Point) -> Iterator[BaseRecipe]:
        if point and any(corpus.kind == "dialogues" for corpus in self._recipe(point).settings.corpora.values()):
            # Their split decides who speaks them.
            point = tuple(replace(each, stage=1) if each.group == "split" else each for each in point)
        yield (first := self._recipe(point))
        for seed in later_seeds(first.settings, self.flags.seeds) if self.flags.seeds > 1 else ():
            yield (recipe := self._recipe((*point, seed)))
            for tag, system in recipe.trained.items():
                if system.settings.train.seed == first.trained[tag].settings.train.seed:
                    raise UserError(f"systems.{system.name} fixes train.seed, and --seeds must vary it; leave it out")

    def _overview(self) -> BaseRecipe:
        """The first point's data, with every point's systems under the tags that they are scored by."""
        overview = copy.copy(first := self.points[0])
        for recipe in (overview, *self.points):
            recipe.overview = overview
        overview.systems = {each.tag_of(tag): system for each in self.points for tag, system in each.systems.items()}
        overview.trained = {
            first.path(artifacts.model(tag)).parent.name: system for tag, system in first.trained.items()
        }
        overview.floor = replace(first.floor, tag=first.tag_of(first.floor.tag))
        return overview
