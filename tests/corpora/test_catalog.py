import subprocess
import sys

from espnet_cot.cli.main import main
from espnet_cot.data.manifests import read_utterances
from tests.invented import put, write_call
from tests.tiny_recipe import configure, run_stages

READER = """
from espnet_cot.corpora.ledger import Audio, Row

def read(source, ledger):
    for path in source.rglob("call0.[wf]*"):
        ledger.add(path.stem, [Row(str(path), Audio.file(path.stem, path), 0, "A", 0, 1, "TEXT")])
"""
MISSPELT = """
import sys
from espnet_cot.cli.main import main
print(main(["prepare", "--corpus", "swichboard", "in", "out"]), "torch" in sys.modules)
"""


def test_a_misspelt_kind_is_refused_without_torch():
    done = subprocess.run([sys.executable, "-c", MISSPELT], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "False"]
    assert "perhaps switchboard" in done.stderr


def test_a_recipes_own_reader_is_run_and_run_again_when_it_is_edited(tmp_path):
    write_call(tmp_path / "calls", "call0")
    recipe = tmp_path / "recipe"
    assert main(["init", "calls/cot1", str(recipe)]) == 0
    configure(recipe, tmp_path / "calls")
    for text in ("hello there", "good morning"):
        put(recipe / "local/mine.py", READER.replace("TEXT", text))
        assert run_stages(recipe, "--set=corpus.kind=local/mine.py", last=1) == 0
        assert [each.text for each in read_utterances(recipe / "data/corpus")] == [text]
