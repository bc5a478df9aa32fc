"""Transcribing and speaking in passes. Each gives its result after every pass, so that a caller stops when it likes."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from espnet_cot.models.joint.alignment import Aligned, Floats, best_path, fit
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.masks import band_mask, mask_characters
from espnet_cot.models.joint.network import Row

LONGEST_SYMBOL_SECONDS = 2


@torch.inference_mode()
def transcribe(bundle: JointBundle, mels: Sequence[Floats], thresholds: Sequence[float]) -> Iterator[list[str]]:
    """The characters that the last pass was not sure of are masked, and its alignment goes back in with the audio."""
    network, alphabet = bundle.model, bundle.alphabet
    mels = [np.pad(bundle.normalised(mel), ((0, -len(mel) % network.stack), (0, 0)), "edge") for mel in mels]
    frames = [len(mel) // network.stack for mel in mels]
    given: Sequence[Aligned | None] = [None] * len(mels)
    for threshold in (*thresholds, 0):
        log_probs = network.log_probs(network(list(map(Row, frames, mels, given)))).cpu().numpy()
        paths = [best_path(scores[:size]) for scores, size in zip(log_probs, frames, strict=True)]
        yield [alphabet.decode(path.symbols) for path, _ in paths]
        given = [mask_characters(path, confidences < threshold, alphabet.mask) for path, confidences in paths]


@torch.inference_mode()
def speak(
    bundle: JointBundle,
    texts: Sequence[str],
    prompts: Sequence[Floats | None],
    unmasked: Sequence[float],
    length_scale: float,
) -> Iterator[list[Floats]]:
    """Log-mel. Each pass is shown more of the last one's, and makes the rest again."""
    network = bundle.model
    voices = network.voices([None if prompt is None else bundle.normalised(prompt) for prompt in prompts])
    aligned = _timed(bundle, texts, voices, length_scale)
    frames = [int(text.counts.sum()) for text in aligned]

    def predict(shown: Sequence[Floats | None]) -> list[Floats]:
        made = network.mel(network(list(map(Row, frames, shown, aligned, voices)))).cpu().numpy()
        return [padded[: size * network.stack] for padded, size in zip(made, frames, strict=True)]

    mels = predict([None] * len(texts))
    yield [bundle.restored(mel) for mel in mels]
    for share in unmasked:
        masks = [band_mask(mel.shape, 1 - share, np.random.default_rng(0)) for mel in mels]
        again = predict([mel * ~hidden for mel, hidden in zip(mels, masks, strict=True)])
        mels = [np.where(*parts) for parts in zip(masks, again, mels, strict=True)]
        yield [bundle.restored(mel) for mel in mels]


def _timed(bundle: JointBundle, texts: Sequence[str], voices: list[Tensor | None], scale: float) -> list[Aligned]:
    symbols, mel = [bundle.alphabet.encode(text) for text in texts], bundle.description.mel
    longest = LONGEST_SYMBOL_SECONDS * mel.rate / mel.hop / bundle.model.stack
    predicted = scale * bundle.model.log_durations(symbols, voices).exp().clamp(max=longest).cpu().numpy()
    durations = [timing[: len(text)] for timing, text in zip(predicted, symbols, strict=True)]
    return [fit(text, timing, round(float(timing.sum()))) for text, timing in zip(symbols, durations, strict=True)]
