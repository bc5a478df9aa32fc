"""Running again: nothing is lost, and no figure is stale."""

import json
import os
import re
import shutil
import subprocess

import pytest
import torch
from safetensors.torch import load_file, save_file

import espnet_cot
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.models.speechlm.sequences.text import SentencePieces
from espnet_cot.pipeline import code
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.joint.recipe import CODE
from espnet_cot.recipes.talker import recipe as talker
from espnet_cot.units.catalog import load_codec
from tests.invented import WORDS, put
from tests.pretrained import save_codec
from tests.processes import until
from tests.tiny_recipe import configure, redone_by, run_sh, run_stages, stamp_times

WEIGHTS = "exp/cot/model/model.safetensors"


@pytest.fixture
def refusal(recipe, capsys):
    """The one line with which a run stops, having changed nothing."""

    def run(*flags, **stages):
        before, _ = stamp_times(recipe), capsys.readouterr()
        assert run_stages(recipe, *flags, **stages) == 1 and stamp_times(recipe) == before
        return capsys.readouterr().err.splitlines()[-1]

    return run


@pytest.fixture
def calls(recipe, finished_run, tmp_path):
    """The recipe's corpus, for a test to edit."""
    configure(recipe, shutil.copytree(finished_run[0].parent / "calls", tmp_path / "calls"))
    assert run_stages(recipe, last=9) == 0
    return tmp_path / "calls"


@pytest.fixture
def edit_code(tmp_path, monkeypatch):
    """Edits a copy of the package, from which the digests are then taken."""
    copy = shutil.copytree(code.PACKAGE, tmp_path / "espnet_cot", ignore=shutil.ignore_patterns("weights", "*.pyc"))
    monkeypatch.setattr(code, "_path_of", lambda module: copy / f"{module.replace('.', '/')}.py")

    def edit(name, line):
        put(copy / name, (copy / name).read_text() + f"\n{line}\n")
        code._summary.cache_clear()

    return edit


def overwrite(path, content):
    """With its size and time kept."""
    before = path.stat()
    path.write_bytes(content.ljust(before.st_size)[: before.st_size])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "change", "first"),
    [
        ("exp/cot/model/notes.txt", "train.max_steps=2", 8),
        ("exp/cot/pack/CITATION.cff", "pack.voice=true", 13),
        ("exp/cot/pack/.git/HEAD", "pack.voice=true", 13),
        ("exp/RESULTS.md", "pack.voice=true", 12),
        ("exp/cot/pack/README.md", "pack.voice=true", 13),
        ("exp/cot/decode/test/shard1/notes.txt", "decode.seed=1", 9),
    ],
)
def test_a_user_s_file_or_edit_stops_the_stage_that_would_replace_it(recipe, capsys, name, change, first):
    put(recipe / name, "mine")
    assert run_stages(recipe, f"--set={change}", first=first, last=first) == 1
    assert name in capsys.readouterr().err and (recipe / name).read_text() == "mine"


def test_a_corpus_kept_under_data_is_not_lost(recipe, finished_run, capsys):
    configure(recipe, shutil.copytree(finished_run[0].parent / "calls", recipe / "data/dev/calls"))
    assert run_stages(recipe, "--force", last=3) == 1
    assert "data/dev/calls" in capsys.readouterr().err and len(list(recipe.glob("data/dev/calls/*/*"))) == 8


def test_files_beside_shards_and_copies_are_neither_removed_nor_read(recipe):
    mine = [put(recipe / name, "mine") for name in ("dump/audio/audio/mine.flac", "exp/cot/decode/test/mine.txt")]
    shutil.copytree(recipe / "exp/cot/decode/test/shard1", recipe / "exp/cot/decode/test/shard1.bak")
    assert redone_by(recipe, "--force", first=2, last=2) | redone_by(recipe, "--force", first=9, last=9)
    assert not redone_by(recipe, last=11) and all(path.read_text() == "mine" for path in mine)


