"""Spoken questions of general knowledge. An answer counts when the reply holds it."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.base.listening import Judge, read_table, said_by_piper
from espnet_cot.evaluation.figures import holds_answer
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import write_lines
from espnet_cot.models.external.chat import ChatModel

ASKERS = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")  # in turn
BATCH = 25


def measure(model: Any, judge: Judge, options: Namespace) -> Iterator[dict[str, Any]]:
    table, rate = read_table(Path(__file__).with_name("questions.tsv")), model.tokenizer.sample_rate
    rows, clips = [], []
    for number, asker in enumerate(ASKERS):
        rows += (asked := table[number :: len(ASKERS)])
        clips += said_by_piper(asker, [row["question"] for row in asked], rate, options.work)
    responses = model.respond_all([(clip, rate) for clip in clips])
    replies = {"written": [each.reply for each in responses]}
    replies["spoken"] = judge.hear([each.audio.samples for each in responses], rate)
    if options.typed:
        chat, system = ChatModel(options.typed, "cpu"), model.bundle.description.parts.instruction
        chats = [[{"role": "system", "content": system}, {"role": "user", "content": row["question"]}] for row in rows]
        batches = (chats[start : start + BATCH] for start in range(0, len(chats), BATCH))
        limit = model.settings.decode.max_text_pieces
        replies["typed"] = [text for batch in batches for text, _ in chat.answer(batch, limit)]
    transcripts = [each.transcript for each in responses]
    records = (
        {**row, "transcript": transcripts[n], **{name: texts[n] for name, texts in replies.items()}}
        for n, row in enumerate(rows)
    )
    write_lines(options.work / f"answers.{fingerprint(options.model, options.set)}.jsonl", records)

    def is_right(row: dict[str, str], reply: str) -> bool:
        return holds_answer(reply, row["answer"], judge.metrics)

    yield {
        "questions": len(rows),
        "asr_wer": judge.metrics.pooled_wer([row["question"] for row in rows], transcripts),
        **{name: sum(map(is_right, rows, texts)) for name, texts in replies.items()},
    }
