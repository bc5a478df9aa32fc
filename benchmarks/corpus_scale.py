"""Times stages 1 to 3 on an invented corpus in Fisher's layout, at a tenth of its size and at its whole size."""

import argparse
import os
import random
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.processes import ESPNET_COT, cost_of

SEGMENTS_PER_CALL = 171  # 2 million in 11,699 calls
CALL_SECONDS = 600
CALLS_PER_DISC = 1000


def write_corpus(root: Path, calls: int) -> None:
    """The calls of a disc are links to one ten-minute file, which spares 112 GB."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 7))) for _ in range(5000)] + ["[noise]", "(( ))"] * 50
    noise = np.random.default_rng(0).normal(0, 0.1, (8000 * CALL_SECONDS, 2))
    step = CALL_SECONDS / (SEGMENTS_PER_CALL + 2)
    for call in range(calls):
        disc = root / f"d{call // CALLS_PER_DISC}"
        if not disc.exists():
            disc.mkdir(parents=True)
            soundfile.write(disc / "noise", noise, 8000, "ULAW", format="NIST")
        os.link(disc / "noise", disc / f"fe_03_{call + 1:05d}.sph")
        lines = []
        for segment in range(SEGMENTS_PER_CALL):
            said = rng.choices(words, k=rng.choice([1, 1, 2, 6, 10, 14, 20, 30]))
            start = segment * step + call % 3001 / 1000  # or each would be a copy of the others
            lines.append(f"{start:.3f} {start + 0.3 + len(said) / 6:.3f} {rng.choice('AB')}: {' '.join(said)}\n\n")
        (disc / f"fe_03_{call + 1:05d}.txt").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=11_699)
    calls, totals = parser.parse_args().calls, []
    for size in (calls // 10, calls):
        with tempfile.TemporaryDirectory() as folder:
            corpus, recipe = Path(folder, "corpus"), Path(folder, "recipe")
            write_corpus(corpus, size)
            cost_of(*ESPNET_COT, "init", "calls/cot1", recipe)
            (recipe / "conf/corpus.yaml").write_text(f"corpus: {{kind: fisher, source: '{corpus}'}}")
            costs = {n: cost_of(recipe / "run.sh", f"--stage={n}", f"--stop_stage={n}") for n in (1, 2, 3)}
        totals.append(sum(cost.seconds for cost in costs.values()))
        stages = "; ".join(f"stage {n}: {cost}" for n, cost in costs.items())
        print(f"{size} calls, {size * SEGMENTS_PER_CALL} segments: {stages}", flush=True)
    print(f"Ten times the data takes {totals[1] / totals[0]:.1f} times as long")


if __name__ == "__main__":
    main()