def test_another_system_takes_a_tag_only_by_force(recipe, refusal):
    flags = "--systems=direct", "--tag=cot", "--set=train.max_steps=2"
    assert "holds the trained system cot" in refusal(*flags)
    assert run_stages(recipe, *flags, first=6, last=6) == 0
    assert redone_by(recipe, *flags, "--force", first=8, last=8) == {"exp/cot/model"}
    assert "holds the trained system direct" in refusal()


def test_force_trains_again_from_the_start(recipe, capsys):
    weights = (recipe / WEIGHTS).read_bytes()
    assert redone_by(recipe, "--force", first=8, last=8) == {"exp/cot/model"}
    assert "Step 0" in capsys.readouterr().err and (recipe / WEIGHTS).read_bytes() == weights


def test_a_second_run_is_refused_at_once_unless_its_work_is_apart(recipe, refusal):
    # Its stage script pauses between two stages, where no stage holds anything.
    script, go = recipe / "cot.sh", recipe / "go"
    pause = f'touch "{recipe}/paused"; until [ -e "{go}" ]; do sleep 0.1; done\nif begins 9 '
    script.write_text(script.read_text().replace("if begins 9 ", pause))
    with subprocess.Popen([recipe / "run.sh", "--stage=8", "--stop_stage=9"], stderr=subprocess.DEVNULL) as first:
        try:
            until((recipe / "paused").exists)
            assert "another run" in refusal() and "exp/cot" in refusal(first=9)
            assert "another run" in refusal("--tag=b", "--set=units.streams=2")
            assert "another run" in refusal("--tag=b", "--set=score.judge=openai/whisper-base")
            assert redone_by(recipe, "--tag=b", "--set=train.max_steps=2", last=8) == {"exp/b/model"}
        finally:
            go.touch()
    assert first.returncode == 0 and not redone_by(recipe, last=9)


@pytest.mark.parametrize(
    ("change", "first", "named", "stage"),
    [
        ("model.backbone=HuggingFaceTB/SmolLM2-135M-Instruct", 7, "dump/text", 4),
        ("corpus.pause=0.3", 5, "corpus.pause=0.5, and this run has 0.3", 1),
        ("turns.min_words=2", 8, "turns.min_words=5", 3),
        ("pretrain.max_steps=5", 8, "pretrain.max_steps=4", 7),
        ("train.max_steps=5", 13, "train.max_steps=60", 8),
        ("train.lora.rank=2", 9, "train.lora=null", 8),
        ("decode.samples=3", 11, "decode.samples=2", 9),
        ("score.judge_precision=auto", 12, "score.judge_precision", 11),
    ],
)
def test_a_setting_of_a_stage_that_is_left_out_stops_the_run(refusal, change, first, named, stage):
    error = refusal(f"--set={change}", first=first)
    assert named in error and error.endswith(f"run from stage {stage}")


def test_so_it_does_where_the_corpus_and_the_index_are_gone(recipe, refusal):
    shutil.rmtree(recipe / "dump/index")
    configure(recipe, "/nowhere")
    assert not redone_by(recipe, first=9)
    assert "run from stage 8" in refusal("--set=train.max_steps=5", first=9)


def test_with_the_audio_out_of_reach_finished_work_stays_and_the_split_is_the_same(recipe, calls, refusal):
    shutil.rmtree(calls)
    assert not redone_by(recipe, first=2, last=9)
    assert (
        redone_by(recipe, "--set=turns.min_words=2", first=3, last=3)
        and len(read_exchanges(recipe / "data/train")) == 6
    )
    shutil.rmtree(recipe / "dump/audio")
    assert "turns.min_words=2" in refusal(first=9)


def test_a_model_whose_run_is_gone_is_not_replaced_without_a_trace(recipe):
    weights = (recipe / WEIGHTS).read_bytes()
    shutil.rmtree(recipe / "exp/cot/runs")
    assert run_stages(recipe, "--set=train.max_steps=1", first=8, last=8) == 0
    assert (recipe / "exp/cot/earlier_model1/model.safetensors").read_bytes() == weights


