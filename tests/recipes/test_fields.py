import json
import re

import pytest

from espnet_cot.config.loading import Layer, build
from espnet_cot.console.errors import UserError
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.pipeline.shards import read_records
from tests.invented import put
from tests.tiny_recipe import results, run_stages

ACTS = {"A": "question", "B": "answer"}


def test_the_manual_s_declared_field_is_learnt_from_the_reply_decoded_greedily_and_scored(recipe, finished_run):
    rows = ["audio,speaker,start,end,text,dialogue_act"]
    for path in sorted((finished_run[0].parent / "calls/text").iterdir()):
        words = json.loads(path.read_text())
        for turn in (words[start : start + 5] for start in range(0, len(words), 5)):
            audio, speaker = path.parents[1] / f"audio/{path.stem}.wav", turn[0]["speaker"]
            text = " ".join(word["word"] for word in turn)
            rows.append(f"{audio},{speaker},{turn[0]['start']},{turn[-1]['end']},{text},{ACTS[speaker]}")
    corpus = {"kind": "table", "source": str(put(recipe / "calls.csv", "\n".join(rows))), "texts": ["dialogue_act"]}
    put(recipe / "conf/corpus.yaml", json.dumps({"corpus": corpus, "turns": {"reply_roles": ["B"]}}))
    [example] = re.findall(r"(?s)```yaml\n(fields:.*?)```", (BUNDLED / "docs/model.md").read_text())
    put(recipe / "conf/chains/planned.yaml", example)
    settings = "--set=decode.reply.temperature=50", "--set=pretrain.max_steps=0", "--set=test.true_transcript=true"
    assert run_stages(recipe, "--systems=planned", *settings, last=11) == 0
    assert {each["texts"]["act"]["cleaned"] for each in read_records(recipe / "exp/planned/decode/test")} == {"answer"}
    assert results(recipe)["planned", "act_rouge1"]["value"] == 100


@pytest.mark.parametrize(("name", "cause"), [("reply", "is a standard field"), ("akt", "no link uses it")])
def test_a_declaration_that_could_do_nothing_is_refused(name, cause):
    values = {"fields": {name: {}}, "links": [{"task": "reply", "given": ["act"], "target": "reply"}]}
    with pytest.raises(UserError, match=f"fields.{name}: {cause}"):
        build(Chain, [Layer("chain.yaml", values)])
