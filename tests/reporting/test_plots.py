import re

from espnet_cot.reporting.plots import training_curves


def test_each_link_has_a_panel_and_every_label_is_plain_text():
    points = [{"step": 0, "asr/loss": 7.0, "tts/loss": 6.0}, {"step": 9, "asr/loss": 0.02, "tts/loss": 3.5}]
    labels = re.findall("<!-- (.+) -->", training_curves({"_a$b$": {"dev": points, "train": points}}).decode())
    assert {"asr", "tts", "0.1", "4", "_a$b$"} <= {*labels}
    assert not [label for label in labels if "mathdefault" in label]
