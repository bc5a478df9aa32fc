"""The loss on a batch's targets. Only target rows get logits, and each stream only over its own ids."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint

from espnet_cot.models.speechlm.learning.batches import Batch
from espnet_cot.models.speechlm.network.chat_model import ChatLM
from espnet_cot.models.speechlm.network.model import CodeLM, SpeechLM
from espnet_cot.training.tally import Tally

MOST_LOGITS = 2**26  # of text, at once: 256 MB

# Stream by stream: each row's loss and, if it is a choice, whether it hit.
Scores = Iterator[tuple[Tensor, Tensor | None]]


def link_losses(model: SpeechLM, batch: Batch) -> dict[str, Tally]:
    device = model.device
    states = model(batch.inputs.to(device)[None], model.packed(batch.lengths), batch.dropout)[0]
    sums = torch.zeros(4, len(batch.names), device=device)  # the fields of a Tally, by name
    for modality, targets in batch.targets.items():
        places, rows, weights, names, expected = (tensor.to(device) for tensor in vars(targets).values())
        before, is_text = states.index_select(0, places), modality == "text"
        scores = _score_text(model, before, rows, expected) if is_text else _score_speech(model, before, rows)
        for weight, (losses, hits) in zip(weights.T, scores, strict=False):
            accuracy = [weight * 0] * 2 if hits is None else [weight * hits, weight]
            sums = sums.index_add(1, names, torch.stack([weight * losses, weight, *accuracy]))
    for talks in batch.talks:
        assert isinstance(model, ChatLM)
        loss = talks.frame_weight * model.talk_loss(states[talks.places], talks.talks)
        tally = torch.cat([loss[None], loss.new_tensor([talks.weight, 0, 0])])
        sums = sums.index_add(1, torch.tensor([batch.names.index(talks.name)], device=device), tally[:, None])
    return {name: Tally(*sums[:, index]) for index, name in enumerate(batch.names)}


def _score_text(model: SpeechLM, states: Tensor, rows: Tensor, expected: Tensor) -> Scores:
    def score(states: Tensor, classes: Tensor, expected: Tensor) -> tuple[Tensor, Tensor]:
        return _score(model.text_logits(states, expected), classes)

    classes, most = model.text_classes(rows), max(1, MOST_LOGITS // model.vocabulary.text_size)
    if len(states) <= most:
        yield score(states, classes, expected)
        return
    # Each chunk's logits are made again in the backward pass, so that only one chunk's are ever held.
    chunks = zip(states.split(most), classes.split(most), expected.split(most), strict=True)
    losses, hits = zip(*(checkpoint(score, *chunk, use_reentrant=False) for chunk in chunks), strict=True)
    yield torch.cat(losses), torch.cat(hits)


def _score_speech(model: SpeechLM, states: Tensor, rows: Tensor) -> Scores:
    assert isinstance(model, CodeLM)
    codes, classes, context = model.codes_in(rows), model.speech_classes(rows), model.speech_context(states)
    for stream in range(model.sampled_streams):
        yield _score(model.speech_logits(states, context, codes[:, :stream]), classes[:, stream])
    yield from ((losses, None) for losses in model.other_losses(context, codes))


def _score(logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    losses = cross_entropy(logits.float(), classes, reduction="none", ignore_index=-1)
    logits = logits.detach()
    # amax is vectorised on a CPU and argmax is not.
    return losses, logits.gather(1, classes.clamp(min=0)[:, None])[:, 0] == logits.amax(dim=1)
