import numpy as np
import torch
from transformers import MimiModel

from espnet_cot.units.store import UnitStore, write_shard
from tests.invented import babble

CLIPS = [babble(seconds, 24_000, seed) for seed, seconds in enumerate([0.5, 1.23, 0.03])]


def test_units_depend_neither_on_the_other_clips_nor_on_the_number_of_threads(mimi):
    together, threads = mimi.encode(CLIPS), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        alone = [mimi.encode([clip])[0] for clip in CLIPS]
    finally:
        torch.set_num_threads(threads)
    assert [units.shape for units in together] == [(7, 8), (16, 8), (1, 8)]
    assert all(map(np.array_equal, together, alone))


def test_units_are_those_of_transformers(mimi):
    clip = CLIPS[1][: 15 * 1920]
    with torch.no_grad():
        expected = MimiModel.from_pretrained("kyutai/mimi").encode(torch.from_numpy(clip)[None, None], num_quantizers=8)
    assert np.array_equal(mimi.encode([clip])[0], expected.audio_codes[0].T)


def test_no_audio_is_no_units_and_back(mimi):
    assert [len(clip) for clip in mimi.decode(mimi.encode([CLIPS[0][:0], CLIPS[2]]))] == [0, 1920]


def test_the_store_gives_back_what_was_written_across_shards_some_empty(tmp_path):
    units = {f"é/{n}": np.random.default_rng(n).integers(65536, size=(n, 3)).astype(np.uint16) for n in range(5)}
    shards = [tmp_path / str(number) for number in range(3)]
    for shard, part in zip(shards, (slice(0, 3), slice(0), slice(3, 5)), strict=True):
        shard.mkdir()
        write_shard(shard, 3, list(units.items())[part])
    assert {name: stored.tolist() for name, stored in UnitStore(shards).items()} == {
        k: v.tolist() for k, v in units.items()
    }


def test_streamed_audio_is_the_whole_utterance_s_even_beyond_the_transformer_s_window(mimi):
    units, stream = np.random.default_rng(0).integers(2048, size=(140, 8)).astype(np.uint16), mimi.stream()
    chunks = [stream(part, False) for part in np.split(units, [1, 1, 4, 60, 123, 127, 131])]
    np.testing.assert_allclose(np.concatenate(chunks), mimi.decode([units])[0], atol=1e-4)
