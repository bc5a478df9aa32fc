"""A loaded model's latency over a long conversation, on Piper's renditions of `mini`'s dev questions, cut to 2 s."""

import argparse
import time

import numpy as np
import psutil

import espnet_cot
from espnet_cot.api.conversation import Conversation
from espnet_cot.api.speech import Speech
from espnet_cot.corpora.mini_script import script
from espnet_cot.corpora.mini_voices import RATE, Voices
from espnet_cot.data.audio import Samples

SECONDS = 2
COLUMNS = "first audio, ms", "reply's speech, s", "times real time", "longest wait, ms", "memory, MB"


def turn(conversation: Conversation, question: Samples) -> tuple[float, ...]:
    """The wait is how long a player that began with the first chunk would ever run dry."""
    began, arrivals, lengths = time.perf_counter(), [], []
    for event in conversation.stream((question, RATE)):
        if isinstance(event, Speech):
            arrivals.append(time.perf_counter() - began)
            lengths.append(len(event.samples) / event.sample_rate)
    wait = max(np.array(arrivals) - arrivals[0] - np.cumsum([0, *lengths[:-1]]))
    speed = sum(lengths[1:]) / (arrivals[-1] - arrivals[0]) if len(arrivals) > 1 else np.nan
    return 1000 * arrivals[0], sum(lengths), speed, 1000 * wait, psutil.Process().memory_info().rss / 1e6


def show(name: str, turns: np.ndarray) -> None:
    figures = zip(COLUMNS, np.nanmedian(turns, axis=0), np.nanmin(turns, axis=0), np.nanmax(turns, axis=0), strict=True)
    print(
        f"{name}: " + "; ".join(f"{column} {mid:.4g} ({low:.4g} to {high:.4g})" for column, mid, low, high in figures)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--turns", type=int, default=200)
    options, voices = parser.parse_args(), Voices(0)
    spoken = (voices.say(lines.turn, "ljspeech", "user") for lines in script("dev", 60))
    questions = [clip[: SECONDS * RATE] for clip in spoken if len(clip) >= SECONDS * RATE]
    model = espnet_cot.load(options.model)
    conversation = model.conversation()
    turns = np.array([turn(conversation, questions[number % len(questions)]) for number in range(options.turns)])
    show("First turn", turns[:1])
    for start in range(0, len(turns), 50):
        show(f"Turns from {start + 1}", turns[start : start + 50])
    if model.bundle.description.parts:  # the talker's length follows from its text
        return
    model.bundle.model.end_head.register_forward_hook(lambda _, __, logits: logits - logits.new_tensor([0, 1e4]))
    for seconds in (1, 20):
        endless = model.conversation(settings=[f"decode.max_speech_seconds={seconds}"])
        show(f"Made to speak for {seconds} s", np.array([turn(endless, question) for question in questions[:5]]))


if __name__ == "__main__":
    main()
