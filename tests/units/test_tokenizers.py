"""The codecs other than Mimi, and k-means units, on models with random weights."""

import os
import pickle

import joblib
import numpy as np
import pytest
import torch
import transformers
from sklearn.cluster import MiniBatchKMeans

from espnet_cot.console.errors import UserError
from espnet_cot.recipes.common.results.pack_files import taken_along
from espnet_cot.units.catalog import load_codec, load_tokenizer
from espnet_cot.units.centroids import take_centroids, write_centroids
from espnet_cot.units.espnet_models import TASKS
from espnet_cot.units.kmeans import fit_centroids
from espnet_cot.units.settings import CENTROIDS, SslSettings, UnitSettings
from espnet_cot.units.ssl import SslFeatures
from tests.invented import babble, put
from tests.pretrained import save_codec, save_espnet, save_wav2vec2

CLIP = babble(0.5, 16_000)


@pytest.mark.parametrize("kind", ["encodec", "dac", "espnet"])
def test_a_codec_gives_its_library_s_own_codes_and_audio(tmp_path, kind):
    model, wave = (
        save_espnet(tmp_path, "codec") if kind == "espnet" else save_codec(tmp_path, kind),
        torch.from_numpy(CLIP)[None, None],
    )
    with torch.no_grad():
        if kind == "encodec":
            codes = model.encode(wave, bandwidth=model.config.target_bandwidths[-1]).audio_codes[0, :, :3]
            audio, latents = model.decode(codes[None], [None])[0], model.quantizer.decode(codes.transpose(0, 1))
        elif kind == "dac":
            codes = model.encode(wave).audio_codes[:, :3]
            audio, latents = model.decode(audio_codes=codes)[0], model.quantizer.from_codes(codes)[0]
        else:
            codes = model.encode(wave)[:3].transpose(0, 1)
            audio, latents = (
                model.decode(codes.transpose(0, 1)),
                model.codec.generator.quantizer.decode(codes.transpose(0, 1)),
            )
    codec = load_codec(UnitSettings(kind=kind, model=str(tmp_path), streams=3), "cpu")
    units, short, nothing = codec.encode([CLIP, CLIP[:10], CLIP[:0]])
    assert units.tolist() == codes[0].T.tolist() and len(np.unique(units)) > 3
    assert (codec.frame_rate, short.shape, nothing.shape) == (50, (1, 3), (0, 3))
    ours, one_frame = codec.decode([units, short])
    np.testing.assert_allclose(ours, audio.flatten()[: len(ours)], atol=1e-4)
    assert 0.99 * len(CLIP) < len(ours) <= len(CLIP) and 0 < len(one_frame) <= 320
    # The depth head relies on the streams' vectors adding up to what the decoder is given, but for a constant.
    rest = latents[0].T - codec.codebooks.vectors[range(3), units.astype(int)].sum(dim=1)
    assert rest.std(dim=0).max() < 1e-4 * latents.std()


def test_snake_s_alpha_is_1_in_a_codec_that_stores_none_but_may_not_be_missing_in_part(tmp_path):
    model, settings = save_espnet(tmp_path, "codec"), UnitSettings(kind="espnet", model=str(tmp_path))
    weights = torch.load(file := tmp_path / "9epoch.pth")
    first, *others = (name for name in weights if name.endswith(".alpha"))
    torch.save({name: weight for name, weight in weights.items() if name != first}, file)
    with pytest.raises(UserError, match=f"lacks {first}"):
        load_codec(settings, "cpu")
    torch.save({name: weight for name, weight in weights.items() if name not in (first, *others)}, file)
    theirs = model.encode(torch.from_numpy(CLIP)[None, None])[:, 0].T
    assert load_codec(settings, "cpu").encode([CLIP])[0].tolist() == theirs.tolist()


