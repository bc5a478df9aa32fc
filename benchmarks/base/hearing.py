"""Real people's turns: the model's transcripts, beside its recogniser's of the same audio."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from benchmarks.base.listening import Judge
from espnet_cot.data.manifests import read_utterances
from espnet_cot.data.recordings import read_recordings, read_turn
from espnet_cot.models.external.whisper import RATE, Whisper

MOST_TURNS = 80  # of a set, evenly spread
BATCH = 16


def measure(model: Any, judge: Judge, options: Namespace) -> Iterator[dict[str, Any]]:
    parts = model.bundle.description.parts
    whisper = Whisper(parts.recogniser, "cpu", parts.recogniser_precision, parts.recogniser_beams)
    for folder in options.sets:
        turns = [turn for turn in read_utterances(folder) if turn.duration <= 30 and len(turn.text.split()) > 1]
        turns, recordings = turns[:: -(-len(turns) // MOST_TURNS)], read_recordings(folder)
        clips, truths = [read_turn(recordings[turn.recording], turn, RATE) for turn in turns], [t.text for t in turns]
        heard = {
            "model": model.transcribe_all([(clip, RATE) for clip in clips]),
            "recogniser": [text for n in range(0, len(clips), BATCH) for text in whisper.hear(clips[n : n + BATCH])],
        }
        rates = {f"{name}_wer": judge.metrics.pooled_wer(truths, texts) for name, texts in heard.items()}
        yield {"set": folder.name, "turns": len(turns), "words": len(" ".join(truths).split()), **rates}
