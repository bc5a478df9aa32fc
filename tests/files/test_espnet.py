import pytest

from espnet_cot.console.errors import UserError
from espnet_cot.files.espnet import locate_checkpoint
from tests.invented import put


def test_of_several_checkpoints_the_model_at_the_top_is_taken_and_no_other_is_guessed(tmp_path):
    for name in ("config.yaml", "model.pth", "kmeans/config.yaml", "kmeans/model.pth"):
        put(tmp_path / name, "")
    assert locate_checkpoint(str(tmp_path)) == (tmp_path / "config.yaml", tmp_path / "model.pth")
    (tmp_path / "model.pth").rename(tmp_path / "2epoch.pth")
    with pytest.raises(UserError, match=r"holds 2epoch\.pth, kmeans/model\.pth; name the file"):
        locate_checkpoint(str(tmp_path))
