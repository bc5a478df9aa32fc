"""--seeds and --sweep."""

import json
import statistics

import pytest

from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.files.point_names import point_order, swept_values, without_seed
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.flags import CONFIGS, Flags
from espnet_cot.recipes.common.points import swept_points
from espnet_cot.recipes.driver.run import Run
from tests.invented import put
from tests.tiny_recipe import redone_by, results, run_stages

QUICK = "--set=train.max_steps=3", "--set=decode.samples=1", "--set=test.texts_only=true"


def inode(recipe, name):
    return (recipe / name).stat().st_ino


def test_seeds_give_one_row_with_their_mean_and_deviation_and_never_pool_unlike_runs(recipe):
    assert run_stages(recipe, *QUICK, last=11) == 0
    redone = redone_by(recipe, *QUICK, "--seeds=2")
    assert {name for name in redone if name.endswith("model")} == {"exp/pretrain@seed2/model", "exp/cot@seed2/model"}
    assert not [name for name in redone if not name.startswith("exp")]
    each_seed = []
    for tag in ("cot", "cot@seed2"):
        lines = (recipe / f"exp/{tag}/scores/test/exchanges.jsonl").read_text().splitlines()
        scores, counts = zip(*(json.loads(line)["ratios"]["text_rouge1"] for line in lines), strict=True)
        each_seed.append(100 * sum(scores) / sum(counts))
    assert {system for system, _ in results(recipe)} <= {"cot", "codec"} and each_seed[0] != each_seed[1]
    row = results(recipe)["cot", "text_rouge1"]
    assert (row["seeds"], row["value"]) == (2, pytest.approx(statistics.mean(each_seed)))
    assert row["deviation"] == pytest.approx(statistics.stdev(each_seed))
    assert "Seeds: 2 of cot" in (recipe / "exp/RESULTS.md").read_text()
    assert run_stages(recipe, *QUICK, "--seeds=2", "--force", first=11, last=11) == 0
    put(recipe / "local/one_score.py", "def measure(reference, text):\n    return 1, 1\n")
    rescoring = *QUICK, "--set=score.metrics=[local/one_score.py]"
    assert run_stages(recipe, *rescoring, "--seeds=2", first=11, last=11) == 0
    assert results(recipe)["cot", "text_one_score"]["seeds"] == 2

    chain = recipe / "conf/chains/cot.yaml"
    put(chain, chain.read_text().replace("task: reply", "task: answer"))
    assert run_stages(recipe, *rescoring, last=11) == 0
    assert "seeds" not in results(recipe)["cot", "text_rouge1"]


def test_a_sweep_over_units_prepares_once_and_ends_in_one_table_and_one_plot(recipe):
    redone = redone_by(recipe, "--sweep=units.streams=3,2")
    assert not [name for name in redone if name.startswith(("data", "dump/audio"))]
    for name in ("dump/units{}/train/shard1/units.u16", "exp/cot{}/model/model.safetensors"):
        plain, same, other = (name.format(point) for point in ("", "@units.streams=3", "@units.streams=2"))
        assert inode(recipe, plain) == inode(recipe, same) != inode(recipe, other)
    systems = [system for system, metric in results(recipe) if metric == "speech_wer"]
    assert systems == [
        tag + point for tag in ("cot", "codec") for point in ("", "@units.streams=2", "@units.streams=3")
    ]
    assert [path.name for path in recipe.glob("exp/report/*.svg")] == ["units.streams_on_test.svg"]
    assert (
        json.loads((recipe / "exp/cot@units.streams=2/pack/recipe.json").read_text())["settings"]["units"]["streams"]
        == 2
    )
    assert not redone_by(recipe, "--sweep=units.streams=3,2")


def test_a_sweep_over_decoding_starts_at_stage_9_and_leaves_the_model_as_it_is(recipe):
    inference = (recipe / "exp/cot/model/inference.json").read_text()
    flags = "--sweep=decode.max_text_pieces=1,2", "--set=test.texts_only=true"
    assert not [name for name in redone_by(recipe, *flags, last=11) if name.endswith("model") or "codec@" in name]
    assert (recipe / "exp/cot/model/inference.json").read_text() == inference
    assert results(recipe)["cot@decode.max_text_pieces=1", "truncated_share"]["value"] == 100


def test_a_sweep_that_changes_the_test_set_gets_a_table_for_each(recipe):
    flags = "--sweep=split.test_calls=[call3],[call1]", "--set=pretrain.max_steps=0"
    assert run_stages(recipe, *QUICK, *flags, "--set=report.exchanges=1", last=12) == 0
    assert len({row["test_set"] for row in json.loads((recipe / "exp/results.json").read_text())}) == 2
    assert "call1" not in (recipe / "exp/RESULTS.md").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--sweep=units.stream=2,4"], "did you mean streams"),
        (["--sweep=units.streams=2,many"], "units.streams"),
        (["--sweep=units.streams"], "expected key=a,b,c"),
        (["--sweep=score.judge=a,b"], "scored and reported alike"),
        (["--seeds=0"], "at least 1"),
        (["--seeds=5000"], "over 1000 points"),
        (["--seeds=2", "--set=systems.cot.train.seed=5"], "fixes train.seed"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(recipe, capsys, flags, cause):
    assert run_stages(recipe, *flags, last=1) == 1 and cause in capsys.readouterr().err


def test_labels_tell_values_apart_show_no_path_and_sort_by_size():
    points = swept_points(["model.init=/home/jane/a/model, /home/jane/b/model", "train.learning_rate=10,1e-3,2"], 1)
    tags = ["@".join(["cot", *(change.label for change in point)]) for point in points]
    assert len({*tags}) == 6 and "jane" not in "".join(tags)
    assert [swept_values(tag)["train.learning_rate"] for tag in sorted(tags[:3], key=point_order)] == [
        "0.001",
        "2",
        "10",
    ]
    assert without_seed("cot@train.seed=2@seed3") == "cot@train.seed=2"
    with pytest.raises(UserError, match="twice"):
        swept_points(["train.seed=1", "train.seed=2"], 1)


@pytest.mark.parametrize(
    ("recipe_name", "sweep", "artifact", "is_shared"),
    [
        ("calls", "split.test_share=0.1,0.3", artifacts.corpus(""), True),
        ("taskmaster", "split.test_share=0.1,0.3", artifacts.corpus(""), False),
        ("mini", "train.max_steps=1,2", artifacts.scores("base", "test"), True),
        ("mini", "model.voice_seconds=1,2", artifacts.scores("codec", "test"), True),
        ("mini", "model.init=base,null", artifacts.scores("codec", "test"), False),
    ],
)
def test_points_share_a_folder_only_where_their_change_cannot_matter(recipe_name, sweep, artifact, is_shared):
    run = Run(Flags(BUNDLED / f"egs/{recipe_name}/cot1", list(CONFIGS.values()), [], None, [], sweep=[sweep]))
    assert (len({point.path(artifact) for point in run.points}) == 1) == is_shared
