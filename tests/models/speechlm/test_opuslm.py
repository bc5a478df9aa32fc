import numpy as np
import pytest
import torch

from espnet_cot.console.errors import UserError
from espnet_cot.files.espnet import locate_checkpoint
from espnet_cot.models.speechlm.network.attention import Packed
from espnet_cot.models.speechlm.opuslm import import_opuslm
from espnet_cot.models.speechlm.sequences.render import rows_of
from espnet_cot.units.settings import SslSettings, TokenizerIdentity, UnitSettings
from tests.opuslm import save_opuslm
from tests.tiny_model import CHAINS, COT

SIZES = np.array([5000, *[1024] * 8])
FIRST_IDS = 256 + np.array([0, *SIZES.cumsum()[:-1]])
TEXT = slice(13_448, 13_448 + 49_152)
IDENTITY = TokenizerIdentity(
    settings=UnitSettings(kind="espnet", ssl=SslSettings(clusters=5000)),
    codebooks="x",
    frame_rate=50.0,
    codebook_size=5000,
    smaller_codebooks={str(stream): 1024 for stream in range(1, 9)},
)
RNG = np.random.default_rng(0)
FIELDS = {"transcript": "Is it raining?", "reply": "Not yet, no."} | {
    name: RNG.integers(SIZES, size=(frames, 9)).astype(np.uint16)
    for name, frames in {"user_speech": 11, "voice": 20, "reply_speech": 13}.items()
}


def their_rows(tokens, pieces_of, chain):
    """A sequence as OpusLM was trained on it: 8 rows of padding after each span, then stream n delayed by n."""

    def first_stream(ids):
        return np.pad(np.array(ids)[:, None], ((0, 0), (0, 8)))

    def token(name):
        return first_stream([tokens.index(name)])

    rows, tasks = [token("<sos/eos>")], {"asr": "codec_ssl_asr", "reply": "mt", "tts": "codec_ssl_tts"}
    for link in chain.links:
        rows.append(token(f"<{tasks[link.task]}_task>"))
        for field in (*link.given, link.target):
            if isinstance(value := FIELDS[field], str):
                rows += [token("<text_bpe_start/end>"), first_stream(np.add(pieces_of(value), TEXT.start))]
            elif field == "voice":
                rows += [token("<spk_start/end>"), np.pad(value + FIRST_IDS, ((0, 500 - len(value)), (0, 0)))]
            else:
                rows += [token("<codec_ssl_start/end>"), value + FIRST_IDS]
            rows += [token("<sos/eos>")] * (field == link.target) + [first_stream([0] * 8)]
    rows = np.concatenate(rows)
    return torch.from_numpy(np.stack([np.roll(rows[:, stream], stream) for stream in range(9)], axis=1))


@pytest.mark.parametrize("old", [False, True])
@torch.no_grad()
def test_our_logits_equal_opuslm_s(tmp_path, old):
    tokens, weights, body = save_opuslm(tmp_path, old=old)
    assert len(tokens) == 62_670
    bundle, end = import_opuslm(*locate_checkpoint(str(tmp_path)), IDENTITY, COT), [tokens.index("<sos/eos>")]
    model, head = bundle.model, weights["corelm.lm_head.weight"].clone()
    if old:
        head[5256:13_448] = weights["corelm.aux_lm_head.weight"]
    for chain in (CHAINS["asr"], CHAINS["tts"], COT):
        ours = torch.from_numpy(rows_of(bundle.renderer.render(chain, FIELDS)))
        theirs = their_rows(tokens, bundle.text.encode, chain)
        assert not theirs[len(ours) :].any()  # we leave out a last row of padding alone
        final = body(
            inputs_embeds=weights["corelm.emb.weight"][theirs[: len(ours)]].sum(dim=1)[None]
        ).last_hidden_state[0]
        states = model(ours[None], Packed([len(ours)], model.device))[0]
        for stream, (first, size) in enumerate(zip(FIRST_IDS, SIZES, strict=True)):
            columns = [*range(first, first + size), *(end if stream == 0 else [])]
            logits = (final + weights["corelm.head_emb.weight"][stream]) @ head[columns].T
            torch.testing.assert_close(model.speech_logits(states, states, ours[:, :stream]), logits, atol=2e-4, rtol=0)
        logits = (final + weights["corelm.head_emb.weight"][0]) @ torch.cat([head[TEXT], head[end]]).T
        torch.testing.assert_close(model.text_logits(states), logits, atol=2e-4, rtol=0)


class RunsCode:
    def __reduce__(self):
        return print, ("ran",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"corelm.continuous_encoders.weight": torch.zeros(1)}, "a part corelm.continuous_encoders"),
        ({"corelm.head_emb.weight": torch.zeros(8, 16)}, "does not fit"),
        ({"step": RunsCode()}, "pickled code is never run"),
    ],
)
def test_a_checkpoint_that_would_give_wrong_logits_or_run_code_is_refused(tmp_path, capsys, change, message):
    torch.save({"model": save_opuslm(tmp_path, old=False)[1] | change}, tmp_path / "model.pth")
    with pytest.raises(UserError, match=message):
        import_opuslm(*locate_checkpoint(str(tmp_path)), IDENTITY, COT)
    assert "ran" not in capsys.readouterr().out


def test_other_units_than_the_model_s_are_refused(tmp_path):
    save_opuslm(tmp_path, old=True, ssl_units=500)
    with pytest.raises(UserError, match="the model has 500 SSL units and 8192 codec units"):
        import_opuslm(*locate_checkpoint(str(tmp_path)), IDENTITY, COT)
