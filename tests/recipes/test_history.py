import shutil

from espnet_cot.models.speechlm.decoding.decoder import Decoder
from espnet_cot.models.speechlm.sequences.history import HISTORY
from espnet_cot.pipeline.shards import read_records
from tests.tiny_recipe import run_stages

OWN = "--set=systems.own={like: cot_history, test: {history: own}}"


def test_evaluation_has_the_true_history_or_the_model_s_own_whatever_the_shards(recipe, monkeypatch):
    seen, decode = {}, Decoder.decode

    def watched(decoder, chain, examples):
        seen.update({name: [said.text for said in fields[HISTORY]] for name, fields in examples.items()})
        return decode(decoder, chain, examples)

    monkeypatch.setattr(Decoder, "decode", watched)
    flags = [OWN, "--set=train.max_steps=2"]
    assert run_stages(recipe, *flags, "--systems=cot_history", first=6, last=9) == 0
    true_history = dict(seen)
    assert run_stages(recipe, *flags, "--systems=own", first=9, last=9) == 0
    # Both sides take the part of the agent, so it is the third exchange that follows on the first.
    first, _, third = records = read_records(recipe / "exp/own/decode/test")
    assert seen[third["id"]][-1] == first["texts"]["reply"]["cleaned"] != true_history[third["id"]][-1]
    assert first["history_cut"] == 0

    shutil.rmtree(recipe / "exp/own/decode")
    assert run_stages(recipe, *flags, "--systems=own", "--inference_nj=2", first=9, last=9) == 0
    assert [each["texts"] for each in read_records(recipe / "exp/own/decode/test")] == [
        each["texts"] for each in records
    ]
