"""Times every stage of both templates, the commands and the Python API, at one size and at ten times that.

The corpus is AN4's short utterances, dealt at random into two-channel calls. The models are mini's, trained for a
step to every fifty turns, so their figures of quality mean nothing.
"""

import argparse
import csv
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.processes import ESPNET_COT, Cost, cost_of
from espnet_cot.data.audio import Samples
from espnet_cot.data.manifests import read_utterances
from espnet_cot.data.recordings import read_recordings, read_turn

RATE, TURNS_IN_A_CALL, STAGES = 16_000, 10, range(1, 14)
LONGEST_TURN = 2  # seconds
CORPUS = "corpus: {{kind: table, source: '{table}'}}\nsplit: {{dev_share: 0.02, test_share: 0.05}}\n"
SHARED = ("score.judge=openai/whisper-tiny", "score.speaker=null", "train.max_steps={steps}")
SETTINGS = {
    "cot1": (
        *("turns.min_words=1", "pretrain.max_steps={steps}", "score.emotion=null"),
        *("decode.samples=2", f"decode.max_speech_seconds={LONGEST_TURN}"),
    ),
    "joint1": ("split.by=recording",),
}
API = "import sys, espnet_cot; espnet_cot.load(sys.argv[1]).{call}"

Speech = list[tuple[str, Samples]]


def read_an4(source: Path, folder: Path) -> Speech:
    cost_of(*ESPNET_COT, "prepare", "--corpus", "an4", source, folder)
    recordings = read_recordings(folder)
    short = (each for each in read_utterances(folder) if each.duration <= LONGEST_TURN)
    return [(each.text.lower(), read_turn(recordings[each.recording], each, RATE)) for each in short]


def write_calls(speech: Speech, turns: int, folder: Path) -> Iterator[tuple[str, Path]]:
    """Yields each call's last turn, as text and as a file. Faint noise makes every turn new to what goes by content."""
    rng = np.random.default_rng(turns)
    with (folder / "calls.csv").open("w", newline="") as file:
        (table := csv.writer(file)).writerow(["audio", "speaker", "start", "end", "text"])
        for call in range(turns // TURNS_IN_A_CALL):
            pieces = []
            for place, number in enumerate(rng.integers(len(speech), size=TURNS_IN_A_CALL)):
                text, clip = speech[number]
                clip, start = clip + rng.normal(0, 1e-3, len(clip)), sum(map(len, pieces)) / RATE
                table.writerow([f"call{call}.flac", "AB"[place % 2], start, start + len(clip) / RATE, text])
                pieces.append(np.pad(np.outer(clip, np.eye(2)[place % 2]), ((0, RATE // 4), (0, 0))))
            soundfile.write(folder / f"call{call}.flac", np.concatenate(pieces), RATE)
            soundfile.write(alone := folder / f"turn{call}.wav", clip, RATE)
            yield text, alone


def time_recipe(template: str, recipe: Path, table: Path, turns: int) -> Iterator[tuple[str, Cost]]:
    yield "init", cost_of(*ESPNET_COT, "init", f"mini/{template}", recipe)
    (recipe / "conf/corpus.yaml").write_text(CORPUS.format(table=table))
    if template == "cot1":  # less its corpus, which is mini's
        scratch = (recipe / "conf/scratch.yaml").read_text()
        (recipe / "conf/train.yaml").write_text(scratch[scratch.index("units:") :])
    run = recipe / "run.sh", *(f"--set={each.format(steps=turns // 50)}" for each in (*SHARED, *SETTINGS[template]))
    for stage in STAGES:
        yield f"stage {stage}", cost_of(*run, f"--stage={stage}", f"--stop_stage={stage}")
    yield "a rerun", cost_of(*run)


def time_everything(speech: Speech, turns: int, folder: Path) -> Iterator[tuple[str, Cost]]:
    (calls := folder / "calls").mkdir(parents=True)
    texts, clips = zip(*write_calls(speech, turns, calls), strict=True)
    yield "prepare", cost_of(*ESPNET_COT, "prepare", "--corpus", "table", calls / "calls.csv", folder / "prepared")
    for template in SETTINGS:
        costs = time_recipe(template, folder / template, calls / "calls.csv", turns)
        yield from ((f"{template}: {name}", cost) for name, cost in costs)
    cot, joint, few = folder / "cot1/exp/cot/model", folder / "joint1/exp/joint/model", clips[::10]
    soundfile.write(long := folder / "long.wav", np.concatenate([soundfile.read(clip)[0] for clip in clips]), RATE)
    commands = {
        "respond": ("respond", "--model", cot, *few, "--out", folder),
        "respond --conversation": ("respond", "--model", cot, *few, "--out", folder, "--conversation"),
        "transcribe": ("transcribe", "--model", cot, *clips),
        "speak": ("speak", "--model", cot, "--text", texts[0], "--out", folder / "cot.wav"),
        "joint transcribe": ("transcribe", "--model", joint, *clips),
        "joint transcribe, one file": ("transcribe", "--model", joint, long),
        "joint speak, one text": ("speak", "--model", joint, "--text", " ".join(texts[::2]), "--out", folder / "j.wav"),
    }
    yield from ((name, cost_of(*ESPNET_COT, *words)) for name, words in commands.items())
    methods = {
        "respond_all": (cot, few),
        "transcribe_all": (cot, clips),
        "joint transcribe_all": (joint, clips),
        "joint speak_all": (joint, texts),
    }
    for name, (model, inputs) in methods.items():
        yield name, cost_of(sys.executable, "-c", API.format(call=f"{name.split()[-1]}(sys.argv[2:])"), model, *inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("an4", type=Path)
    parser.add_argument("--turns", type=int, nargs="+", default=[1000, 10_000], help="mini from scratch has 980")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder that keeps the work")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = (options.keep or Path(temporary)).absolute()
        speech = read_an4(options.an4, root / "an4")
        for turns in options.turns:
            for name, cost in time_everything(speech, turns, root / str(turns)):
                print(f"{turns} turns, {name}: {cost}", flush=True)


if __name__ == "__main__":
    main()
