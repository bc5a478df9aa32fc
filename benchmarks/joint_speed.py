"""A joint model with four passes beside whisper-tiny, on a recipe's test set, in batches and one at a time."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import espnet_cot
from benchmarks.peers import stock
from benchmarks.peers.workload import WHISPER_RATE, seconds_for
from espnet_cot.data.manifests import read_utterances
from espnet_cot.data.recordings import read_recordings, read_turn
from espnet_cot.models.external.whisper import Whisper

TINY, BATCH = "openai/whisper-tiny", 16


def seconds_in_batches(work: Callable[[Sequence[Any]], object], items: Sequence[Any], size: int) -> float:
    work(items[:2])
    return seconds_for(lambda: [work(items[start : start + size]) for start in range(0, len(items), size)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path, help="a finished one, such as egs/an4/joint1")
    recipe = parser.parse_args().recipe
    model = espnet_cot.load(recipe / "exp/joint/model", settings=["decode.stt_passes=4", "decode.tts_passes=4"])
    utterances, recordings = list(read_utterances(recipe / "data/test")), read_recordings(recipe / "data/test")
    clips = [read_turn(recordings[each.recording], each, WHISPER_RATE) for each in utterances]
    texts, heard = [each.text for each in utterances], sum(map(len, clips)) / WHISPER_RATE
    spoken = sum(len(speech.samples) / speech.sample_rate for speech in model.speak_all(texts))
    usual, batched = stock.Whisper(TINY), Whisper(TINY, "cpu")

    def transcribe(batch: Sequence[Any]) -> list[str]:
        return model.transcribe_all([(clip, WHISPER_RATE) for clip in batch])

    print(f"{len(clips)} clips, {heard:.0f} s. Times real time:")
    for name, work, items, size, seconds in [
        ("transcribing, all at once", transcribe, clips, len(clips), heard),
        ("transcribing, one at a time", transcribe, clips, 1, heard),
        ("whisper-tiny in our batches", batched.hear, clips, BATCH, heard),
        ("whisper-tiny in transformers' loop", lambda batch: list(map(usual.hear, batch)), clips, 1, heard),
        ("text to log-mel, all at once", model.log_mels, texts, len(texts), spoken),
        ("text to log-mel, one at a time", model.log_mels, texts, 1, spoken),
        ("text to audio, all at once", model.speak_all, texts, len(texts), spoken),
    ]:
        print(f"{name}: {seconds / seconds_in_batches(work, items, size):.0f}")


if __name__ == "__main__":
    main()