def test_a_transcript_edited_with_its_size_and_time_kept_is_read_again(recipe, calls, refusal):
    text = (path := calls / "text/call3.json").read_bytes()
    overwrite(path, text.replace(b'"train"', b'"table"').replace(b'"red"', b'"rod"'))
    assert "run from stage 1" in refusal(first=9)
    assert {"data/test", "exp/cot/decode/test"} <= redone_by(recipe, last=9)


def test_zeroed_units_are_noticed_and_made_again(recipe, refusal):
    units = (path := recipe / "dump/units/test/shard1/units.u16").read_bytes()
    overwrite(path, bytes(len(units)))
    assert "units.u16 has changed" in refusal(first=9)
    assert redone_by(recipe) == {"dump/units/test"} and path.read_bytes() == units


@pytest.mark.parametrize("folder", ["dump/text", "exp/cot/model/text"])
def test_a_swapped_sentencepiece_file_is_noticed(recipe, refusal, tmp_path, folder):
    size = espnet_cot.load(recipe / "exp/cot/model").bundle.text.size
    (other := SentencePieces.fit([" ".join(word[::-1] + word for word in WORDS)], size)).save(recipe / folder)
    assert "sentencepiece.model has changed" in refusal(first=9)
    if "model" in folder:
        assert other.size == size
        with pytest.raises(espnet_cot.UserError, match="not the text tokenizer"):
            espnet_cot.load(recipe / "exp/cot/model")


def test_a_local_codec_s_weights_are_in_the_keys(recipe, tmp_path):
    def scale(part):
        weights = load_file(path := tmp_path / "codec/model.safetensors")
        save_file({k: -v if k.startswith(part) else v for k, v in weights.items()}, path, {"format": "pt"})
        load_codec.cache_clear()  # as in the next stage's own process

    save_codec(tmp_path / "codec", "dac")
    flags = f"--set=units={{kind: dac, model: '{tmp_path}/codec'}}", "--set=train.max_steps=2", "--set=decode.samples=1"
    assert run_stages(recipe, *flags, first=5, last=10) == 0
    scale("decoder.conv2")
    assert {name for name in redone_by(recipe, *flags, last=10) if "exp" in name} == {
        *("exp/cot/speech/test", "exp/codec/speech/test")
    }
    scale("encoder.conv2")
    before = (recipe / "dump/units/test/shard1/units.u16").read_bytes()
    assert run_stages(recipe, *flags, last=5) == 0
    assert (recipe / "dump/units/test/shard1/units.u16").read_bytes() != before


def test_results_lose_their_names_once_their_scores_are_outdated(recipe):
    assert run_stages(recipe, "--set=decode.seed=1", first=9, last=9) == 0
    assert not [name for name in ("RESULTS.md", "results.json", "results.tex") if (recipe / "exp" / name).exists()]
    run = run_sh(recipe, "--set=decode.seed=1", "--stage=10", "--stop_stage=11")
    assert "asr_wer" in run.stdout and "RESULTS.md" not in run.stdout and (recipe / "exp/outdated.RESULTS.md").is_file()
    assert run_stages(recipe, "--set=decode.seed=1", first=12) == 0
    assert (recipe / "exp/RESULTS.md").is_file() and not list(recipe.glob("exp/outdated.*"))


def test_each_tag_is_reported_with_the_settings_that_it_was_pre_trained_with(recipe):
    assert run_stages(recipe, "--tag=b", "--set=pretrain.max_steps=3", "--set=train.max_steps=2") == 0
    of_first, differences = (recipe / "exp/RESULTS.md").read_text().split("## Where the others differ")
    assert "Settings of b on" in of_first and "pretrain: {max_steps: 4}" in differences
    assert "pretrain:\n  max_steps: 3" in (recipe / "exp/b/pack/conf.yaml").read_text()


