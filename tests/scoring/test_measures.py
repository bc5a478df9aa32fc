"""Each measure against its library on the same input."""

import numpy as np
import pytest
import torch
import transformers

from espnet_cot.console.errors import UserError
from espnet_cot.scoring.measures import RATE, Measure
from tests.invented import babble, put
from tests.pretrained import save_wav2vec2

SILENCE = np.zeros(RATE, np.float32)


def test_perplexity_agrees_with_the_model_s_own_loss():
    name, texts = "openai-community/gpt2", ["the train is late", "no", "red paint <|endoftext|> dries", ""]
    model, tokenizer = (
        transformers.GPT2LMHeadModel.from_pretrained(name),
        transformers.AutoTokenizer.from_pretrained(name),
    )
    for text, (loss, count) in zip(texts, Measure("perplexity", name).load("cpu")(texts), strict=True):
        pieces = torch.tensor([[50256, *(tokenizer.encode(text, split_special_tokens=True) or [50256])]])
        assert (loss / count, count) == pytest.approx(
            (model(pieces, labels=pieces).loss.item(), pieces.numel() - 1), rel=1e-4
        )


def test_dnsmos_agrees_with_speechmos_and_gives_silence_the_lowest_score():
    clips = [babble(2.4, RATE), babble(10.5, RATE, seed=1) * np.linspace(0, 1, int(10.5 * RATE), dtype=np.float32)]
    from speechmos import dnsmos

    theirs = [float(dnsmos.run(clip, RATE)["p808_mos"]) for clip in clips]
    ours = Measure("dnsmos", "speechmos").load("cpu")([*clips, SILENCE, SILENCE[:0]])
    assert ours == pytest.approx([*theirs, 1, 1], abs=5e-3)


def test_utmos_is_the_hub_repository_s_own_predictor(tmp_path):
    (tmp_path / "hubconf.py").write_text(
        "import torch\n"
        "class Predictor(torch.nn.Module):\n"
        "    def forward(self, waves, rate): return torch.tensor([waves.shape[1] / rate])\n"
        "def utmos22_strong(): return Predictor()\n"
    )
    assert Measure("utmos", str(tmp_path)).load("cpu")([babble(2.5, RATE), SILENCE]) == [2.5, 1]
    assert 30 <= Measure("utmos", str(tmp_path)).load("cpu")([babble(200, RATE)])[0] <= 60  # the length of its pieces
    (tmp_path / "hubconf.py").write_text("import no_such_library")
    with pytest.raises(UserError, match="no_such_library"):
        Measure("utmos", str(tmp_path)).load("cpu")


@pytest.mark.parametrize("marker", ["__init__.py", "README"])  # without the first, an installed package always wins
def test_utmos_and_dnsmos_each_get_their_own_package_called_speechmos(tmp_path, marker):
    put(tmp_path / "hubconf.py", "from speechmos.utmos22.model import Predictor as utmos22_strong")
    put(tmp_path / "speechmos" / marker, "")
    put(
        tmp_path / "speechmos/utmos22/model.py",
        "import torch\nclass Predictor(torch.nn.Module):\n    def forward(self, *_): return torch.tensor(4.5)",
    )
    measures = [Measure("utmos", str(tmp_path)), Measure("dnsmos", "speechmos")]
    scores = [measure.load("cpu")([babble(1, RATE)])[0] for measure in measures * 2]
    assert scores[0] == scores[2] == 4.5 and 1 < scores[1] == scores[3] < 4.5


def test_a_torchaudio_that_cannot_be_loaded_is_told_with_its_cure(tmp_path):
    put(tmp_path / "hubconf.py", "raise OSError('Could not load this library: _torchaudio.abi3.so')")
    with pytest.raises(UserError, match=r"extra \[utmos\].*same CUDA as torch"):
        Measure("utmos", str(tmp_path)).load("cpu")


def test_embeddings_agree_with_transformers(tmp_path):
    clip = babble(1, RATE)
    inputs = transformers.Wav2Vec2FeatureExtractor()(clip, sampling_rate=RATE, return_tensors="pt")
    speaker = save_wav2vec2(tmp_path / "speaker", transformers.WavLMForXVector)
    emotion, classified = save_wav2vec2(tmp_path / "emotion", transformers.Wav2Vec2ForSequenceClassification), []
    emotion.classifier.register_forward_pre_hook(lambda _, given: classified.append(given[0]))
    emotion(**inputs)
    for name, theirs in {"speaker": speaker(**inputs).embeddings[0], "emotion": classified[0][0]}.items():
        whole, short, silent = Measure(name, str(tmp_path / name)).load("cpu")([clip, clip[:800], SILENCE])
        assert whole == pytest.approx((theirs / theirs.norm()).tolist(), abs=1e-5)
        assert np.linalg.norm(short) == pytest.approx(1, abs=1e-4) and silent is None


def test_a_long_clip_is_embedded_in_pieces(tmp_path):
    save_wav2vec2(tmp_path, transformers.WavLMForXVector)
    embed, lengths = Measure("speaker", str(tmp_path)).load("cpu"), []
    embed._model.wavlm.feature_extractor.register_forward_pre_hook(lambda _, given: lengths.append(given[0].shape[1]))
    short, long = embed([clip := babble(2, RATE), np.tile(clip, 35)])
    assert sum(lengths) == 72 * RATE and max(lengths) <= 60 * RATE
    assert np.dot(short, long) > 0.9


@pytest.mark.parametrize("name", ["speaker", "emotion"])
def test_a_model_that_was_never_trained_for_a_measure_does_not_stand_in(tmp_path, name):
    save_wav2vec2(tmp_path, transformers.Wav2Vec2Model)
    with pytest.raises(UserError, match="is not a trained"):
        Measure(name, str(tmp_path)).load("cpu")
