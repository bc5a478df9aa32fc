from itertools import groupby
from operator import itemgetter

import numpy as np
import pytest
import torch
import transformers

from espnet_cot.console.errors import UserError
from espnet_cot.models.speechlm.decoding import decoder
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.network.attention import Packed
from espnet_cot.models.speechlm.sequences.render import rows_of
from espnet_cot.models.speechlm.settings import CleanupSettings, DecodeSettings, PhaseSettings, Sampling
from espnet_cot.training.loop import train
from tests.tiny_model import CHAINS, CODES, COT, HEADS, TEXT, make_bundle, make_examples, make_fields, make_task

GREEDY = Sampling(temperature=0.0)
SAMPLED = DecodeSettings(samples=3, max_text_pieces=12, max_speech_seconds=1.2, speech=Sampling(temperature=1.5))


@pytest.fixture(scope="module", params=HEADS)
def trained(request, tmp_path_factory):
    """A model that knows four exchanges by heart, and rambles on others."""
    bundle, examples = make_bundle(request.param), make_examples(4)
    settings = PhaseSettings(max_steps=300, learning_rate=6e-3, warmup_steps=10, eval_every=300, weight_decay=0.0)
    settings = settings.model_copy(update={"loss": settings.loss.model_copy(update={"streams": [1.0]})})
    train(
        bundle.model, make_task(bundle, settings, examples, examples), settings, tmp_path_factory.mktemp("run"), "cpu"
    )
    return bundle


def plain(decoded):
    return {
        name: (each.texts, [(s.units.tolist(), s.truncated) for s in each.samples]) for name, each in decoded.items()
    }


def decode(bundle, examples, chain=COT, **changes):
    return bundle.decoder(SAMPLED.model_copy(update=changes)).decode(chain, examples)


def test_a_model_gives_back_what_it_learnt(trained):
    wanted = make_fields(4)
    for name, each in decode(trained, make_fields(4, COT.inputs), reply=GREEDY, speech=GREEDY).items():
        assert {field: text.cleaned for field, text in each.texts.items()} == {
            f: wanted[name][f] for f in ("transcript", "reply")
        }
        assert np.array_equal(each.samples[0].units, wanted[name]["reply_speech"])
        assert not any(part.truncated for part in (*each.texts.values(), *each.samples))


def test_batched_equals_single(trained):
    examples = make_fields(12, COT.inputs)
    assert plain(decode(trained, examples, batch_size=12)) == plain(decode(trained, examples, batch_size=1))


def test_cached_equals_uncached_even_after_clean_up_rewinds_the_cache(trained, monkeypatch):
    examples, cleanup = make_fields(12, COT.inputs), CleanupSettings(reply_ratio=0.1, reply_floor=2)
    cached = decode(trained, examples, cleanup=cleanup, batch_size=5)
    assert any(each.texts["reply"].cleaned != each.texts["reply"].raw for each in cached.values())

    def from_the_start(context, rows, starts, _reach):
        """Runs the whole sequence again, with training's attention."""
        context.fed = torch.cat([getattr(context, "fed", rows[0, :0])[: starts[0]], rows[0]])
        return trained.model(context.fed[None], Packed([len(context.fed)], trained.model.device))[:, starts[0] :]

    monkeypatch.setattr(decoder.PromptCache, "feed", from_the_start)
    uncached = decode(trained, examples, cleanup=cleanup, batch_size=1, samples=1)
    assert plain(uncached) == {name: (texts, samples[:1]) for name, (texts, samples) in plain(cached).items()}


def test_later_links_see_only_the_cleaned_text(trained):
    examples = make_fields(12, COT.inputs)
    cut = decode(trained, examples, cleanup=CleanupSettings(reply_ratio=0.1, reply_floor=1))
    given = {
        name: examples[name] | {field: text.cleaned for field, text in each.texts.items()} for name, each in cut.items()
    }
    assert [samples for _, samples in plain(decode(trained, given)).values()] == [
        samples for _, samples in plain(cut).values()
    ]


def test_samples_differ_and_follow_the_seed():
    bundle, examples = make_bundle(), make_fields(2, COT.inputs)
    first, other = (plain(decode(bundle, examples, seed=seed)) for seed in (0, 1))
    assert first != other
    assert all(samples[0] != samples[1] for _, samples in first.values())


@pytest.mark.parametrize("head", HEADS)
def test_an_untrained_model_stays_in_its_modality_and_reaching_the_limit_is_flagged(head):
    bundle = make_bundle(head)
    bundle.model.end_head.register_forward_hook(lambda _, __, logits: logits - 100)
    for each in decode(bundle, make_fields(6, COT.inputs), reply=Sampling(temperature=9.0, top_k=0)).values():
        assert all(text.truncated and "⁇" not in text.raw for text in each.texts.values())
        assert all(s.truncated and s.units.shape == (12, 3) and s.units.max() < CODES for s in each.samples)


@pytest.mark.parametrize("head", HEADS)
def test_a_model_that_ends_at_once_still_gives_a_frame(head):
    bundle = make_bundle(head)
    bundle.model.end_head.register_forward_hook(lambda _, __, logits: logits + 100)
    for each in decode(bundle, make_fields(2, COT.inputs), CHAINS["direct"]).values():
        assert [(len(sample.units), sample.truncated) for sample in each.samples] == [(1, False)] * 3


