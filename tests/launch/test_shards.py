import pytest

from espnet_cot.errors import UserError
from espnet_cot.files.records import write_lines
from espnet_cot.files.stamps import Work
from espnet_cot.launch.shards import RECORDS, read_records, run_shards


def copy_items(items, folder):
    write_lines(folder / RECORDS, ({"item": item} for item in items))


def fail_on_three(items, folder):
    if 3 in items:
        raise UserError("three")
    copy_items(items, folder)


@pytest.mark.parametrize("counts", [(1,), (12,), (40,), (12, 2)])
def test_shards_merge_by_number_whatever_an_earlier_plan_left(tmp_path, counts):
    for count in counts:
        run_shards(Work(tmp_path, "settings"), copy_items, range(25), count)
    assert [record["item"] for record in read_records(tmp_path)] == list(range(25))


def test_a_failed_shard_fails_the_stage_and_is_the_only_one_redone(tmp_path):
    with pytest.raises(UserError, match="three"):
        run_shards(Work(tmp_path, "settings"), fail_on_three, range(6), 3)
    redone = []
    run_shards(Work(tmp_path, "settings"), lambda items, folder: redone.extend(items), range(6), 3)
    assert redone == [2, 3]
