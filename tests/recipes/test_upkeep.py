"""--dry_run, `status`, `clean` and `init --from`."""

import json
import re
import shutil

import pytest

from espnet_cot.cli.main import main
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.privacy import shareable
from espnet_cot.pipeline.claims import claim_on
from espnet_cot.recipes.common.results.packed_recipe import FILE
from tests.invented import put
from tests.tiny_recipe import configure, redone_by, results, run_sh, run_stages, stamp_times


def states(recipe, capsys):
    capsys.readouterr()
    assert main(["status", str(recipe)]) == 0
    return dict(re.findall(r"(?m)^(\S+) +\S+B  (.*)$", capsys.readouterr().out))


def test_a_dry_run_says_what_would_be_made_and_why_and_makes_nothing(recipe):
    before, run = stamp_times(recipe), run_sh(recipe, "--dry-run", "--set", "train.max_steps=7")
    assert run.returncode == 0 and stamp_times(recipe) == before
    assert "Stage 7, pretrain: up to date\nStage 8, train: would make\n" in run.stdout
    assert "exp/cot/model, for it was made with train.max_steps=60, and this run has 7" in run.stdout
    assert "Stage 9, decode: depends on what stage 8 makes" in run.stdout


def test_a_dry_run_of_a_new_recipe_writes_no_file(finished_run, tmp_path, capsys):
    assert main(["init", "calls/cot1", str(tmp_path / "new")]) == 0
    configure(tmp_path / "new", finished_run[0].parent / "calls")
    assert main(["stage", "check", f"--recipe_dir={tmp_path}/new", "--dry_run"]) == 0
    assert "data/corpus, for it is not finished" in (printed := capsys.readouterr().out) and "up to date" not in printed
    assert not [name for name in ("data", "dump", "exp") if (tmp_path / "new" / name).exists()]


def test_status_tells_finished_from_stale_unfinished_and_running(recipe, capsys):
    assert {*states(recipe, capsys).values()} == {"finished"}
    put(conf := recipe / "conf/decode.yaml", conf.read_text().replace("samples: 2", "samples: 3"))
    (recipe / "exp/codec/speech/test/stamp.json").unlink()
    found = states(recipe, capsys)
    assert found["exp/cot/decode/test"] == "stale, for it was made with decode.samples=2, and this run has 3"
    assert (found["exp/cot/model"], found["exp/codec/speech/test"]) == ("finished", "unfinished")
    with claim_on(recipe) as claim:
        claim.stake(["codec"], "", "", alone=False)
        assert states(recipe, capsys)["exp/codec/speech/test"] == "running"
        assert main(["clean", str(recipe)]) == 1 and "another run" in capsys.readouterr().err
    assert main(["status", str(recipe / "exp")]) == 1


def test_clean_frees_only_what_comes_back_with_no_training(recipe, capsys):
    put(recipe / "dump/units/notes.txt", "mine")
    assert main(["clean", str(recipe), "--dry_run"]) == 0 and (recipe / "dump/text").is_dir()
    assert main(["clean", str(recipe)]) == 0
    assert [path.name for path in (recipe / "dump").rglob("*") if path.is_file()] == ["notes.txt"]
    assert not list(recipe.glob("exp/*/runs/*/*.safetensors"))
    assert {*states(recipe, capsys).values()} == {"finished"}
    assert not [name for name in redone_by(recipe, last=11) if name.startswith("exp")]


def test_clean_keeps_the_units_of_a_corpus_that_is_gone(recipe, finished_run, tmp_path):
    configure(recipe, calls := shutil.copytree(finished_run[0].parent / "calls", tmp_path / "calls"))
    assert run_stages(recipe, last=2) == 0
    shutil.rmtree(calls)
    assert main(["clean", str(recipe)]) == 0 and (recipe / "dump/units/train/shard1/units.u16").is_file()


def test_a_recipe_made_from_a_pack_gives_the_pack_s_figures(finished_run, tmp_path, monkeypatch):
    pack, again = finished_run[0] / "exp/cot/pack", tmp_path / "again"
    assert main(["init", "--from", str(pack), str(again)]) == 0
    assert re.search(r"kyutai/mimi: [0-9a-f]{40}", (again / "conf/train.yaml").read_text())
    monkeypatch.setenv("CORPUS", str(shutil.copytree(finished_run[0].parent / "calls", tmp_path / "elsewhere")))
    assert run_stages(again, last=11) == 0
    packed = {(row["system"], row["metric"]): row for row in json.loads((pack / "results.json").read_text())}
    timed = ("cot", "real_time_factor")
    assert len(packed) > 20 and results(again) | {timed: None} == packed | {timed: None}
    assert (again / "exp/cot/model/model.safetensors").read_bytes() == (pack / "model.safetensors").read_bytes()


def test_a_pack_cannot_turn_on_what_runs_code_or_sends_data(finished_run, tmp_path, capsys):
    pack = shutil.copytree(finished_run[0] / "exp/cot/pack", tmp_path / "pack")
    packed = json.loads((pack / FILE).read_text())
    for group, key, value in [
        ("corpus", "allow_commands", True),
        ("score", "utmos", "a/b"),
        ("train", "log_to", "wandb"),
    ]:
        packed["settings"][group][key] = value
    put(pack / FILE, json.dumps(packed))
    assert main(["init", "--from", str(pack), str(tmp_path / "a")]) == 0
    assert capsys.readouterr().err.count("is left out") == 3
    assert not re.search("allow_commands|utmos|log_to", "".join(p.read_text() for p in tmp_path.glob("a/conf/*.yaml")))
    put(pack / FILE, json.dumps(packed | {"system": "cot; touch x"}))
    assert main(["init", "--from", str(pack), str(tmp_path / "b")]) == 1 and not (tmp_path / "b").exists()


@pytest.mark.parametrize("arguments", [["DIR"], ["--from", "a", "mini/cot1", "DIR"]])
def test_init_takes_a_recipe_or_a_pack(arguments, capsys):
    assert main(["init", *arguments]) == 1 and "or --from PACK" in capsys.readouterr().err


def test_the_toolkit_s_own_files_are_not_private_even_from_a_checkout(monkeypatch):
    monkeypatch.chdir(BUNDLED)
    assert shareable(["conf/general_requests.txt", "docs/base.md"]) == ["conf/general_requests.txt", "LOCAL_PATH"]
