import subprocess
import sys

MISSPELT = """
import sys
from espnet_cot.cli.main import main
print(main(["prepare", "--corpus", "swichboard", "in", "out"]), "torch" in sys.modules)
"""


def test_a_misspelt_kind_is_refused_without_torch():
    done = subprocess.run([sys.executable, "-c", MISSPELT], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "False"]
    assert "perhaps switchboard" in done.stderr
