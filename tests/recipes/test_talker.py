import itertools

from espnet_cot.cli.main import main
from espnet_cot.models.talker.model import Talker
from espnet_cot.models.talker.settings import PARTS, Shape, TalkerDescription
from tests.invented import WORDS
from tests.tiny_recipe import run_sh

CORPUS = """
lessons:
  source: TEXT
  utterances: {train: 6, dev: 2}
  voices: {only: rhasspy/piper-voices/en/en_US/john/medium/en_US-john-medium.onnx}
"""


def test_the_recipe_makes_a_talker_from_any_text(tmp_path):
    recipe = tmp_path / "recipe"
    assert main(["init", "topical_chat/talker1", str(recipe)]) == 0
    missing = run_sh(recipe)
    assert missing.returncode == 1 and "lessons.source" in missing.stderr
    (text := tmp_path / "text.txt").write_text("\n".join(f"A {a} {b}." for a, b in itertools.product(WORDS, WORDS)))
    (recipe / "conf/corpus.yaml").write_text(CORPUS.replace("TEXT", str(text)))
    changes = [f"shape.{name}={{layers: 1, width: 8, hidden: 8}}" for name in Shape.model_fields]
    changes += [f"train.{part}.max_steps=2" for part in PARTS]
    flags = [f"--recipe_dir={recipe}", "--template=talker1", *(f"--set={change}" for change in changes)]
    assert [main(["stage", name, *flags]) for name in ("record", "train", "pack")] == [0, 0, 0]
    talker = Talker(TalkerDescription.read(pack := recipe / "exp/talker/pack")).eval()
    talker.load_weights(pack)
    assert talker.description.voices == ["only"] and len(talker.speak("Red music.", "only", None))
