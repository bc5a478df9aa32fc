"""The recipes that go through Lhotse, with their own corpus conf, on miniatures in each corpus's layout."""

import pytest

from espnet_cot.cli.main import main
from espnet_cot.data.manifests import read_utterances
from tests.invented import put
from tests.tiny_joint import RATE, run_joint_stages, tones

PARTS = {"train-clean-100": 3, "train-clean-360": 3, "dev-clean": 1, "test-clean": 1, "test-other": 1}
TEXTS = ("A B", "C D A", "B B")
SMALL = ["model={layers: 1, text_layers: 1, width: 16, heads: 2}", "train.max_steps=1", "vocoder.model=null"]


def chapters(folder):
    for number, (part, speakers) in enumerate(PARTS.items(), 1):
        yield from ((folder / part / str(10 * number + own) / "7", 10 * number + own) for own in range(speakers))


def write_ljspeech(folder):
    names = [f"LJ001-{number:04}" for number in range(60)]
    for seed, name in enumerate(names):
        put(folder / f"wavs/{name}.wav", tones("a b", seed), 22_050)
    put(folder / "metadata.csv", "".join(f"{name}|A, 1.|A, b.\n" for name in names))


def write_libritts(folder):
    for chapter, speaker in chapters(folder):
        texts = {f"{speaker}_7_000001_00000{number}": text for number, text in enumerate(TEXTS)}
        for name, text in texts.items():
            put(chapter / f"{name}.wav", tones(text, speaker), 24_000)
        put(chapter / f"{speaker}_7.trans.tsv", "".join(f"{n}\t{text}\t{text}\n" for n, text in texts.items()))
        put(chapter / f"{speaker}_7.book.tsv", "".join(f"{n}\t{text}\t{text}\t9.5\n" for n, text in texts.items()))


def write_librispeech(folder):
    for chapter, speaker in chapters(folder):
        texts = {f"{speaker}-7-000{number}": text for number, text in enumerate(TEXTS)}
        for name, text in texts.items():
            put(chapter / f"{name}.flac", tones(text, speaker), RATE)
        put(chapter / f"{speaker}-7.trans.txt", "".join(f"{name} {text}\n" for name, text in texts.items()))


@pytest.mark.parametrize(
    ("corpus", "write", "sizes"),
    [
        ("ljspeech", write_ljspeech, {"train": 56, "dev": 3, "test": 1}),
        ("libritts", write_libritts, {"train": 18, "dev": 3, "test": 3, "test_other": 3}),
        ("librispeech", write_librispeech, {"train": 18, "dev": 3, "test": 3, "test_other": 3}),
    ],
)
def test_a_recipe_prepares_its_corpus_and_trains(corpus, write, sizes, tmp_path, monkeypatch):
    write(tmp_path / corpus)
    monkeypatch.setenv(corpus.upper(), str(tmp_path / corpus))
    assert main(["init", f"{corpus}/joint1", str(recipe := tmp_path / "recipe")]) == 0
    assert run_joint_stages(recipe, *(f"--set={each}" for each in SMALL), last=8) == 0
    assert {name: len(list(read_utterances(recipe / "data" / name))) for name in sizes} == sizes
    assert "1" not in (recipe / "dump/text/alphabet.json").read_text().partition("characters")[2]
    assert (recipe / "exp/joint/model/model.safetensors").is_file()
