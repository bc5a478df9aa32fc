"""The examples of docs/extending.md, as they are printed there."""

import json
import re
import shutil

import pytest
import torch

from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.speechlm import heads
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.heads import catalog
from espnet_cot.models.speechlm.settings import DecodeSettings, HeadSettings, PhaseSettings
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common.flags import CONFIGS, Flags
from espnet_cot.recipes.dialogue.recipe import Recipe
from espnet_cot.training.loop import train
from tests import tiny_model
from tests.invented import put
from tests.tiny_recipe import redone_by, results, run_stages

GUIDE = (BUNDLED / "docs/extending.md").read_text()
CHAIN, _, READER, CORPUS, METRIC, METRICS, HEAD, HEAD_LINE = re.findall(r"(?s)```\w+\n(.*?)```", GUIDE)
FLAGS = "--systems=attentive", "--set=decode.samples=1", "--set=pretrain.max_steps=0"


def write_logs(calls, folder):
    for path in sorted((calls / "text").iterdir()):
        words, lines = json.loads(path.read_text()), []
        for turn in (words[start : start + 5] for start in range(0, len(words), 5)):
            side, text = turn[0]["speaker"], " ".join(word["word"] for word in turn)
            emotion = "Upset" if "red" in text else "calm"
            lines.append(f"{turn[0]['start']}|{turn[-1]['end']}|{side}|{emotion}|green paper|{text}")
        put(folder / f"{path.stem}.log", "\n".join(lines))
        shutil.copy(calls / f"audio/{path.stem}.wav", folder)


def test_a_chain_a_reader_and_a_metric_need_only_the_recipe_s_folder(recipe, finished_run, monkeypatch, capsys):
    write_logs(finished_run[0].parent / "calls", logs := recipe.parent / "logs")
    monkeypatch.setenv("CALLS", str(logs))
    put(recipe / "conf/chains/attentive.yaml", CHAIN)
    put(recipe / "local/logs.py", READER), put(recipe / "conf/corpus.yaml", CORPUS)
    put(recipe / "local/length_score.py", METRIC)
    decode = recipe / "conf/decode.yaml"
    put(decode, decode.read_text().replace("score: {", f"score: {{{METRICS.strip()}, "))
    assert run_stages(recipe, *FLAGS) == 0

    texts = [record["texts"] for record in read_records(recipe / "exp/attentive/decode/test")]
    assert {each["emotion"]["cleaned"] for each in texts} <= {"calm", "upset"}
    scored = results(recipe)
    words = sum(len(each["reply"]["cleaned"].split()) for each in texts)
    assert scored["attentive", "text_length_score"]["value"] == pytest.approx(words / (5 * len(texts)))
    assert {metric for _, metric in scored if "emotion_" in metric} == {"emotion_accuracy", "emotion_macro_f1"}

    put(recipe / "local/length_score.py", "def measure(reference, text):\n    return 7, 1\n")
    assert redone_by(recipe, *FLAGS, last=11) == {"exp/attentive/scores/test", "exp/codec/scores/test"}
    assert results(recipe)["attentive", "speech_length_score"]["value"] == 7

    pack, _ = recipe / "exp/attentive/pack", capsys.readouterr()
    assert not list(pack.rglob("*.py"))
    respond = ["respond", f"--model={pack}", str(logs / "call0.wav"), f"--out={recipe}/replies"]
    respond.append(f"--voice={logs}/call1.wav")
    assert main(respond) == 1 and "persona" in capsys.readouterr().err
    assert main([*respond, "--given=persona=green paper"]) == 0
    assert json.loads(capsys.readouterr().out)["emotion"] in ("calm", "upset")


def test_a_head_needs_one_file_and_one_line(tmp_path, monkeypatch):
    put(tmp_path / "heads/linear.py", HEAD)
    monkeypatch.setattr(heads, "__path__", [*heads.__path__, str(tmp_path / "heads")])
    [(kind, head)] = eval(f"{{{HEAD_LINE}}}", vars(catalog)).items()
    monkeypatch.setitem(catalog.HEADS, kind, head)
    monkeypatch.setitem(tiny_model.HEADS, kind, HeadSettings(kind=kind))
    bundle, examples = tiny_model.make_bundle(kind), tiny_model.make_examples(2)
    settings = PhaseSettings(max_steps=40, learning_rate=1e-2, warmup_steps=2, precision="float32")
    task = tiny_model.make_task(bundle, settings, examples, examples)
    history = train(bundle.model, task, settings, tmp_path / "run", "cpu").history
    assert history[-1]["loss"] < history[0]["loss"] / 2

    (folder := tmp_path / "model").mkdir()
    bundle.save(folder)
    loaded, fields = Bundle.load(folder, "cpu"), tiny_model.make_fields(1, tiny_model.COT.inputs)
    assert torch.equal(loaded.model.outputs[1].weight, bundle.model.outputs[1].weight)
    [decoded] = loaded.decoder(DecodeSettings(samples=1, max_speech_seconds=1)).decode(tiny_model.COT, fields).values()
    assert decoded.samples[0].units.shape[1] == tiny_model.STREAMS and len(decoded.samples[0].units)


def test_a_head_is_refused_where_the_base_would_keep_its_talker():
    with pytest.raises(UserError, match="head is its talker"):
        Recipe(Flags(BUNDLED / "egs/calls/cot1", list(CONFIGS.values()), ["model.head.kind=delay"], None, []))
