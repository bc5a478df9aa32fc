"""Each voice's first sample of unseen sentences. The floor is its teacher's own reading, through the codec."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.base.listening import Judge, read_table, said_by_piper
from espnet_cot.data.audio import level, resample
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import read_json, write_json, write_lines
from espnet_cot.scoring.measures import RATE
from espnet_cot.scoring.mos import DnsMos


def measure(model: Any, judge: Judge, options: Namespace) -> Iterator[dict[str, Any]]:
    rows, codec, mos = read_table(options.sentences), model.tokenizer, DnsMos("speechmos", "cpu")
    texts, rate = [row["text"] for row in rows], codec.sample_rate

    def scores(name: str, clips: list[np.ndarray]) -> dict[str, Any]:
        heard = judge.hear(clips, rate)
        write_lines(options.work / f"{name}.jsonl", (row | {"heard": h} for row, h in zip(rows, heard, strict=True)))
        by_kind: dict[str, list[tuple[str, str]]] = {}
        for row, own in zip(rows, heard, strict=True):
            by_kind.setdefault(row["kind"], []).append((row["text"], own))
        return {
            "wer": judge.metrics.pooled_wer(texts, heard),
            "dnsmos": float(np.mean(mos([resample(clip, rate, RATE) for clip in clips]))),
            **{kind: judge.metrics.pooled_wer(*zip(*own, strict=True)) for kind, own in by_kind.items()},
        }

    for voice in options.voices or model.voices:
        yield {"voice": voice, **scores(voice, [model.speak(text, voice).samples for text in texts])}
        if voice in model.bundle.description.parts.talker.voices:
            if not (path := options.work / f"floor.{fingerprint(voice, texts, options.judge)}.json").is_file():
                own = [level(clip, rate) for clip in said_by_piper(f"en_US-{voice}-medium", texts, rate, options.work)]
                write_json(path, scores(f"{voice}.floor", codec.decode(codec.encode(own))))
            yield {"voice": f"{voice}, floor", **read_json(path)}