def test_a_saved_model_decodes_as_before(trained, tmp_path):
    trained.save(tmp_path, tmp_path)
    examples = make_fields(6, COT.inputs)
    assert plain(decode(Bundle.load(tmp_path, "cpu"), examples)) == plain(decode(trained, examples))


SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("llama", {}),
        ("qwen2", {}),
        ("qwen3", {"head_dim": 8}),
        ("mistral", {"sliding_window": 4}),
        ("gemma3_text", {"sliding_window": 4, "head_dim": 8}),
    ],
)
def test_a_llama_like_backbone_computes_what_transformers_does(kind, options, tmp_path):
    config = transformers.AutoConfig.for_model(kind, vocab_size=TEXT.size + 5, **SHAPE, **options)
    stock = transformers.AutoModelForCausalLM.from_config(config).eval()
    stock.save_pretrained(tmp_path / "backbone")
    make_bundle(backbone=str(tmp_path / "backbone")).save(tmp_path, tmp_path)
    bundle = Bundle.load(tmp_path, "cpu")
    model, rows = bundle.model, rows_of(bundle.renderer.render(COT, make_fields(1)["t1"]))
    with torch.no_grad():
        expected = stock(inputs_embeds=model.embed(torch.from_numpy(rows))[None]).logits[0, :, : TEXT.size]
        packed = model(torch.from_numpy(np.concatenate([rows[:7], rows]))[None], Packed([7, len(rows)], model.device))[
            0, 7:
        ]
        context = decoder.PromptCache(model, 1)
        cached = torch.cat([context.prefill([rows[:length]]) for length in range(1, len(rows) + 1)])
        for states in (packed, cached):
            torch.testing.assert_close(model.text_logits(states)[:, :-1], expected, rtol=1e-4, atol=1e-4)

        # Two samples of each of two prompts, of which three go on.
        forked, starts = decoder.PromptCache(model, 2), torch.tensor([9, 9, 3, 3])
        forked.prefill([rows[:9], rows[:3]])
        forked.fork(2)
        for step in range(8):
            if step == 5:
                forked.cache.select([1, 2, 3])
                starts = starts[1:]
            states = forked.feed(torch.from_numpy(rows)[starts + step][:, None], starts + step, 10 + step)
            torch.testing.assert_close(states[:, 0], packed[starts + step], rtol=1e-4, atol=1e-4)


def test_a_backbone_of_another_family_is_refused(tmp_path):
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(UserError, match="must be Llama-like"):
        make_bundle(backbone=str(tmp_path))


def test_in_a_cascade_each_link_sees_only_what_it_is_given():
    decoder, fields = make_bundle().decoder(SAMPLED), make_fields(3, COT.inputs)
    whole = decoder.decode(CHAINS["tuned_cascade"], fields)
    texts = {name: {field: text.cleaned for field, text in each.texts.items()} for name, each in whole.items()}
    replies = decoder.decode(CHAINS["text"], {name: {"transcript": own["transcript"]} for name, own in texts.items()})
    speech = decoder.decode(
        CHAINS["tts"], {n: {"reply": own["reply"], "voice": fields[n]["voice"]} for n, own in texts.items()}
    )
    for name, each in whole.items():
        assert each.texts["reply"].raw == replies[name].texts["reply"].raw
        assert each.samples[0].units.tolist() == speech[name].samples[0].units.tolist()


@pytest.mark.parametrize("head", HEADS)
def test_a_step_never_reads_a_value_on_the_host(head, monkeypatch):
    """Meta tensors have no values, so any reading of one raises."""
    bundle, steps = make_bundle(head), []

    def two_steps(generation, states, **_):
        generation.take(states, first=True)
        generation.advance(64)
        steps.append(generation.rows.device.type)
        yield 2

    monkeypatch.setattr(decoder.Generation, "run", two_steps)
    monkeypatch.setattr(decoder, "_finish", lambda _, run: [(np.full((9, 3), 40), 0, True)] * len(list(run)))
    bundle.model.to("meta")
    decode(bundle, make_fields(1, COT.inputs), reply=Sampling(top_p=0.9))
    assert steps == ["meta"] * 3


def test_looking_seldom_and_at_fixed_shapes_as_on_a_gpu_changes_nothing(trained, monkeypatch):
    examples, seldom = make_fields(12, COT.inputs), trained.decoder(SAMPLED)
    seldom._look_every, seldom._graphs = decoder.GPU_LOOK_EVERY, True
    monkeypatch.setattr("espnet_cot.models.speechlm.decoding.generation.as_cuda_graph", lambda step: step)
    assert plain(seldom.decode(COT, examples)) == plain(decode(trained, examples))


def test_a_stream_gives_the_texts_and_the_first_sample(trained):
    examples, context = make_fields(6, COT.inputs), decoder.PromptCache(trained.model, 1)
    for name, whole in decode(trained, examples).items():
        *texts, _ = by_target = [
            [made for _, made in own]
            for _, own in groupby(trained.decoder(SAMPLED).stream(COT, name, examples[name], context), itemgetter(0))
        ]
        assert [text for [text] in texts] == list(whole.texts.values())
        assert np.array_equal(np.concatenate([frames.units for frames in by_target[-1]]), whole.samples[0].units)
        assert by_target[-1][-1].truncated == whole.samples[0].truncated
