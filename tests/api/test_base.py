"""`base` as users call it, with the smaller of its real parts."""

import json
import re

import pytest

import espnet_cot
from espnet_cot.cli.main import main
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import resample
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.models.external.chat import ChatModel
from espnet_cot.models.external.whisper import Whisper
from espnet_cot.scoring.metrics import TextMetrics

CHAT, RECOGNISER = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai/whisper-tiny"
SMALL = [f"model.base.chat={CHAT}", f"model.base.recogniser={RECOGNISER}", "decode.max_text_pieces=24"]


@pytest.fixture(scope="module")
def base():
    return espnet_cot.load("base", settings=SMALL)


def spoken(base, text):
    speech = base.speak(text, "ljspeech")
    return speech.samples, speech.sample_rate


def test_in_a_conversation_it_is_its_recogniser_then_its_chat_model(base):
    chat, whisper, conversation = ChatModel(CHAT, "cpu"), Whisper(RECOGNISER, "cpu", beams=4), base.conversation()
    messages = [{"role": "system", "content": base.bundle.description.parts.instruction}]
    for question in ("What is the capital of France?", "And what about Italy?"):
        response = conversation.respond(audio := spoken(base, question))
        assert [response.transcript] == whisper.hear([resample(base.listen(audio).samples, audio[1], 16_000)])
        messages.append({"role": "user", "content": response.transcript})
        assert response.reply == chat.answer([messages], 24)[0][0]
        heard = base.transcribe((response.audio.samples, response.audio.sample_rate))
        assert TextMetrics().pooled_wer([question, response.reply], [response.transcript, heard]) < 25
        messages.append({"role": "assistant", "content": response.reply})


def test_the_command_answers_in_a_named_voice(base, tmp_path, capsys):
    base.speak("What is the capital of France?").save(question := tmp_path / "question.wav")
    flags = ["--model=base", *(f"--set={each}" for each in SMALL), f"--out={tmp_path}"]
    assert main(["respond", str(question), *flags, "--voice=john"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert "capital" in answer["transcript"] and answer["reply"]
    assert base.bundle.model.voice_named(base.voice_fields(base.chain, answer["audio"])["voice"]) == "john"


def test_the_tutorial_runs_and_shows_the_shapes_that_it_says(base, tmp_path, monkeypatch, capsys):
    tutorial = (BUNDLED / "docs/tutorial.md").read_text()
    monkeypatch.setattr(espnet_cot, "load", lambda _: base)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", tutorial)), {})
    printed = capsys.readouterr().out
    assert "(23, 32)" in printed and "[23, 32]" in tutorial and "[1, 49153]" in printed and "[1, 49153]" in tutorial


def test_what_it_cannot_do_is_refused_with_the_cause(base):
    with pytest.raises(UserError, match="no such voice; the voices are kristin, john, ljspeech"):
        base.speak("Hello.", "jon")
    with pytest.raises(UserError, match="no English word"):
        base.speak("🎉 你好")
    with pytest.raises(UserError, match="Llama-like"):
        espnet_cot.load("base", settings=["model.base.chat=openai-community/gpt2"])