def test_an_espnet_whose_torchaudio_cannot_be_loaded_is_told_in_one_line(tmp_path, monkeypatch):
    put(tmp_path / "broken_task.py", "raise OSError('libcudart.so.13: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(TASKS, "codec", ("broken_task", "Task"))
    with pytest.raises(UserError, match=r"torchaudio built for the same CUDA as torch \(libcudart"):
        load_codec(UnitSettings(kind="espnet", model=str(tmp_path)), "cpu")


def test_a_codec_of_another_kind_or_with_too_few_streams_is_refused(tmp_path):
    save_codec(tmp_path, "dac")
    with pytest.raises(UserError, match="which is dac"):
        load_codec(UnitSettings(model=str(tmp_path)), "cpu")
    with pytest.raises(UserError, match="has only 8"):
        load_codec(UnitSettings(kind="dac", model=str(tmp_path), streams=9), "cpu")


@pytest.mark.parametrize("layer", [0, 1, 2, None])
@pytest.mark.parametrize("kind", [transformers.Wav2Vec2ForCTC, transformers.HubertModel, transformers.WavLMModel])
def test_features_are_the_model_s_own_hidden_states(tmp_path, kind, layer):
    model = save_wav2vec2(tmp_path, kind, do_stable_layer_norm=kind is transformers.WavLMModel).base_model
    theirs = model(
        transformers.Wav2Vec2FeatureExtractor()(CLIP, return_tensors="pt").input_values, output_hidden_states=True
    )
    [ours] = SslFeatures(SslSettings(model=str(tmp_path), layer=layer), "cpu")([CLIP])
    torch.testing.assert_close(
        ours, (theirs.last_hidden_state if layer is None else theirs.hidden_states[layer])[0], atol=1e-4, rtol=0
    )


def test_a_local_espnet_codec_is_packed_with_no_pickle_and_gives_the_same_units(tmp_path):
    (local := tmp_path / "local").mkdir(), (pack := tmp_path / "pack").mkdir()
    save_espnet(local, "codec")
    assert taken_along(str(local), pack, "codec") == "@/codec"
    assert {path.name for path in (pack / "codec").iterdir()} == {"config.yaml", "model.safetensors"}
    settings = (UnitSettings(kind="espnet", model=str(folder), streams=2) for folder in (local, pack / "codec"))
    [before], [after] = (load_codec(each, "cpu").encode([CLIP]) for each in settings)
    assert len(np.unique(before)) > 1 and np.array_equal(before, after)


def test_xeus_features_are_espnet_s_own(tmp_path):
    model = save_espnet(tmp_path, "ssl")
    final, layers, _ = model.inference_encode(torch.from_numpy(CLIP)[None], torch.tensor([len(CLIP)]))
    for layer, theirs in {1: layers[1], None: final}.items():
        [ours] = SslFeatures(SslSettings(model=str(tmp_path), library="espnet", layer=layer), "cpu")([CLIP])
        torch.testing.assert_close(ours, theirs[0], atol=1e-4, rtol=0)


def test_an_ssl_stream_is_stacked_on_a_codec_s_and_audio_comes_from_the_codec_alone(tmp_path):
    save_wav2vec2(tmp_path / "ssl", transformers.HubertModel), save_codec(tmp_path / "codec", "dac")
    ssl = SslSettings(model=str(tmp_path / "ssl"), layer=1, clusters=5, fit_frames=60)
    clips = ([babble(1, 16_000, seed)] for seed in range(100))
    write_centroids(tmp_path / CENTROIDS, centroids := fit_centroids(clips, ssl, 50, "cpu"))
    assert len(list(clips)) == 98  # it read no more than it may hold
    settings = UnitSettings(kind="dac", model=str(tmp_path / "codec"), streams=2, ssl=ssl)
    stacked, codec = load_tokenizer(settings, "cpu", tmp_path), load_codec(settings, "cpu")
    [units], [below] = stacked.encode([CLIP]), codec.encode([CLIP])
    nearest = torch.cdist(SslFeatures(ssl, "cpu")([CLIP])[0], torch.from_numpy(centroids)).argmin(dim=1)
    assert (len(below), units[:, 0].tolist(), units[:, 1:].tolist()) == (25, nearest.tolist(), below[:24].tolist())
    assert np.array_equal(stacked.decode([units])[0], codec.decode([below[:24]])[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_centroids_are_taken_from_a_scikit_learn_pickle(tmp_path, dtype):
    rng = np.random.RandomState(0)
    kmeans = MiniBatchKMeans(7, random_state=rng).fit(rng.normal(size=(50, 3)).astype(dtype))
    joblib.dump(kmeans, tmp_path / "km.mdl")
    assert np.array_equal(take_centroids(tmp_path / "km.mdl"), kmeans.cluster_centers_.astype(np.float32))


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_no_code_in_a_pickle_is_run(tmp_path):
    call, kmeans = MakesAFolder(tmp_path / "ran"), MiniBatchKMeans()
    kmeans.cluster_centers_ = np.array([[call]], object)  # joblib nests a plain pickle for such an array
    joblib.dump(kmeans, tmp_path / "nested.mdl")
    (tmp_path / "plain.mdl").write_bytes(pickle.dumps(call))
    (tmp_path / "cut.mdl").write_bytes((tmp_path / "nested.mdl").read_bytes()[:99])
    for name in ("nested", "plain", "cut"):
        with pytest.raises(UserError, match="not a scikit-learn k-means"):
            take_centroids(tmp_path / f"{name}.mdl")
    assert not (tmp_path / "ran").exists()
