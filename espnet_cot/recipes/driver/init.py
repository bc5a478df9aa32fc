"""`init`: an editable copy of a recipe, or the recipe that made a pack."""

import logging
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.files.atomic import write_text
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.folder import locate_model
from espnet_cot.recipes.common.flags import CONFIGS
from espnet_cot.recipes.common.recipe import OUTPUT_FOLDERS
from espnet_cot.recipes.common.results.packed_recipe import PackedRecipe
from espnet_cot.recipes.common.results.provenance import yaml_text

log = logging.getLogger(__name__)

SITE_FILES_FROM = {"cot1": "calls/cot1", "joint1": "ljspeech/joint1"}


def copy_recipe(name: str, folder: Path) -> None:
    recipes = sorted(path.parent.relative_to(BUNDLED / "egs").as_posix() for path in BUNDLED.glob("egs/*/*/run.sh"))
    if (name := name.removeprefix("egs/").strip("/")) not in recipes:
        raise UserError(f"no recipe {name}; there are {', '.join(recipes)}")
    _copy(name, folder)
    log.info("Made %s. Start it with %s", folder, shlex.quote(f"{folder}/run.sh"))


def recipe_from_pack(name: str, folder: Path) -> None:
    packed = PackedRecipe.read(pack := locate_model(name))
    conf = packed.conf_files(pack)
    _copy(SITE_FILES_FROM[packed.template], folder, "conf")
    for flag, groups in conf.items():
        write_text(folder / CONFIGS[flag], yaml_text(groups))
    for chain, links in packed.chains.items():
        write_text(folder / f"conf/chains/{chain}.yaml", yaml_text(links.model_dump()))
    exports = "".join(f"export {variable}=${{{variable}:-}}\n" for variable in packed.variables)
    (folder / "db.sh").write_text(f"# shellcheck shell=bash\n# Where each corpus is.\n{exports}")
    flags = shlex.join(["--systems", packed.system, "--test_sets", " ".join(packed.test_sets)])
    script = folder / "run.sh"
    script.write_text(re.sub("(?m)^#[^!].*\n", "", script.read_text()).replace(' "$@"', f' {flags} "$@"'))
    corpora = "".join(f"{variable}=FOLDER " for variable in packed.variables)
    log.info("Made %s. Start it with %s%s", folder, corpora, shlex.quote(f"{folder}/run.sh"))


def _copy(name: str, folder: Path, *left_out: str) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder}: is not empty; name a new folder")
    source, template = BUNDLED / "egs" / name, BUNDLED / "egs/TEMPLATE" / Path(name).name
    # copyfile, because an installed package may be read-only.
    copying: dict[str, Any] = {"copy_function": shutil.copyfile, "dirs_exist_ok": True}
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns(*OUTPUT_FOLDERS, *left_out, "RESULTS*.md"), **copying)
    [script] = template.glob("*.sh")
    for file in (script, template.parent / "options.sh"):
        shutil.copyfile(file, folder / file.name)
    if template.name == "cot1":
        shutil.copytree(BUNDLED / "conf/chains", folder / "conf/chains", **copying)
    _replace_line(folder / script.name, "shared", '$(dirname "$0")')
    _replace_line(folder / "run.sh", "template", '"$recipe"')
    _replace_line(folder / "path.sh", "default_env", shlex.quote(sys.prefix))
    (folder / "run.sh").chmod(0o755)


def _replace_line(script: Path, variable: str, value: str) -> None:
    script.write_text(re.sub(f"(?m)^{variable}=.*$", lambda _: f"{variable}={value}", script.read_text()))
