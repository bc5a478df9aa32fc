import json

import pytest

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.data.manifests import read_utterances
from espnet_cot.pipeline.shards import read_records
from tests.invented import put, write_call
from tests.tiny_recipe import redone_by, results, run_stages

CONF = """
corpus:
  source: ROOT/orders.jsonl
  dialogues:
    voices: [john]
    agent_voice: john
    test_voices: [ljspeech]
    snr: [30, 30]
    reverberation: [0, 0]
    most: {train: 1, dev: 1, test: 1}
extra_corpora: {recorded: {kind: calls, source: ROOT/calls, set: train}}
turns: {reply_roles: [agent, B]}
model:
  init: base
  base: {chat: CHAT, talker: TALKER, recogniser: openai/whisper-tiny}
  learn_phrases: true
train: {max_steps: 1, rehearsal: null}
"""
FLAGS = "--set=score={judge: openai/whisper-tiny, perplexity: null, resamples: 10}", "--set=decode.max_text_pieces=40"
ORDER = "I'd like a cortado, please."


@pytest.fixture(scope="module")
def finished(tiny_parts, tmp_path_factory):
    root = tmp_path_factory.mktemp("typed")
    write_call(root / "calls", "call", turns=2)
    asked = {"role": "user", "content": ORDER, "needed_word": "cortado"}
    chats = ([asked, {"role": "assistant", "content": f"Cortado {number}."}] for number in range(20))
    put(root / "orders.jsonl", "".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    folder = root / "recipe"
    assert main(["init", "taskmaster/cot1", str(folder)]) == 0
    conf = CONF.replace("ROOT", str(root)).replace("CHAT", tiny_parts[0]).replace("TALKER", tiny_parts[1])
    put(folder / "conf/train.yaml", conf)
    assert run_stages(folder, *FLAGS) == 0
    return folder


def test_typed_and_recorded_dialogues_are_trained_on_together(finished):
    marks = [turn.custom.get("synthetic", False) for turn in read_utterances(finished / "data/train")]
    assert marks == [True, True, False, False]
    assert not redone_by(finished, *FLAGS)


def test_the_trained_model_hears_the_menu_from_unspoken_dialogues_and_the_base_does_not(finished):
    rows = results(finished)
    assert rows["cot", "asr_wer"]["value"] == 0 < rows["base", "asr_wer"]["value"]
    assert rows["cot", "human_needed_word"]["value"] == 100
    assert not any("speech" in metric for _, metric in rows)


def test_its_pack_hears_as_the_recipe_did_and_speaks(finished):
    [clip] = (finished / "dump/clips/test/audio/turn").iterdir()
    [record] = read_records(finished / "exp/cot/decode/test")
    response = espnet_cot.load(finished / "exp/cot/pack", settings=["decode.max_text_pieces=40"]).respond(clip)
    assert response.transcript == record["texts"]["transcript"]["cleaned"] == ORDER
    assert len(response.audio.samples)
