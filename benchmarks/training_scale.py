"""Time and memory of training on invented units in the paper's layout: 9 streams at 50 frames a second.

By default a small model trains on 200 and on 2,000 hours. With --paper-size, a model of 1.7B random parameters takes
LoRA steps on turns of 10 s, and decodes ten samples.
"""

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.processes import cost_of
from espnet_cot.data.manifests import EXCHANGES, Utterance, write_manifest, write_utterances
from espnet_cot.files.records import write_json
from espnet_cot.pipeline.stamps import Plan
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.flags import CONFIGS, Flags
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.recipes.dialogue.stages import fit_tokenizers
from espnet_cot.recipes.dialogue.stages.tokenize import IDENTITY
from espnet_cot.units.catalog import load_tokenizer
from espnet_cot.units.centroids import write_centroids
from espnet_cot.units.store import FORMAT, write_shard
from espnet_cot.units.tokenizer import identify

TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDS = "well i think that we should go there some time next year you know".split()  # noqa: SIM905
TURNS_IN_A_CALL, FRAME_RATE = 75, 50
UNITS = "units: {kind: dac, model: codec, ssl: {model: codec, clusters: 5000, centroids: centroids.safetensors}}\n"
LAYOUT = "head: {kind: table, gap_rows: 8, voice_rows: 500}, voice_seconds: 10"
# The command, less its check that the earlier stages are up to date: here their folders are invented.
UNCHECKED = """import runpy, espnet_cot.recipes.driver.stage as stage
stage.check = lambda *_: None
runpy.run_module("espnet_cot", run_name="__main__")"""
SMALL = f"model: {{{LAYOUT}, scratch: {{layers: 1}}}}\npretrain: {{max_steps: 0}}\ntrain: {{max_steps: 5}}\n"
LARGE = f"""model: {{{LAYOUT}, backbone: body}}
pretrain: {{max_steps: 0}}
train: {{max_steps: 2, batch_rows: 1, warmup_steps: 0, learning_rate: 1e-4, lora: {{}}, checkpoint_activations: true}}
decode: {{samples: 10, max_text_pieces: 8, max_speech_seconds: 0.4}}
"""


def turns(count: int, seconds: float) -> Iterator[Utterance]:
    for number in range(count):
        call, place = divmod(number, TURNS_IN_A_CALL)
        text = " ".join(WORDS[(number + step * step) % len(WORDS)] for step in range(int(3 * seconds)))
        name, start = f"call{call:06d}", place * seconds
        yield Utterance(f"{name}-{place}", name, name, place % 2, f"{name}-{place % 2}", start, start + seconds, text)


def invent(root: Path, conf: str, sizes: dict[str, int], seconds: float) -> None:
    """What stages 1 to 5 would leave, for sets of so many turns."""
    for name, text in zip(CONFIGS.values(), ("", UNITS + conf, ""), strict=True):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    torch.manual_seed(0)
    shape = {"encoder_hidden_size": 2, "decoder_hidden_size": 16, "downsampling_ratios": [2, 4, 5, 8]}
    transformers.DacModel(transformers.DacConfig(**shape)).save_pretrained(root / "codec")
    rng = np.random.default_rng(0)
    write_centroids(root / "centroids.safetensors", rng.random((5000, 8), np.float32))
    recipe = Recipe(Flags(root, list(CONFIGS.values()), [], ["cot"], []))
    for name, count in sizes.items():
        ids = [turn.id for turn in turns(count, seconds)]
        pairs = ({"id": ids[n], "turn": ids[n - 1], "reply": ids[n]} for n in range(count) if n % TURNS_IN_A_CALL)
        with recipe.plan(artifacts.data(name), None).building() as folder:
            write_utterances(folder, turns(count, seconds))
            write_manifest(folder / EXCHANGES, pairs)
    fit_tokenizers.run(recipe)
    identity = identify(
        load_tokenizer(recipe.settings.units, "cpu", recipe.path(artifacts.CENTROIDS)), recipe.settings.units
    )
    units = rng.integers(identity.sizes, size=(int(seconds * FRAME_RATE), 9)).astype(np.uint16)
    for name, count in sizes.items():
        with (
            recipe.plan(artifacts.units(name), None).in_place() as store,
            Plan(store / "shard1", None).building() as folder,
        ):
            write_shard(folder, 9, ((turn.id, units) for turn in turns(count, seconds)))
            write_json(folder / IDENTITY, {"format": FORMAT, **identity.model_dump()})


def save_body(folder: Path) -> None:
    """SmolLM2-1.7B's shape, with an output layer of its own as OpusLM has."""
    shape = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 24, "num_attention_heads": 32}
    config = transformers.LlamaConfig(vocab_size=49_152, max_position_embeddings=8192, **shape)
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(TEXT_MODEL).save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--paper-size", action="store_true")
    options = parser.parse_args()
    for hours in [0] if options.paper_size else options.hours:
        with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
            if options.paper_size:
                save_body(Path("body"))
                invent(Path(name), LARGE, {"train": 4, "dev": 2, "test": 2}, 10)
            else:
                invent(Path(name), SMALL, {"train": hours * 450, "dev": 20}, 8)
            stages = ("index", "train", "decode") if options.paper_size else ("index", "train")
            costs = (f"{stage} {cost_of(sys.executable, '-c', UNCHECKED, 'stage', stage)}" for stage in stages)
            print(f"{hours} hours:" if hours else "1.7B parameters:", "; ".join(costs), flush=True)


if __name__ == "__main__":
    main()
