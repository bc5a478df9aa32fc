"""A joint model with random weights, and a corpus in AN4's layout whose letters are tones."""

import numpy as np
import torch

from espnet_cot.models.joint.datasets import Example, JointDataset
from espnet_cot.models.joint.description import JointDescription
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.settings import TASKS, MelSettings, NetworkSettings
from tests.invented import put
from tests.tiny_recipe import run_stages

RATE = 16_000
LETTERS = "abcd"


def tiny_bundle(**changes):
    shape = {"layers": 2, "text_layers": 1, "width": 16, "heads": 2, "kernel": 5, "channels": 4, "dropout": 0.0}
    torch.manual_seed(0)
    description = JointDescription(
        mel=MelSettings(bins=20),
        network=NetworkSettings(**shape | changes),
        characters=" " + LETTERS,
        tasks=list(TASKS),
        prompted=True,
        longest_frames=120,
        longest_text=20,
    )
    return JointBundle.create(description)


def random_examples(count=12, seed=0):
    rng = np.random.default_rng(seed)
    examples = [
        Example(
            f"u{n}", f"voice{n % 3}", int(rng.integers(50, 90)), " ".join(rng.choice([*LETTERS], rng.integers(1, 6)))
        )
        for n in range(count)
    ]
    return JointDataset({each.id: rng.normal(size=(each.frames, 20)).astype(np.float32) for each in examples}, examples)


def tones(text, seed=0):
    rng, parts = np.random.default_rng(seed), [np.zeros(RATE // 8)]
    for letter in text.lower().split():
        times = np.arange(int(RATE * rng.uniform(0.18, 0.24))) / RATE
        parts += [0.3 * np.sin(2 * np.pi * 400 * 1.8 ** LETTERS.index(letter) * times), np.zeros(RATE // 8)]
    samples = np.concatenate(parts)
    return (samples + rng.normal(0, 3e-4, len(samples))).astype(np.float32)


def write_an4(folder, speakers=9, each=6):
    rng = np.random.default_rng(0)
    for set_name, numbers in {"train": range(speakers), "test": range(speakers, speakers + 1)}.items():
        lines = []
        for speaker in numbers:
            for number in range(each):
                name, text = f"an{number}-s{speaker}-b", " ".join(rng.choice([*LETTERS.upper()], rng.integers(1, 5)))
                put(folder / "wav" / set_name / f"s{speaker}" / f"{name}.wav", tones(text, len(lines)), RATE)
                lines.append(f"<s> {text} </s> ({name})" if set_name == "train" else f"{text} ({name})")
        put(folder / f"etc/an4_{set_name}.transcription", "\n".join(lines) + "\n")
    return folder


def run_joint_stages(folder, *flags, first=1, last=13):
    return run_stages(folder, "--template=joint1", *flags, first=first, last=last)
