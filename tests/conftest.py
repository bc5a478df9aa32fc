import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError
from espnet_cot.scoring.wordnet import fetch_wordnet
from tests.invented import write_call
from tests.tiny_recipe import configure, run_sh

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# For jobs that run a test's own functions.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))


@pytest.fixture(scope="session")
def real_data():
    if "ESPNET_COT_TEST_DATA" not in os.environ:
        pytest.skip("set ESPNET_COT_TEST_DATA to the folder of real samples")
    return Path(os.environ["ESPNET_COT_TEST_DATA"])


@pytest.fixture(scope="session")
def mimi():
    from espnet_cot.units.settings import UnitSettings
    from espnet_cot.units.transformers_codecs import Mimi

    return Mimi(UnitSettings(), "cpu")


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A recipe that has been through run.sh, and what that printed. Tests that change it take `recipe`, a copy."""
    root = tmp_path_factory.mktemp("a recipe's home")
    for number in range(4):
        write_call(root / "calls", f"call{number}", seed=number)
    assert main(["init", "calls/cot1", str(root / "my recipe")]) == 0
    configure(root / "my recipe", root / "calls")
    result = run_sh(root / "my recipe")
    assert result.returncode == 0, result.stderr
    return root / "my recipe", result


@pytest.fixture
def recipe(finished_run, tmp_path):
    return Path(shutil.copytree(finished_run[0], tmp_path / "recipe"))


@pytest.fixture(scope="session")
def wordnet():
    try:
        fetch_wordnet()
    except UserError as error:
        pytest.skip(f"{error}; see utils/wordnet_from_debian.sh")


@pytest.fixture
def browser_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture(scope="session")
def talker(mimi, tmp_path_factory):
    """The folder of an untrained model with history, on Mimi's units."""
    from tests.tiny_model import save_talker

    return save_talker(tmp_path_factory.mktemp("talker"), mimi)


@pytest.fixture(scope="session")
def tiny_parts(tmp_path_factory):
    """The folders of a chat model and a talker, both untrained."""
    from tests.tiny_base import save_chat_model, save_tiny_talker

    return save_chat_model(tmp_path_factory.mktemp("chat")), save_tiny_talker(tmp_path_factory.mktemp("head"))