def test_an_edit_of_the_code_redoes_what_that_code_makes(recipe, edit_code):
    edit_code("models/speechlm/learning/objective.py", "# A comment")
    edit_code("pipeline/launch/slurm.py", "EDITED = 1")
    assert not redone_by(recipe)
    edit_code("models/speechlm/decoding/cleanup.py", "EDITED = 1")
    assert {name for name in redone_by(recipe, last=9) if "exp" in name} == {"exp/cot/decode/test"}
    edit_code("models/speechlm/learning/objective.py", "EDITED = 1")
    assert not redone_by(recipe, first=9, last=9)
    weights = (recipe / WEIGHTS).stat().st_ino
    assert {name for name in redone_by(recipe, last=8) if "earlier" not in name} == {
        *("exp/pretrain/model", "exp/cot/model")
    }
    assert (recipe / "exp/cot/earlier_model1/model.safetensors").stat().st_ino == weights


def test_every_module_that_makes_something_is_in_some_key():
    named = [each("a", "b") if each.__code__.co_argcount == 2 else each("a") for each in products_made_by_calls()]
    named += [each for each in (*vars(artifacts).values(), talker.PACK) if isinstance(each, artifacts.Artifact)]
    covered = {
        name for own in (*(each.code for each in named), *CODE.values()) for name in code.modules_behind(own.split())
    }
    modules = {".".join(path.relative_to(code.PACKAGE).with_suffix("").parts) for path in code.PACKAGE.rglob("*.py")}
    outside_recipes = (
        r"(recipes.driver|api|cli|demo|server|evaluation|pipeline|console|files|config)\..*|.*(__|settings)"
    )
    plumbing = r".*\.(reported|flags|points|allocator|recipe|summary|systems|artifacts|cost|catalog|requirements)"
    plumbing += r"|.*\.training_\w+|recipes.common.jobs.train"
    only_plan = r".*\.stages\.(pretrain|train|decode|aligners)|.*\.dev_examples|.*\.responder"
    left_out = {
        name for name in modules - covered if not re.fullmatch(f"{outside_recipes}|{plumbing}|{only_plan}", name)
    }
    assert left_out == set()


def products_made_by_calls():
    return [
        *(each for each in vars(artifacts).values() if callable(each) and not isinstance(each, type)),
        talker.lessons,
        talker.part,
    ]


def as_an_earlier_release_left_it(recipe):
    """With none of what its stamps lacked, and none of the settings that were left out at their defaults."""
    for path in recipe.rglob("stamp.json"):
        stamp = json.loads(path.read_text())
        if "phase" in (stamp["settings"] if isinstance(stamp["settings"], dict) else ()):
            for name in ("precision", "lora"):
                del stamp["settings"]["phase"][name]
            stamp["key"] = code.fingerprint(stamp["settings"], [source[2] for source in stamp["inputs"]])
            [run] = path.parents[1].glob("runs/*")
            put(run.rename(run.with_name(stamp["key"])) / "settings.json", json.dumps(stamp["settings"]))
        stamp["files"] = {name: size for name, size in stamp["files"].items() if "stamp" not in name}
        put(path, json.dumps({key: stamp[key] for key in ("format", "key", "digest", "files", "settings", "inputs")}))


def test_an_upgrade_keeps_a_model_and_its_checkpoint(recipe, capsys):
    as_an_earlier_release_left_it(recipe)
    weights = (recipe / WEIGHTS).read_bytes()
    assert "exp/cot/decode/test" in redone_by(recipe, first=9, last=9)
    assert not {name for name in redone_by(recipe, last=9) if name.endswith("model")}
    assert "kept as an earlier release trained it" in capsys.readouterr().err
    assert run_stages(recipe, "--set=train.lora.rank=2", "--set=train.max_steps=1", first=8, last=8) == 0
    assert (recipe / "exp/cot/earlier_model1/model.safetensors").read_bytes() == weights
    assert run_stages(recipe, first=8, last=8) == 0
    assert "Going on from step 60" in capsys.readouterr().err
    torch.testing.assert_close(
        *(load_file(recipe / name) for name in (WEIGHTS, WEIGHTS.replace("/model/", "/earlier_model1/")))
    )
