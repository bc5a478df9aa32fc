import json
import shutil
import subprocess
import sys

import lhotse
import pytest
import soundfile

from espnet_cot.files.bundled import BUNDLED
from espnet_cot.pipeline.shards import read_records
from espnet_cot.pipeline.stamps import shards_in
from espnet_cot.recipes.common.flags import Flags
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.units.store import UnitStore
from tests.invented import babble
from tests.tiny_recipe import configure, redone_by, results, run_sh, run_stages, stamp_times


def test_a_run_ends_with_its_results_replies_and_a_command_to_try(finished_run):
    folder, run = finished_run
    rows = results(folder)
    wanted = {"asr_wer", "text_rouge1", "speech_wer", "speech_rouge1", "selected_speech_wer", "selected_speech_rouge1"}
    assert {*(("cot", metric) for metric in wanted), ("codec", "speech_wer")} <= rows.keys()
    assert list(rows["cot", "asr_wer"]) == ["system", "test_set", "metric", "value", "low", "high", "n"]
    assert {row["n"] for row in rows.values()} == {3}
    assert all(part in run.stdout for part in ("| asr_wer", ".wav", "respond --model"))
    assert "| asr_wer" in (folder / "exp/RESULTS.md").read_text()
    assert all(f"Stage {number}:" in run.stderr for number in range(1, 14))


def test_sets_are_valid_lhotse_manifests(finished_run):
    for name in ("corpus", "train", "dev", "test"):
        manifests = (
            lhotse.load_manifest(finished_run[0] / f"data/{name}/{kind}.jsonl.gz")
            for kind in ("recordings", "supervisions")
        )
        lhotse.validate_recordings_and_supervisions(*manifests, read_data=True)


def test_running_again_redoes_nothing_and_never_loads_torch(finished_run, monkeypatch):
    folder, before = finished_run[0], stamp_times(finished_run[0])
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    run = run_sh(
        folder, "--nj=3", "--inference-nj", "2", "--set", "train.save_every=7", "--set", "decode.batch_size=16"
    )
    assert run.returncode == 0
    assert stamp_times(folder) == before
    assert " pydantic\n" in run.stderr and " torch\n" not in run.stderr


def test_a_changed_setting_redoes_just_what_depends_on_it(recipe):
    assert redone_by(recipe, "--set=report.exchanges=1", last=12) == {"exp/report"}
    assert redone_by(recipe, "--set=decode.seed=1", last=10) == {"exp/cot/decode/test", "exp/cot/speech/test"}
    assert redone_by(recipe, "--set=train.max_steps=3", last=9) == {"exp/cot/model", "exp/cot/decode/test"}
    sets = {"data/train", "data/dev", "data/test", "data/report"}
    assert redone_by(recipe, "--set=train.max_steps=3", "--set=turns.min_words=2", last=9) == sets


def test_a_model_cannot_start_from_the_folder_that_it_would_replace(recipe, capsys):
    assert run_stages(recipe, f"--set=model.init={recipe}/exp/cot/model") == 1
    assert "--tag" in capsys.readouterr().err


def test_other_training_settings_lose_no_model(recipe, capsys):
    weights = (recipe / "exp/cot/model/model.safetensors").read_bytes()
    assert run_stages(recipe, "--set=train.max_steps=3", first=8, last=8) == 0
    assert (recipe / "exp/cot/model/model.safetensors").read_bytes() != weights
    assert run_stages(recipe, first=8, last=8) == 0
    assert "Going on from step 60" in capsys.readouterr().err
    assert (recipe / "exp/cot/model/model.safetensors").read_bytes() == weights


def test_replaced_audio_is_tokenized_again(recipe, finished_run, tmp_path):
    configure(recipe, shutil.copytree(finished_run[0].parent / "calls", tmp_path / "calls"))
    assert "exp/cot/model" not in redone_by(recipe, last=8)  # the same audio in another place
    soundfile.write(tmp_path / "calls/audio/call3.wav", babble(12, seed=9).reshape(2, -1).T, 8000)
    assert {name for name in redone_by(recipe, last=9) if not name.startswith("data/")} == {
        "dump/audio",
        "dump/units/test",
        "exp/cot/decode/test",
    }


def test_units_and_replies_do_not_depend_on_the_number_of_jobs(recipe):
    def made():
        stores = [UnitStore(shards_in(recipe / name)) for name in ("dump/units/train", "exp/cot/decode/test")]
        texts = [record["texts"] for record in read_records(recipe / "exp/cot/decode/test")]
        return [{name: units.tolist() for name, units in store.items()} for store in stores], texts

    with_one_job = made()
    for name in ("dump/units/train", "exp/cot/decode/test"):
        shutil.rmtree(recipe / name)
    assert "exp/cot/model" not in redone_by(recipe, "--nj=3", "--inference_nj=2", last=9)
    assert len(shards_in(recipe / "dump/units/train")) == 3
    assert made() == with_one_job


