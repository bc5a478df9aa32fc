import numpy as np
import pytest
from safetensors.numpy import save_file

from espnet_cot.console.errors import UserError
from espnet_cot.pipeline import workspace
from espnet_cot.pipeline.stamps import read_stamp
from espnet_cot.pipeline.workspace import Artifact, Workspace

FIRST, SECOND, THIRD = Artifact("a", 1), Artifact("b", 2), Artifact("c", 3)


def make(plan, content="content"):
    with plan.building() as folder:
        (folder / "file").write_text(content)


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path)
    make(space.plan(FIRST, 1))
    make(space.plan(SECOND, 1, FIRST))
    make(space.plan(THIRD, 1, SECOND))
    return space


def test_work_is_done_only_for_its_own_settings(space):
    assert space.plan(SECOND, 1, FIRST).done
    assert not space.plan(SECOND, 2, FIRST).done


def test_an_input_that_comes_out_the_same_leaves_later_work_done(space):
    make(space.plan(FIRST, 2))
    assert space.plan(SECOND, 1, FIRST).done


def test_a_changed_input_is_noticed_two_stages_on(space):
    make(space.plan(FIRST, 2), "other")
    with pytest.raises(UserError, match="b is older than a: run stage 2 again"):
        space.require(THIRD)


def test_a_truncated_file_is_not_trusted(space):
    (space.path(FIRST) / "file").write_text("cont")
    assert not space.plan(FIRST, 1).done
    with pytest.raises(UserError, match="file: has changed since it was written; run stage 1 again"):
        Workspace(space.root).plan(SECOND, 1, FIRST)  # as the next stage has it


def test_an_input_s_files_are_checked_once_however_many_paths_lead_to_it(space, monkeypatch):
    checked = []
    monkeypatch.setattr(workspace, "read_stamp", lambda folder: checked.append(folder.name) or read_stamp(folder))
    Workspace(space.root).plan(Artifact("d", 4), 1, FIRST, SECOND, THIRD)
    assert sorted(checked) == ["a", "b", "c"]


def test_a_failure_leaves_the_earlier_result_whole(space):
    with pytest.raises(RuntimeError), space.plan(FIRST, 2).building() as folder:
        (folder / "file").write_text("half")
        raise RuntimeError
    assert space.plan(FIRST, 1).done
    assert sorted(path.name for path in space.root.iterdir()) == ["a", "b", "c"]


def test_a_folder_of_the_user_s_own_is_never_replaced(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/notes").write_text("mine")
    with pytest.raises(UserError, match="notes: no stage wrote this"):
        make(Workspace(tmp_path).plan(FIRST, 1))
    assert (tmp_path / "a/notes").read_text() == "mine"


@pytest.mark.parametrize("name", ["notes.txt", "CITATION.cff", ".git/HEAD", "corpus/call.wav", "inference.json"])
def test_a_file_put_into_a_stage_s_folder_stops_the_stage_and_stays(space, name):
    (mine := space.path(FIRST) / name).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    with pytest.raises(UserError, match=f"{name}: no stage wrote this"):
        make(space.plan(FIRST, 2), "other")
    assert mine.read_text() == "mine" and space.plan(FIRST, 1).done


def test_so_does_one_that_comes_while_the_stage_is_at_work(space):
    with pytest.raises(UserError, match="late"), space.plan(FIRST, 2).building():
        (space.path(FIRST) / "late").write_text("mine")
    assert (space.path(FIRST) / "late").read_text() == "mine"


def test_weights_can_be_read_by_whoever_can_read_the_rest(tmp_path):
    with Workspace(tmp_path).plan(FIRST, 1).building() as folder:
        save_file({"weight": np.zeros(1)}, folder / "model.safetensors")
    assert (tmp_path / "a/model.safetensors").stat().st_mode == (tmp_path / "a/stamp.json").stat().st_mode
