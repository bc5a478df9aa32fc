"""Each voice's first sample of unseen sentences. The floor is its teacher's own reading, through the codec."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.base.listening import Judge, read_table, said_by_piper
from espnet_cot.data.audio import level, resample
from espnet_cot.files.records import write_lines
from espnet_cot.scoring.measures import RATE
from espnet_cot.scoring.mos import DnsMos


def measure(model: Any, judge: Judge, options: Namespace) -> Iterator[dict[str, Any]]:
    rows, codec, mos = read_table(options.sentences), model.tokenizer, DnsMos("speechmos", "cpu")
    rate, taught = codec.sample_rate, model.bundle.description.parts.talker.voices

    def scores(name: str, rows: list[dict[str, str]], clips: list[np.ndarray]) -> dict[str, Any]:
        heard = judge.hear(clips, rate)
        write_lines(options.work / f"{name}.jsonl", (row | {"heard": h} for row, h in zip(rows, heard, strict=True)))
        by_kind: dict[str, list[tuple[str, str]]] = {}
        for row, words in zip(rows, heard, strict=True):
            by_kind.setdefault(row["kind"], []).append((row["text"], words))
        return {
            "speech": name,
            "sentences": len(rows),
            "wer": judge.metrics.pooled_wer([row["text"] for row in rows], heard),
            "dnsmos": float(np.mean(mos([resample(clip, rate, RATE) for clip in clips]))),
            **{kind: judge.metrics.pooled_wer(*zip(*pairs, strict=True)) for kind, pairs in by_kind.items()},
        }

    for voice in options.voices or model.voices:
        clips = [model.speak(row["text"], voice).samples for row in rows]
        yield scores(voice, rows, clips)
        if voice in taught:
            part = slice(taught.index(voice) % options.floor_every, None, options.floor_every)
            if options.floor_every > 1:
                yield scores(f"{voice}.part", rows[part], clips[part])
            read = said_by_piper(f"en_US-{voice}-medium", [row["text"] for row in rows[part]], rate, options.work)
            yield scores(f"{voice}.floor", rows[part], codec.decode(codec.encode([level(each, rate) for each in read])))