def test_the_direct_system_and_a_user_s_own_chain_are_conf_files(recipe):
    (recipe / "conf/chains/written.yaml").write_text("links: [{task: answer, given: [user_speech], target: reply}]")
    assert run_stages(recipe, "--systems=direct written", "--set=train.max_steps=3") == 0
    metrics = {
        system: {metric for own, metric in results(recipe) if own == system} for system in ("cot", "direct", "written")
    }
    assert "asr_wer" in metrics["cot"]
    assert (
        "selected_speech_rouge1" in metrics["direct"]
        and not {"asr_wer", "speech_wer", "text_rouge1"} & metrics["direct"]
    )
    assert "text_rouge1" in metrics["written"] and "speech_rouge1" not in metrics["written"]


def test_starting_from_a_speechlm_skips_stage_7(recipe, finished_run):
    flags = f"--set=model.init={finished_run[0]}/exp/cot/pack", "--tag=more", "--set=train.max_steps=1"
    assert redone_by(recipe, *flags, last=8) == {"dump/text", "exp/more/model"}
    earlier, later = (
        json.loads((recipe / f"exp/{tag}/model/history.json").read_text())["dev"] for tag in ("cot", "more")
    )
    assert later[0]["loss"] == pytest.approx(earlier[-1]["loss"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--stgae", "3"], "unknown flag --stgae"),
        (["--stage"], "--stage needs a value"),
        (["--stage", "three"], "whole number"),
        (["--stage", "14"], "the last stage is 13"),
        (["--stage", "5", "--stop-stage", "4"], "comes before"),
        (["--test_sets", "dev", "test"], "'test' is not a flag"),
        (["--test_sets", "eval"], "no set eval"),
        (["--set", "train.max_step=3"], "did you mean max_steps?"),
        (["--systems", "cto"], "unknown system or chain cto"),
        (["--train_config", "conf/nope.yaml"], "nope.yaml: not found"),
        (["--tag", "../up"], "--tag"),
        (["--set", "systems.cot.decode.sample=2"], "did you mean samples?"),
        (["--set", "systems.cot.like=no_cleanup"], "leads back"),
    ],
)
def test_a_mistyped_flag_or_key_gets_one_line_and_changes_nothing(finished_run, flags, message):
    before, run = stamp_times(finished_run[0]), run_sh(finished_run[0], *flags)
    assert run.returncode != 0
    assert message in run.stderr and run.stderr.count("\n") == 1
    assert stamp_times(finished_run[0]) == before


@pytest.mark.parametrize(
    ("lost", "stage", "needed"),
    [
        ("data", 2, 1),
        ("data", 5, 3),
        ("dump", 3, 2),
        ("dump/units", 6, 5),
        ("dump/index", 8, 6),
        ("exp", 8, 7),
        ("exp", 9, 8),
        ("exp", 10, 9),
        ("exp", 11, 10),
        ("exp", 12, 11),
        ("exp", 13, 8),
    ],
)
def test_a_missing_earlier_stage_is_named_in_one_line(recipe, capsys, lost, stage, needed):
    shutil.rmtree(recipe / lost)
    assert run_stages(recipe, first=stage, last=stage) == 1
    error = capsys.readouterr().err
    assert f"run stage {needed} first" in error and error.count("\n") == 1


def test_a_model_is_never_paired_with_another_tokenizer_s_units(recipe, capsys):
    def refused(stage, *flags):
        capsys.readouterr()
        before = stamp_times(recipe)
        assert run_stages(recipe, *flags, first=9) == 1
        error = capsys.readouterr().err
        return f"run from stage {stage}" in error and error.count("\n") == 1 and stamp_times(recipe) == before

    assert refused(5, "--set=units.streams=2")
    assert run_stages(recipe, "--set=units.streams=2", first=5, last=5) == 0
    assert refused(6, "--set=units.streams=2") and refused(5)


def test_help_lists_the_stages_and_every_flag_that_python_takes():
    shell = subprocess.run([BUNDLED / "run.sh", "--help"], capture_output=True, text=True, check=True).stdout
    python = subprocess.run(
        [sys.executable, "-m", "espnet_cot", "stage", "--help"], capture_output=True, text=True, check=True
    ).stdout
    assert "  13  Pack" in shell
    flags = {line.split()[0] for line in python.splitlines() if line.startswith("  --")}
    assert {flag for flag in flags if f"  {flag} " not in shell} == {
        "--recipe_dir",
        "--template",
        "--cmd_backend",
        "--claim",
    }


@pytest.mark.parametrize(
    "conf",
    [*BUNDLED.glob("egs/*/cot1/conf/*.yaml"), *BUNDLED.glob("conf/*.yaml")],
    ids=lambda path: str(path.relative_to(BUNDLED)),
)
def test_every_shipped_conf_is_valid(conf):
    assert "cot" in Recipe(Flags(conf.parents[1], [str(conf)], [], ["all", "ablations", "corruption"], [])).trained
