"""Times `prepare --corpus calls` on invented calls, at one number of files and at ten times that, in each layout."""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from espnet_cot.corpora.catalog import Preparation, read_corpus
from espnet_cot.corpora.settings import CorpusSettings
from espnet_cot.data.settings import SplitSettings

RATE, TURNS = 8000, 6  # a turn is a second of noise, every second and a half
# Each file of a call: its name, and what it holds.
LAYOUTS = {
    "JSON beside stereo": {"{n}.wav": "stereo", "{n}.json": "named"},
    "a folder per call, no speakers": {"{n}/call.wav": "stereo", "{n}/call.json": "nameless"},
    "a file per side, Rev's text": {"a/{n}-in.wav": "left", "a/{n}-out.wav": "right", "t/{n}.txt": "text"},
}


def write_contents(folder: Path) -> None:
    audio, rng = np.zeros((TURNS * RATE * 3 // 2, 2)), np.random.default_rng(0)
    for turn in range(TURNS):
        audio[turn * RATE * 3 // 2 :][:RATE, turn % 2] = rng.normal(0, 0.1, RATE)
    for name, samples in {"stereo": audio, "left": audio[:, 0], "right": audio[:, 1]}.items():
        soundfile.write(folder / name, samples, RATE, format="WAV")
    said = [{"start": 1.5 * turn, "end": 1.5 * turn + 1, "text": "one two three four five"} for turn in range(TURNS)]
    (folder / "nameless").write_text(json.dumps(said))
    (folder / "named").write_text(json.dumps([each | {"speaker": "AB"[n % 2]} for n, each in enumerate(said)]))
    (folder / "text").write_text("".join(f"Speaker {n % 2} (00:0{n * 3 // 2}):\nhello\n\n" for n in range(TURNS)))


def cpu_seconds(layout: dict[str, str], calls: int) -> float:
    """Less the start of Python, which would hide the growth."""
    with tempfile.TemporaryDirectory() as name:
        write_contents(folder := Path(name))
        for number in range(calls):
            for pattern, content in layout.items():
                (path := folder / "calls" / pattern.format(n=f"call{number}")).parent.mkdir(parents=True, exist_ok=True)
                os.link(folder / content, path)
        preparation = Preparation(folder, folder / "transcripts", folder / "speech", SplitSettings())
        start = time.process_time()
        read_corpus(folder / "calls", CorpusSettings(transcriber=None), preparation).write(folder / "out")
        spent = time.process_time() - start
        assert json.loads((folder / "out/report.json").read_text())["kept"]["utterances"] == calls * TURNS
        return spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200)
    calls = parser.parse_args().calls
    for name, layout in LAYOUTS.items():
        cpu_seconds(layout, 2)  # to warm up
        few, many = cpu_seconds(layout, calls), cpu_seconds(layout, 10 * calls)
        print(f"{name}: {few:.2f} s for {calls} calls, {many:.2f} s for {10 * calls}, {many / few:.1f} times")


if __name__ == "__main__":
    main()
