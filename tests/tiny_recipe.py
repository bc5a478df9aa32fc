"""A recipe on four invented calls, small enough to run whole in a test."""

import json
import subprocess
import tempfile

from espnet_cot.cli.main import main
from espnet_cot.pipeline.claims import CLAIMS
from espnet_cot.recipes.driver.run import TEMPLATES

TRAIN = """
units: {streams: 3}
model:
  scratch: {layers: 1, width: 32, heads: 2, feed_forward: 32}
  head: {width: 32, code_dim: 16}
  voice_seconds: 0.3
pretrain: {max_steps: 4, batch_rows: 200, log_examples: 0}
train: {max_steps: 60, batch_rows: 200, learning_rate: 1e-2, warmup_steps: 5, keep: last, log_examples: 0}
"""
DECODE = """
decode: {samples: 2, max_text_pieces: 8, max_speech_seconds: 1}
score: {judge: openai/whisper-tiny, resamples: 10, speaker: null, emotion: null, perplexity: null}
"""
CORPUS = """
corpus: {kind: calls, source: "$CALLS"}
split: {dev_calls: [call2], test_calls: [call3]}
"""


def configure(folder, calls):
    for name, text in {"corpus": CORPUS.replace("$CALLS", str(calls)), "train": TRAIN, "decode": DECODE}.items():
        (folder / f"conf/{name}.yaml").write_text(text)


def run_sh(folder, *flags):
    return subprocess.run([folder / "run.sh", *flags], capture_output=True, text=True, check=False)


def run_stages(folder, *flags, first=1, last=13):
    """As run.sh does, but without a new interpreter for each stage."""
    stages = TEMPLATES["joint1" if "--template=joint1" in flags else "cot1"].stages
    (claims := folder / CLAIMS).mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=claims) as claim:
        flags = (
            f"--recipe_dir={folder}",
            f"--stage={first}",
            f"--stop_stage={last}",
            f"--claim={claim.fileno()}",
            *flags,
        )
        for name in ("check", *stages[first - 1 : last]):
            if status := main(["stage", name, *flags]):
                return status
    return 0


def stamp_times(folder):
    """When each product was last made."""
    stamps = (path for path in folder.rglob("stamp.json") if not path.parent.name.startswith("shard"))
    return {path.parent.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in stamps}


def redone_by(recipe, *flags, **stages):
    before = stamp_times(recipe)
    assert run_stages(recipe, *flags, **stages) == 0
    return {name for name, time in stamp_times(recipe).items() if before.get(name) != time}


def results(recipe):
    return {(row["system"], row["metric"]): row for row in json.loads((recipe / "exp/results.json").read_text())}
