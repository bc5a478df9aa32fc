"""Baselines, ablations and outside systems, from --systems to the report."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import transformers

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.pipeline.shards import read_records
from espnet_cot.recipes.common.flags import Flags
from tests.invented import babble, put
from tests.pretrained import save_wav2vec2
from tests.tiny_recipe import DECODE, redone_by, results, run_stages

MARKUP = "<img src=x onerror=document.title='run'> </script> {{ 7 * 7 }}"
CASCADE = ["--set=cascade.asr=openai/whisper-tiny", "--set=cascade.llm=HuggingFaceTB/SmolLM2-135M-Instruct"]
QUICK = [f"--set=systems.{name}.train.max_steps=3" for name in ("direct", "tuned_cascade", "no_voice", "no_stage_7")]


def measured(recipe):
    """How many clips or texts each model has been given."""
    counts = dict.fromkeys(("judge", "dnsmos", "speaker"), 0)
    for path in recipe.glob("dump/measured/*/*/shard*/records.jsonl"):
        name = path.parents[2].name.split(".")[0]
        counts[name] = counts.get(name, 0) + len(path.read_text().splitlines())
    return counts


@pytest.fixture(scope="module")
def compared(finished_run, tmp_path_factory):
    """Every kind of system, with the human replies as an outside one."""
    root = tmp_path_factory.mktemp("systems")
    recipe = shutil.copytree(finished_run[0], root / "recipe")
    put(recipe / "conf/decode.yaml", DECODE.replace(", perplexity: null", ""))
    first, second, third = read_exchanges(recipe / "data/test")
    put(root / "theirs/replies.txt", f"{first.id} {first.reply.text}\n{second.id}\t{MARKUP}\n")
    put(root / f"theirs/{first.id}.1.wav", babble(1))
    put(root / f"theirs/{first.id}.2.flac", np.stack([babble(1, 44_100, seed=1)] * 2, axis=1), 44_100)
    put(root / f"theirs/{third.id}.wav", babble(0))
    outside = f"--set=systems.theirs={{wavs: '{root}/theirs', texts: '{root}/theirs/replies.txt'}}"
    systems = "--systems=all ablations cot_corrupt_0 cot_corrupt_50"
    assert run_stages(recipe, systems, outside, *CASCADE, *QUICK) == 0
    return recipe


def test_each_system_gets_the_metrics_that_apply_to_it(compared):
    rows = results(compared)

    def having(metric):
        return {system for system, own in rows if own == metric}

    everyone = having("empty_share")
    assert everyone >= {"cot", "direct", "tuned_cascade", "cascade", "cascade_true_transcript", "theirs", "no_voice"}
    assert having("selected_speech_rouge1") == having("speech_dnsmos") - {"codec"} == everyone - {"asr_before"}
    assert having("selected_speech_wer") == having("text_perplexity") == everyone - {"asr_before", "direct"}
    given = {"cascade_true_transcript", "true_transcript", "cot_corrupt_0", "cot_corrupt_50"}
    assert having("given_transcript_wer") == given == everyone - having("asr_wer") - {"direct", "theirs"}
    assert (
        rows["cot_corrupt_0", "given_transcript_wer"]["value"]
        == 0
        < rows["cot_corrupt_50", "given_transcript_wer"]["value"]
    )
    assert having("parameters") == everyone - {"theirs"}
    assert rows["cascade", "parameters"]["value"] == pytest.approx(37.8 + 134.5 + 15.7, abs=0.2)
    assert rows["cot", "real_time_factor"]["value"] > 0
    assert rows["judge_selects", "selected_speech_wer"]["selected_by"] == "judge"


def test_ablations_share_a_model_or_train_their_own_as_they_must(compared):
    def inputs(artifact):
        return [source[0] for source in json.loads((compared / artifact / "stamp.json").read_text())["inputs"]]

    trained = {path.parent.name for path in compared.glob("exp/*/model")}
    assert trained == {"pretrain", "cot", "direct", "tuned_cascade", "no_voice", "no_stage_7"}
    assert {tag for tag in trained if "exp/pretrain/model" not in inputs(f"exp/{tag}/model")} == {
        "pretrain",
        "no_stage_7",
    }
    assert "exp/pretrain/model" in inputs("exp/asr_before/decode/test")
    assert "exp/cot/model" in inputs("exp/no_cleanup/decode/test")
    texts = [
        text for record in read_records(compared / "exp/no_cleanup/decode/test") for text in record["texts"].values()
    ]
    assert all(text["raw"] == text["cleaned"] for text in texts)


def test_an_outside_system_s_missing_replies_count_as_empty(compared):
    rows, speech = results(compared), read_records(compared / "exp/theirs/speech/test")
    assert [record["silent"] for record in speech] == [False, True, True]
    assert rows["theirs", "empty_share"]["value"] == pytest.approx(200 / 3)
    assert rows["theirs", "text_rouge1"]["value"] == pytest.approx(100 / 3)
    assert soundfile.info(compared / "exp/theirs/speech/test/shard1" / speech[0]["first"]).duration == 1


def test_the_documents_hold_the_tables_and_how_they_were_made(compared):
    text = (compared / "exp/RESULTS.md").read_text()
    wanted = (
        "cot - direct",
        "judge_selects (selected by the judge)",
        "--systems 'all ablations",
        "torch 2.",
        "not computed",
    )
    assert all(part in text for part in (*wanted, "judge: openai/whisper-tiny", "max_steps: 60", "max_steps: 3"))
    assert "no_stage_7 on test:\n      pretrain: null" in text and "chains: [cot_no_voice]" in text
    assert str(compared.parent) not in text
    assert r"tuned\_cascade" in (compared / "exp/results.tex").read_text()
    pairs = {(row["system"], row["against"]) for row in json.loads((compared / "exp/comparisons.json").read_text())}
    assert {("cot", "direct"), ("direct", "cascade"), ("no_voice", "cot")} <= pairs


def test_the_page_sorts_plays_and_shows_markup_as_text_in_a_browser(compared, browser_page):
    page, faults = browser_page, []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.goto((compared / "exp/report/PRIVATE_listening.html").as_uri())
    assert MARKUP in page.locator(".text").all_text_contents() and page.title() == "Results"
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)") == [True, True]
    for system in ("theirs", "cot"):
        page.select_option("select", label=f"error of {system}")
        errors = [
            int(cell)
            for cell in page.locator(f".exchange tr:has(th:text-is('{system}')) td:first-of-type").all_text_contents()
        ]
        assert len(errors) == 3 and errors == sorted(errors, reverse=True)
    page.select_option("select", "place")
    assert page.locator("h4").all_text_contents() == [each.id for each in read_exchanges(compared / "data/test")]
    page.locator("button[aria-label='Play cascade']").first.click()
    page.locator("audio").evaluate("player => new Promise(done => player.ontimeupdate = done)")
    assert page.locator("audio").evaluate("player => player.duration") > 0.2
    assert not page.locator(".ablation").first.is_visible()
    page.check("input")
    assert page.locator(".ablation").first.is_visible() and page.locator("del").count() and not faults


def test_adding_a_metric_or_a_system_measures_only_that(recipe, tmp_path):
    before = measured(recipe)
    save_wav2vec2(tmp_path / "speaker", transformers.WavLMForXVector)
    speaker = f"--set=score.speaker={tmp_path}/speaker"
    assert redone_by(recipe, speaker, last=11) == {"exp/cot/scores/test", "exp/codec/scores/test"}
    with_speaker = measured(recipe)
    assert {name for name in before if with_speaker[name] != before[name]} == {"speaker"}
    assert 0.5 < results(recipe)["codec", "speech_speaker_similarity"]["value"] <= 1
    # The same audio under another name.
    assert run_stages(recipe, speaker, "--systems=twin", "--set=systems.twin.like=cot", last=11) == 0
    assert measured(recipe) == with_speaker
    assert results(recipe)["twin", "speech_wer"]["value"] == results(recipe)["cot", "speech_wer"]["value"]


def test_a_model_that_turns_up_later_is_used(recipe, tmp_path):
    flag = f"--set=score.emotion={tmp_path}/emotion"
    save_wav2vec2(tmp_path / "emotion", transformers.Wav2Vec2Model)
    assert run_stages(recipe, flag, first=11, last=12) == 0
    assert "is not a trained" in (recipe / "exp/RESULTS.md").read_text()
    save_wav2vec2(tmp_path / "emotion", transformers.Wav2Vec2ForSequenceClassification)
    assert run_stages(recipe, flag, first=11, last=11) == 0
    assert ("cot", "speech_emotion_similarity") in results(recipe)


def test_speaker_similarity_is_to_the_prompt_that_was_used(recipe, tmp_path):
    save_wav2vec2(tmp_path / "speaker", transformers.WavLMForXVector)
    assert (
        run_stages(recipe, f"--set=score.speaker={tmp_path}/speaker", "--set=test.voice=default", first=9, last=11) == 0
    )
    assert (recipe / "exp/cot/speech/test/shard1/audio/voice.wav").is_file()
    assert ("cot", "selected_speech_speaker_similarity") in results(recipe)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("nobody no\n{0} yes\n", "replies.txt:1: names no exchange; expected a line `{1} the reply`"),
        ("{0} yes\n{1} no\n{2} a line that\nwraps", "replies.txt:4: names no exchange"),
        ("{0}\tyes\t0.93\n", "replies.txt:1: has more than two columns"),
        ("{0} yes\n{1} no\n{0} again\n", "replies.txt:3: {0} is also at"),
        ("", "has no reply for test"),
    ],
)
def test_an_outside_file_that_may_be_misnamed_is_refused(recipe, tmp_path, capsys, content, message):
    ids = [each.id for each in read_exchanges(recipe / "data/test")]
    path = put(tmp_path / "replies.txt", content.format(*ids))
    assert run_stages(recipe, "--systems=theirs", f"--set=systems.theirs.texts={path}", first=9) == 1
    assert message.format(*ids) in capsys.readouterr().err


def test_another_voice_makes_the_cascade_s_audio_again(compared, tmp_path):
    recipe, flags = shutil.copytree(compared, tmp_path / "recipe"), ("--systems=cascade_true_transcript", *CASCADE)
    assert "exp/cascade_true_transcript/speech/test" in redone_by(
        recipe, *flags, "--set=cascade.voice_length=1.3", first=9, last=10
    )


def test_tagged_systems_keep_their_order_and_an_ablation_finds_its_tagged_base(recipe):
    for name in ("cot", "codec"):
        shutil.rmtree(recipe / f"exp/{name}/scores")
    (recipe / "exp/cot").rename(recipe / "exp/big")
    assert run_stages(recipe, "--tag=big", first=9, last=11) == 0
    assert "exp/big_cot/model" not in redone_by(recipe, "--tag=big", "--systems=no_cleanup", last=11)
    assert run_stages(recipe, "--tag=big", "--systems=a", "--set=systems.a.like=cot", first=9, last=11) == 0
    pairs = {(row["system"], row["against"]) for row in json.loads((recipe / "exp/comparisons.json").read_text())}
    assert {("big_no_cleanup", "big"), ("big", "big_a")} <= pairs


def test_scores_of_an_older_format_are_asked_for_again_and_the_results_stay(recipe, capsys):
    for path in recipe.glob("exp/*/scores/test/stamp.json"):
        path.write_text(
            json.dumps(json.loads(path.read_text()) | {"settings": {"score": {"judge": "x", "resamples": 9}}})
        )
    before = results(recipe)
    for stage in (12, 13):
        assert run_stages(recipe, first=stage, last=stage) == 1
        assert "run stage 11 again" in capsys.readouterr().err
    assert results(recipe) == before


def test_the_page_does_without_audio_that_was_deleted(recipe):
    shutil.rmtree(recipe / "exp/codec/speech")
    assert run_stages(recipe, "--set=report.exchanges=2", first=12, last=12) == 0
    page = (recipe / "exp/report/PRIVATE_listening.html").read_text()
    assert "Play cot" in page and "Play codec" not in page


def test_the_page_to_share_holds_nothing_of_the_corpus_unless_asked(recipe):
    exchanges, pages = read_exchanges(recipe / "data/test"), recipe / "exp/report"
    marks = ["call3", "data-audio", *(text for each in exchanges for text in (each.turn.text, each.reply.text))]
    shared, private = ((pages / name).read_text() for name in ("index.html", "PRIVATE_listening.html"))
    assert all(mark in private and mark not in shared for mark in marks)
    assert all(part in shared for part in ("speech_wer", "Training", "judge: openai/whisper-tiny"))
    assert run_stages(recipe, "--set=report.share_corpus=true", first=12, last=12) == 0
    assert all(mark in (pages / "index.html").read_text() for mark in marks)


def test_an_outside_text_keeps_its_bracketed_words_and_a_cut_is_counted_and_shown(recipe, tmp_path):
    first, second, third = read_exchanges(recipe / "data/test")
    loop = "well" + " and so on" * 4
    lines = f"{first.id} [{first.reply.text}] [noise]\n{second.id} {loop}\n{third.id} Dear [Name]\n"
    flags = "--systems=theirs", f"--set=systems.theirs.texts={put(tmp_path / 'replies.txt', lines)}"
    assert run_stages(recipe, *flags, first=9, last=12) == 0
    texts = [record["texts"]["reply"]["cleaned"] for record in read_records(recipe / "exp/theirs/decode/test")]
    assert texts == [f"[{first.reply.text}]", "well and so on", "Dear [Name]"]
    rows = results(recipe)
    assert rows["theirs", "cut_share"]["value"] == rows["theirs", "text_rouge1"]["value"] == pytest.approx(100 / 3)
    assert f"Cut by clean-up from: {loop}" in (recipe / "exp/report/PRIVATE_listening.html").read_text()


def test_a_recorded_command_names_its_conf_files_and_no_path_or_call():
    overrides = [
        "plain_text=['/home/Jane Doe/a.txt']",
        "split={test_calls: [Jane]}",
        "corpus.swap_channels=[Jane]",
        "train.seed=1",
    ]
    command = Flags(Path(), ["/home/Jane/c.yaml", "conf/train_opuslm.yaml"], overrides, ["cot"], []).command
    assert "--train_config conf/train_opuslm.yaml" in command and "--set train.seed=1" in command
    assert "Jane" not in command and "Doe" not in command
