"""`init`, and `stage`, which the shell template calls."""

import dataclasses
import logging
import re
import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.recipes.common.flags import CONFIGS, Flags

log = logging.getLogger(__name__)


def add_commands(commands: Any) -> None:
    init = commands.add_parser("init", help="make an editable copy of a recipe")
    init.add_argument("recipe", help="such as mini/cot1")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.set_defaults(run=_init)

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
    stage.add_argument("--force", action="store_true")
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
    from espnet_cot.recipes.common.recipe import OUTPUT_FOLDERS

    recipes = sorted(path.parent.relative_to(BUNDLED / "egs").as_posix() for path in BUNDLED.glob("egs/*/*/run.sh"))
    name, folder = options.recipe.removeprefix("egs/").strip("/"), options.folder
    if name not in recipes:
        raise UserError(f"no recipe {options.recipe}; there are {', '.join(recipes)}")
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder}: is not empty; name a new folder")
    source, template = BUNDLED / "egs" / name, BUNDLED / "egs/TEMPLATE" / Path(name).name
    # copyfile, because an installed package may be read-only.
    copying: dict[str, Any] = {"copy_function": shutil.copyfile, "dirs_exist_ok": True}
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns(*OUTPUT_FOLDERS, "RESULTS*.md"), **copying)
    [script] = template.glob("*.sh")
    for file in (script, template.parent / "options.sh"):
        shutil.copyfile(file, folder / file.name)
    if template.name == "cot1":
        shutil.copytree(BUNDLED / "conf/chains", folder / "conf/chains", **copying)
    _replace_line(folder / script.name, "shared", '$(dirname "$0")')
    _replace_line(folder / "run.sh", "template", '"$recipe"')
    _replace_line(folder / "path.sh", "default_env", shlex.quote(sys.prefix))
    (folder / "run.sh").chmod(0o755)
    log.info("Made %s. Start it with %s", folder, shlex.quote(f"{folder}/run.sh"))


def _replace_line(script: Path, variable: str, value: str) -> None:
    script.write_text(re.sub(f"(?m)^{variable}=.*$", lambda _: f"{variable}={value}", script.read_text()))


def _stage(options: Namespace) -> None:
    from espnet_cot.recipes.driver import run_stage

    plain = [field.name for field in dataclasses.fields(Flags) if field.name not in ("configs", "overrides")]
    configs = [getattr(options, flag) for flag in CONFIGS]
    flags = Flags(configs=configs, overrides=options.set, **{flag: getattr(options, flag) for flag in plain})
    run_stage(flags, options.name)


def _job(options: Namespace) -> int:
    from espnet_cot.pipeline.launch.job import Job, run_as_process

    return run_as_process(Job.at(options.file))
