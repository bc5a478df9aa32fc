"""`init`, `status` and `clean`; and `stage` and `job`, which the shell template and the launcher call."""

import dataclasses
from argparse import Namespace
from pathlib import Path
from typing import Any

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError
from espnet_cot.recipes.common.flags import CONFIGS, Flags


def add_commands(commands: Any) -> None:
    init = commands.add_parser("init", help="make an editable copy of a recipe")
    init.add_argument("recipe", nargs="?", help="such as mini/cot1")
    init.add_argument("--from", dest="pack", metavar="PACK", help="the recipe that made a pack, here or on the Hub")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.set_defaults(run=_init)

    status = commands.add_parser("status", help="what a recipe has finished, what is stale or running, and its size")
    clean = commands.add_parser("clean", help="free the disk of what a recipe can make again")
    clean.add_argument("--dry_run", "--dry-run", action="store_true", help="only say how much")
    for parser, run in ((status, _status), (clean, _clean)):
        parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="the recipe's folder")
        parser.set_defaults(run=run)

    stage = commands.add_parser("stage", help="one stage of a recipe; its run.sh calls this and explains the flags")
    stage.add_argument("name")
    stage.add_argument("--template", default="cot1")
    stage.add_argument("--recipe_dir", type=Path, default=Path())
    for flag, default in CONFIGS.items():
        stage.add_argument(f"--{flag}", default=default)
    for flag, count in {"stage": 1, "stop_stage": 13, "nj": 1, "inference_nj": 1, "ngpu": 0, "num_nodes": 1}.items():
        stage.add_argument(f"--{flag}", type=int, default=count)
    stage.add_argument("--systems", type=_names)
    stage.add_argument("--test_sets", type=_names, default=[])
    stage.add_argument("--tag")
    stage.add_argument("--seeds", type=int, default=1)
    stage.add_argument("--sweep", action="append", default=[])
    stage.add_argument("--force", action="store_true")
    stage.add_argument("--dry_run", action="store_true")
    stage.add_argument("--claim", type=int)
    stage.add_argument("--cmd_backend", default="local")
    stage.add_argument("--set", action="append", default=[])
    stage.set_defaults(run=_stage)

    job = commands.add_parser("job", help="run one job of a stage again; the first line of its log is this command")
    job.add_argument("file", type=Path, metavar="N.job")
    job.set_defaults(run=_job)


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(text.replace(",", " ").split()))


def _init(options: Namespace) -> None:
    if (options.recipe is None) == (options.pack is None):
        raise UserError("init takes a recipe's name, such as mini/cot1, or --from PACK, and then a new folder")
    make = deferred("recipes.driver.init:recipe_from_pack" if options.pack else "recipes.driver.init:copy_recipe")
    make(options.pack or options.recipe, options.folder)


def _status(options: Namespace) -> None:
    deferred("recipes.driver.status:show_status")(options.folder.resolve())


def _clean(options: Namespace) -> None:
    deferred("recipes.driver.clean:clean")(options.folder.resolve(), options.dry_run)


def _stage(options: Namespace) -> None:
    plain = [field.name for field in dataclasses.fields(Flags) if hasattr(options, field.name)]
    configs = [getattr(options, flag) for flag in CONFIGS]
    flags = Flags(configs=configs, overrides=options.set, **{flag: getattr(options, flag) for flag in plain})
    deferred("recipes.driver.stage:run_stage")(flags, options.name)


def _job(options: Namespace) -> int:
    from espnet_cot.pipeline.launch.job import Job, run_as_process

    return run_as_process(Job.at(options.file))
