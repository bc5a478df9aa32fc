import numpy as np
import pytest
import torch
from transformers import MimiModel

from espnet_cot.models.joint import settings as joint
from espnet_cot.models.joint.alphabet import BLANK
from espnet_cot.models.joint.runner import Runner
from espnet_cot.models.speechlm.decoding.prompt_cache import PromptCache
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.settings import DecodeSettings, Sampling
from espnet_cot.units.transformers_codecs import Mimi
from tests.invented import babble
from tests.tiny_joint import RATE, tiny_bundle

GREEDY = {"reply": Sampling(temperature=0.0), "speech": Sampling(temperature=0.0), "samples": 1}
LIMITS = {"max_text_pieces": 70, "max_speech_seconds": 8.0}  # past the cache's first size


def given(bundle, examples):
    chain, rng = bundle.description.chain, np.random.default_rng(0)
    return {e.id: examples.fields(e, chain.inputs, rng) | examples.history(e, chain) for e in examples.table.exchanges}


def decode(learnt, device, **changes):
    """By exchange: its texts, and its samples' units."""
    (folder, examples), settings = learnt, DecodeSettings(**LIMITS | changes)
    bundle = Bundle.load(folder, device).for_decoding(settings.precision)
    decoded = bundle.decoder(settings).decode(bundle.description.chain, given(bundle, examples))
    return {
        name: ([text.raw for text in each.texts.values()], [sample.units.tolist() for sample in each.samples])
        for name, each in decoded.items()
    }


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_device_gives_back_what_was_learnt(learnt, device, precision):
    examples, decoded = learnt[1], decode(learnt, device, precision=precision, **GREEDY)
    for each in examples.table.exchanges:
        texts, [units] = decoded[each.id]
        assert texts == [each.turn.text, each.reply.text]
        assert len(units) if examples.drafts else units == examples.units[each.reply.id].tolist()  # a talker's vary


def test_the_device_speaks_as_the_cpu_does(learnt, device):
    ours, theirs = ([own for _, [own] in decode(learnt, each, **GREEDY).values()] for each in (device, "cpu"))
    assert list(map(len, ours)) == list(map(len, theirs))
    assert np.mean(np.concatenate(ours) == np.concatenate(theirs)) > 0.9  # rounding may sway a talker's finest codes


@pytest.mark.parametrize("samples", [1, 3])
def test_cuda_graphs_draw_what_eager_steps_do(learnt, device, monkeypatch, samples):
    if device == "cpu":
        pytest.skip("tests/models checks their fixed shapes on a CPU")
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(1) or replay(graph))
    hot = {"samples": samples, "reply": Sampling(temperature=9.0), "speech": Sampling(temperature=9.0)}
    eager = decode(learnt, device, cuda_graphs=False, **hot)
    assert not replays
    assert decode(learnt, device, cuda_graphs=True, **hot) == eager and replays


def test_a_stream_equals_a_batch(learnt, device):
    bundle, wanted = Bundle.load(learnt[0], device).for_decoding(), decode(learnt, device, **GREEDY)
    decoder, context = bundle.decoder(DecodeSettings(**LIMITS | GREEDY)), PromptCache(bundle.model, 1)
    for name, fields in given(bundle, learnt[1]).items():
        made = [part for _, part in decoder.stream(bundle.description.chain, name, fields, context)]
        assert [text.raw for text in made[:2]] == wanted[name][0]
        assert sum(len(frames.units) for frames in made[2:]) == len(wanted[name][1][0])


@torch.no_grad()
def test_mimi_encodes_decodes_and_streams_as_transformers_does_on_the_cpu(random_units, device):
    codec, stock = Mimi(random_units, device), MimiModel.from_pretrained(random_units.model)
    clip = babble(2, 24_000)
    codes = stock.encode(torch.from_numpy(clip)[None, None]).audio_codes
    [units], audio, stream = codec.encode([clip]), stock.decode(codes).audio_values.flatten(), codec.stream()
    assert np.mean(units == codes[0].T.numpy()) > 0.95
    units = codes[0].T.numpy().astype(np.uint16)
    for ours in (codec.decode([units]), [stream(part, False) for part in np.split(units, [1, 4])]):
        np.testing.assert_allclose(np.concatenate(ours), audio, atol=1e-3 * float(audio.abs().max()))


def test_the_joint_model_hears_and_speaks_as_on_the_cpu(device, tmp_path):
    bundle, clips = tiny_bundle(stack=2), [babble(1, RATE, 0)]
    bundle.model.ctc_head.bias.data[BLANK] -= 1  # or all that it hears may be blank
    bundle.save(tmp_path)
    runners = [Runner(tmp_path, joint.DecodeSettings(thresholds=[0.5, 0.4, 0.3]), each) for each in (device, "cpu")]
    ours, theirs = (each.transcribe(clips, 2) for each in runners)
    assert ours == theirs and all(ours[-1])
    np.testing.assert_allclose(*(each.speak(["a bad cab"], [each.prompt(clips[0])], 2) for each in runners), atol=1e-2)
