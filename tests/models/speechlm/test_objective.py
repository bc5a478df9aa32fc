import numpy as np
import pytest
import torch

from espnet_cot.models.speechlm.learning.batches import Collator
from espnet_cot.models.speechlm.learning.objective import link_losses
from espnet_cot.models.speechlm.sequences.vocabulary import END, PAD
from espnet_cot.models.speechlm.settings import LossSettings, NoiseSettings
from tests.tiny_model import CHAINS, CODES, COT, HEADS, TEXT, make_bundle, make_fields

WEIGHTS = LossSettings(text=1.0, end=10.0, streams=[0.5, 0.25])
FIELDS = {
    "user_speech": np.array([[1, 2, 3]], np.uint16),
    "transcript": "red train",
    "reply": "blue",
    "voice": np.array([[4, 5, 6]], np.uint16),
    "reply_speech": np.array([[7, 8, 9], [10, 11, 12]], np.uint16),
}


def collate(bundle, examples, loss=WEIGHTS, noise=NoiseSettings()):  # noqa: B008
    collator = Collator(bundle.renderer, bundle.model.sampled_streams, loss, noise)
    return collator([bundle.renderer.render(chain, fields) for chain, fields in examples], np.random.default_rng(0))


def weight_by_row(batch):
    weights = torch.zeros(batch.inputs.shape)
    for targets in batch.targets.values():
        assert torch.equal(batch.inputs[targets.places + 1], targets.rows)
        weights[targets.places + 1] += targets.weights
    return weights.tolist()


NONE, PIECE, ENDING = [0, 0, 0], [1, 0, 0], [10, 0, 0]


@pytest.mark.parametrize(
    ("head", "frame_rows", "speech"),
    [
        ("depth", 1, [[0.5, 0.25, 0.25], [0.5, 0.25, 0.25], ENDING]),
        ("depth_mean", 1, [[0.5, 0.25, 0], [0.5, 0.25, 0], ENDING]),
        ("delay", 3, [[0.5, 0, 0], [0.5, 0.25, 0], [10, 0.25, 0.25], [0, 0, 0.25]]),
    ],
)
def test_the_loss_mask_is_exactly_the_targets_and_their_ends(head, frame_rows, speech):
    asr = [NONE] * (3 + frame_rows + 1) + [PIECE, PIECE, ENDING]  # start, task, speech, its frame, text
    reply = [NONE] * (2 + 2 + 1) + [PIECE, ENDING]  # task, text, the transcript again, text
    tts = [NONE] * (2 + 1 + 1 + frame_rows + 1) + speech  # task, text, the reply again, voice, its frame, speech
    assert weight_by_row(collate(make_bundle(head), [(COT, FIELDS)])) == asr + reply + tts


@pytest.mark.parametrize("head", HEADS)
def test_packed_equals_separate_in_loss_and_gradient(head):
    bundle, loss = make_bundle(head), LossSettings(guide=0.5)
    examples = list(zip(CHAINS.values(), make_fields(len(CHAINS)).values(), strict=True))

    def run(groups):
        bundle.model.zero_grad()
        batches = [collate(bundle, group, loss) for group in groups]
        sums = sum(
            torch.stack([torch.stack(t) for t in link_losses(bundle.model, batch).values()]) for batch in batches
        )
        assert sums[:, 1].sum().item() == pytest.approx(sum(batch.weight for batch in batches))
        sums[:, 0].sum().backward()
        return sums, [weight.grad for weight in bundle.model.parameters()]

    torch.testing.assert_close(run([examples]), run([[example] for example in examples]), rtol=1e-3, atol=1e-3)


def test_noise_reaches_the_inputs_and_never_the_targets():
    bundle = make_bundle()
    examples = [(COT, fields) for fields in make_fields(6).values()]
    clean = collate(bundle, examples)
    for noise in (NoiseSettings(user_codes=0.5), NoiseSettings(reply_frames=0.5)):
        noisy = collate(bundle, examples, noise=noise)
        changed = (noisy.inputs != clean.inputs).any(dim=1)
        assert changed.any() and (clean.inputs[changed] >= bundle.model.vocabulary.first_code_id).all()
        assert all(torch.equal(noisy.targets[key].rows, clean.targets[key].rows) for key in clean.targets)


def test_the_guide_paces_the_reply_s_pieces_over_its_speech():
    bundle, fields = make_bundle(), FIELDS | {"reply": "red window", "reply_speech": np.zeros((12, 3), np.uint16)}
    guide = collate(bundle, [(CHAINS["tts"], fields)], LossSettings(guide=1.0)).targets["text"]
    assert TEXT.decode(bundle.model.text_classes(guide.rows).tolist()).split() == ["red"] * 5 + ["window"] * 8


def test_logits_cover_a_stream_s_own_ids_and_end():
    model, states = make_bundle().model, torch.randn(2, 32)
    context, earlier = model.speech_context(states), torch.zeros(2, 2, dtype=torch.int64)
    assert [model.speech_logits(states, context, earlier[:, :n]).shape[1] for n in range(3)] == [
        CODES + 1,
        CODES,
        CODES,
    ]
    assert model.text_logits(states).shape[1] == TEXT.size + 1
    ending = torch.tensor([[END, PAD, PAD]])
    assert (model.text_classes(ending).item(), model.speech_classes(ending).tolist()) == (TEXT.size, [[CODES, -1, -1]])


def test_quantizing_undoes_the_remainder():
    codes, chosen = make_bundle("depth_mean").model.codes, torch.randint(CODES, (50, 3))
    assert torch.equal(codes.quantize(codes.remainder(chosen, 1), 1), chosen[:, 1:])


def test_text_logits_in_chunks_give_the_same_loss_and_gradients(monkeypatch):
    bundle, sizes = make_bundle(), []
    batch = collate(bundle, [(COT, fields) for fields in make_fields(4).values()])
    bundle.model.backbone.lm_head.register_forward_hook(lambda _, __, logits: sizes.append(len(logits)))

    def measured():
        sizes.clear()
        bundle.model.zero_grad()
        tallies = torch.stack([torch.stack(tally) for tally in link_losses(bundle.model, batch).values()])
        tallies[:, 0].sum().backward()
        return tallies.detach(), [weight.grad for weight in bundle.model.parameters()]

    whole = measured()
    assert sizes[0] > 5
    monkeypatch.setattr("espnet_cot.models.speechlm.learning.objective.MOST_LOGITS", 5 * TEXT.size)
    torch.testing.assert_close(measured(), whole, rtol=1e-4, atol=1e-4)
    assert max(sizes) == 5
