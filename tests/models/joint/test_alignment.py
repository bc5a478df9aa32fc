import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_cot.models.joint.alignment import best_path, fit, force
from espnet_cot.models.joint.alphabet import Alphabet, least_counts, plain, text_pieces, with_blanks
from espnet_cot.models.joint.masks import band_mask, mask_characters, span_mask

characters = st.lists(st.integers(1, 2), min_size=1, max_size=3)


def collapsed(path):
    return [symbol for symbol, _ in itertools.groupby(path) if symbol]


@given(st.lists(st.tuples(characters, st.integers(0, 2)), min_size=1, max_size=3), st.integers(0, 999))
def test_a_forced_alignment_is_the_best_of_all_paths_whatever_it_is_batched_with(cases, seed):
    texts = [with_blanks(np.array(text)) for text, _ in cases]
    frames = [least_counts(text).sum() + spare for text, (_, spare) in zip(texts, cases, strict=True)]
    log_probs = np.random.default_rng(seed).normal(size=(len(texts), max(frames), 3)).astype(np.float32)
    for own, size, (text, _), found in zip(log_probs, frames, cases, force(log_probs, frames, texts), strict=True):
        paths = (path for path in itertools.product(range(3), repeat=size) if collapsed(path) == text)
        best = max(paths, key=lambda path, own=own: own[range(len(path)), path].sum())
        assert np.repeat(*found).tolist() == list(best)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30))
def test_a_path_is_read_as_symbols_and_counts_that_give_it_back(path):
    confidences = np.linspace(0.5, 0.9, len(path))
    aligned, read = best_path(np.log(np.eye(4)[path] * confidences[:, None] + 1e-9))
    assert np.repeat(*aligned).tolist() == path
    assert aligned.symbols[1::2].tolist() == collapsed(path)
    assert read == pytest.approx(confidences[aligned.counts.cumsum()[1::2] - 1])


@given(characters, st.integers(0, 40), st.integers(0, 999))
def test_fitted_counts_fill_their_frames_and_spell_their_text(text, frames, seed):
    symbols = with_blanks(np.array(text))
    aligned = fit(symbols, np.random.default_rng(seed).exponential(2, len(symbols)), frames)
    assert aligned.counts.sum() == max(frames, least_counts(symbols).sum())
    assert collapsed(np.repeat(*aligned)) == text


def test_a_character_is_masked_with_its_repeats():
    aligned, _ = best_path(np.eye(4)[[0, 1, 1, 0, 2, 2, 2, 3]])
    masked = mask_characters(aligned, np.array([False, True, False]), 9)
    assert np.repeat(*masked).tolist() == [0, 1, 1, 0, 9, 9, 9, 3]


def test_band_masks_hide_their_share_and_a_lower_share_only_unmasks():
    masks = [band_mask((800, 80), share, np.random.default_rng(0)) for share in (0.75, 0.5, 0.25)]
    assert [mask.mean() for mask in masks] == pytest.approx([0.75, 0.5, 0.25], abs=0.04)
    assert not (masks[1] & ~masks[0]).any() and not (masks[2] & ~masks[1]).any()
    assert masks[1].all(axis=0).any() and masks[1].all(axis=1).any()


def test_span_masks_hide_whole_frames_and_never_nothing():
    mask = span_mask((20_000, 4), 0.06, 10, np.random.default_rng(0))
    assert mask.mean() == pytest.approx(1 - 0.94**10, abs=0.03)
    assert (mask.all(axis=1) == mask.any(axis=1)).all()
    assert span_mask((3, 4), 0, 10, np.random.default_rng(0)).any()


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("\ufeff  \u201cDon\u2019t\u201d,\u00a0she said\u2014well-known. ", "don't she said well known"),
        ("'Tis R&D, 1.5%", "tis r&d 1.5%"),
        ("cafe\u0301 co\u00adop", "caf\u00e9 coop"),
    ],
)
def test_only_what_is_not_spoken_is_dropped_from_a_text(typed, read):
    assert plain(typed) == read


@given(st.text("ab .,'-", max_size=60), st.integers(5, 20))
def test_a_long_text_is_cut_into_pieces_that_lose_no_letter(text, longest):
    pieces, alphabet = text_pieces(text, longest), Alphabet.of([text])
    assert all(0 < len(piece) <= longest for piece in pieces)
    assert "".join(pieces).replace(" ", "") == plain(text).replace(" ", "")
    assert alphabet.decode(alphabet.encode(text)) == plain(text)
