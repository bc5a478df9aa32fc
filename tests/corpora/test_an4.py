import pytest

from tests.tiny_joint import write_an4


@pytest.mark.parametrize("set_name", ["train", "test"])
def test_an_empty_list_of_transcripts_is_refused(tmp_path, prepare, set_name):
    (write_an4(tmp_path, 1, 2) / f"etc/an4_{set_name}.transcription").write_text("\n")
    prepared = prepare("an4", tmp_path)
    assert prepared.status == 1 and f"an4_{set_name}.transcription: is empty" in prepared.log


def test_audio_that_no_line_names_is_reported(tmp_path, prepare):
    path = write_an4(tmp_path, 1, 3) / "etc/an4_train.transcription"
    path.write_text(path.read_text().splitlines()[0])
    prepared = prepare("an4", tmp_path)
    assert (len(prepared.rows), prepared.report["dropped_by_reason"]) == (4, {"no transcript": 2})
