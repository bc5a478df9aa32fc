"""A tiny SpeechLM with random weights, and examples for it."""

import numpy as np
import torch

from espnet_cot.config.loading import build, file_layers
from espnet_cot.data.manifests import Exchange, Utterance
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.inference_settings import InferenceSettings
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.learning.task import ChainTask
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.datasets import ChainDataset, IndexedExamples, rendered_sizes
from espnet_cot.models.speechlm.sequences.text import SentencePieces
from espnet_cot.models.speechlm.settings import DecodeSettings, HeadSettings, ModelSettings, Sampling, ScratchSettings
from espnet_cot.units.settings import TokenizerIdentity, UnitSettings
from espnet_cot.units.tokenizer import Codebooks, identify
from tests.invented import WORDS

STREAMS, CODES = 3, 16
MARKUP = "<img src=x onerror=window.hit=1>"
CHAINS = {path.stem: build(Chain, file_layers(path, [])) for path in (BUNDLED / "conf/chains").glob("*.yaml")}
COT = CHAINS["cot"]
TEXT = SentencePieces.fit([" ".join(WORDS)], 200)  # a piece per word
HEADS = {
    "depth": HeadSettings(width=32, sampled_streams=None),
    "delay": HeadSettings(kind="delay", width=32),
    "table": HeadSettings(kind="table", gap_rows=2, voice_rows=4),
    "depth_mean": HeadSettings(width=32, sampled_streams=1),
}


def make_bundle(head="depth", backbone=None, text=TEXT):
    torch.manual_seed(0)
    # Each residual stream is finer than the one before, as in a real codec.
    codebooks = Codebooks(torch.randn(STREAMS, CODES, 8) * torch.tensor([1, 1, 0.15])[:, None, None], (0, 1, 1))
    identity = TokenizerIdentity(
        settings=UnitSettings(streams=STREAMS), codebooks="x", frame_rate=10.0, codebook_size=CODES
    )
    scratch = ScratchSettings(layers=2, width=32, heads=2, feed_forward=64)
    bundle = Bundle.create(
        ModelSettings(backbone=backbone, scratch=scratch, head=HEADS[head]), text, identity, codebooks, COT
    )
    bundle.prepare_for_chain(COT, list(CHAINS.values()), voice_frames=3)
    return bundle


def make_examples(count, seed=0):
    rng, turns, units = np.random.default_rng(seed), [], {}
    for index in range(2 * count):
        text = " ".join(rng.choice(WORDS, rng.integers(1, 6), replace=False))
        turns.append(Utterance(f"t{index}", "call", "call", index % 2, "AB"[index % 2], index, index + 1, text))
        units[f"t{index}"] = rng.integers(CODES, size=(rng.integers(2, 9), STREAMS)).astype(np.uint16)
    exchanges = [Exchange(reply.id, turn, reply) for turn, reply in zip(turns[::2], turns[1::2], strict=True)]
    return ChainDataset(TurnTable.of(exchanges), units, 3)


def make_fields(count, names=COT.all_fields):
    examples = make_examples(count)
    return {e.id: examples.fields(e, names, np.random.default_rng(0)) for e in examples.table.exchanges}


def make_task(bundle, settings, train, dev, chains=(COT,)):
    def indexed(examples):
        return [
            IndexedExamples(each, examples, examples.of(each), rendered_sizes(each, examples, bundle.renderer).rows)
            for each in chains
        ]

    return ChainTask(bundle, indexed(train), indexed(dev), settings)


def save_talker(folder, mimi, head="depth_mean"):
    torch.manual_seed(0)
    text, chain = SentencePieces.fit([" ".join(WORDS), MARKUP], 200), CHAINS["cot_history"]
    settings = ModelSettings(scratch=ScratchSettings(layers=2, width=32, heads=2, feed_forward=64), head=HEADS[head])
    bundle = Bundle.create(settings, text, identify(mimi, UnitSettings()), mimi.codebooks, chain)
    bundle.prepare_for_chain(chain, [chain], voice_frames=3)
    with torch.no_grad():
        bundle.model.end_head.bias.fill_(-9)
    bundle.voice = np.ones((3, 8), np.uint16)
    bundle.save(folder, folder)
    decode = DecodeSettings(samples=1, max_text_pieces=40, max_speech_seconds=1.2, transcript=Sampling())
    InferenceSettings(decode=decode).write(folder)
    return folder
