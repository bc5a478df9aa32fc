"""Training one part of the talker."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from espnet_cot.models.talker.aligner import Aligner
from espnet_cot.models.talker.latents import Latents, codec_points
from espnet_cot.models.talker.settings import STEPS_A_FRAME, UNITS, WEIGHTS
from espnet_cot.models.talker.speller import Speller
from espnet_cot.models.talker.synthesizer import Synthesizer, Timed, scaled_pitch
from espnet_cot.pipeline.shards import read_records
from espnet_cot.pipeline.stamps import shards_in
from espnet_cot.recipes.talker import tasks
from espnet_cot.recipes.talker.recipe import SETS, TalkerRecipe, lessons
from espnet_cot.recipes.talker.tasks import Lesson, Word
from espnet_cot.text.lexicon import entries
from espnet_cot.training.checkpoints import Progress, read_kept_weights
from espnet_cot.training.loop import train
from espnet_cot.training.ranks import Ranks
from espnet_cot.units.store import UnitStore
from espnet_cot.units.transformers_codecs import Mimi

DEV_EVERY = 50  # words


def read_lessons(recipe: TalkerRecipe, vectors: Tensor) -> tuple[Latents, dict[str, list[Lesson]]]:
    """By set, in a space that is fitted to the training set."""

    found = {name: [] for name in SETS}  # type: ignore[var-annotated]
    for number, voice in enumerate(recipe.conf.lessons.voices):
        for name in SETS:
            units = UnitStore(shards_in(folder := recipe.path(lessons(voice, name))))
            found[name] += [
                (number, record, torch.tensor(units[record["id"]], dtype=torch.int64))
                for record in read_records(folder)
            ]
    (latents := Latents()).fit(codec_points(torch.cat([codes for *_, codes in found["train"]]), vectors))

    def lesson(voice: int, record: dict[str, list[float]], codes: Tensor) -> Lesson:
        lengths = torch.tensor(record["steps"], dtype=torch.float64)
        lengths[-1] += len(codes) * STEPS_A_FRAME - lengths.sum()  # they were stored rounded
        pitch = scaled_pitch(torch.tensor(record["pitch"]).view(-1, STEPS_A_FRAME))
        timed = Timed(lengths, torch.tensor([record["pace"]]), pitch, latents(codes, vectors))
        return Lesson(voice, list(map(int, record["symbols"])), timed)

    return latents, {name: [lesson(*each) for each in records] for name, records in found.items()}


def _words() -> dict[str, list[Word]]:
    known = sorted(word for word in entries() if word.isalpha() and word.isascii() and word.islower())
    words = [Word(word, tuple(entries()[word].split())) for word in known]
    return {"dev": words[::DEV_EVERY], "train": [word for number, word in enumerate(words) if number % DEV_EVERY]}


def run_loop(recipe: TalkerRecipe, name: str, folder: Path, device: str, ranks: Ranks) -> Progress:

    shape, settings = recipe.conf.shape, recipe.conf.train[name]
    sets = _words() if name == "speller" else read_lessons(recipe, Mimi(UNITS, "cpu").codebooks.vectors)[1]
    torch.manual_seed(settings.seed)
    parts: dict[str, tuple[torch.nn.Module, tasks.Sums]] = {
        "speller": (Speller(shape.speller), tasks.speller_sums),
        "aligner": (Aligner(shape.aligner), tasks.aligner_sums),
        "synthesizer": (Synthesizer(shape, len(recipe.conf.lessons.voices)), tasks.synthesizer_sums),
    }
    network, sums = parts[name]
    return train(network, tasks.PartTask(sums, sets["train"], sets["dev"], settings), settings, folder, device, ranks)


def save(run_folder: Path, folder: Path, _: Progress) -> None:

    save_file(read_kept_weights(run_folder), folder / WEIGHTS)
