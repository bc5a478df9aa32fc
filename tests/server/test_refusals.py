"""Bad requests, limits, keys, and other sites' pages."""

import http.client
import json
import shutil
import socket
import ssl
import subprocess
import tempfile

import numpy as np
import openai
import pytest
from openai.types import ErrorObject

from espnet_cot.cli.main import main
from espnet_cot.server import guard
from espnet_cot.server.limits import MOST_BYTES
from espnet_cot.server.loading import engine_for
from tests.invented import babble, noise
from tests.processes import until
from tests.serving import client_of, recorded, serving, typed, wav

CHAT = "/v1/chat/completions"
HELLO = {"messages": [typed("red")]}


def send(url, path, body=None, headers=None, **options):
    kind = http.client.HTTPSConnection if options else http.client.HTTPConnection
    connection = kind(url.partition("://")[2], timeout=60, **options)
    body = json.dumps(body) if isinstance(body, dict | list) else body
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    response = connection.getresponse()
    answer = json.loads(response.read())
    return response.status, answer if response.status == 200 else ErrorObject(**answer["error"]).message


BAD = {
    "not JSON": (b"{", 400, "invalid JSON"),
    "not text": (b"\xff\xfe", 400, "invalid JSON"),
    "deep": (b"[" * 100_000, 400, "invalid JSON"),
    "a list": ([], 400, "must be a JSON object"),
    "no messages": ({}, 400, "messages: field required"),
    "no turn": ({"messages": [typed("red"), typed("blue", "assistant")]}, 400, "must end with the user's turn"),
    "a tool": ({"messages": [typed("red", "tool")]}, 400, "messages[0].role: must be"),
    "a picture": ({"messages": [typed([{"type": "image_url"}])]}, 400, "must be 'text' or 'input_audio'"),
    "an empty part": ({"messages": [typed([{"type": "input_audio"}])]}, 400, "needs the field input_audio"),
    "not base64": ({"messages": [typed([{"type": "input_audio", "input_audio": {"data": "a"}}])]}, 400, "base64"),
    "not audio": ({"messages": [recorded(b"words")]}, 400, "messages[0].input_audio: cannot be read as audio"),
    "a low rate": ({"messages": [recorded(wav(np.zeros(99), 99))]}, 400, "input_audio: a rate of 99 Hz"),
    "no bytes": ({"messages": [recorded(b"")]}, 400, "is empty"),
    "a hum": ({"messages": [recorded(wav(noise("hum50", 1), 16_000))]}, 400, "holds no speech"),
    "another's id": ({"messages": [{"role": "assistant", "audio": {"id": "audio_6f"}}, typed("red")]}, 400, "not from"),
    "unknown letters": ({"messages": [typed("\u2603")], "stream": True}, 400, "never saw"),
    "temperature": (HELLO | {"temperature": 3}, 400, "temperature: must be less than or equal to 2"),
    "several": (HELLO | {"n": 2}, 400, "n: is not supported"),
    "a voice as a path": (HELLO | {"audio": {"voice": __file__}}, 400, "no such voice; the voices are default"),
    "a field": (HELLO | {"given": {"mood": "red"}}, 400, "has no mood"),
    "long audio": ({"messages": [recorded(wav(np.zeros(31 * 4000), 4000))]}, 413, "longer than 30 s"),
    "long text": ({"messages": [typed("a" * 40_000)]}, 413, "at most 32000"),
    "many pieces": ({"messages": [typed("red " * 1100)]}, 413, "over 1,024 text pieces"),
    "many messages": ({"messages": [typed("red")] * 1001}, 413, "at most 1000"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_chat_is_refused_in_openai_s_form_with_its_cause(url, case):
    body, status, cause = BAD[case]
    assert (refusal := send(url, CHAT, body))[0] == status and cause in refusal[1]


def test_the_other_paths_refuse_alike(url, client):
    assert send(url, "/v1/audio/speech", {"input": " "})[0] == 400
    assert send(url, "/v1/audio/speech", {"input": "red " * 1025})[0] == 413
    assert send(url, "/v1/audio/transcriptions", {})[0] == 400
    assert send(url, "/v1/audio/transcriptions", b"x", {"Content-Type": "multipart/form-data; boundary=b"})[0] == 400
    assert send(url, "/v1/embeddings", {})[0] == 404
    with pytest.raises(openai.BadRequestError, match=r"notes\.wav: cannot be read as audio"):
        client.audio.transcriptions.create(model="any", file=("notes.wav", b"words"))


def test_a_large_body_is_refused_before_it_is_sent_or_as_it_passes_the_limit(url, monkeypatch):
    assert send(url, CHAT, b"", {"Content-Length": str(MOST_BYTES + 1)})[0] == 413
    monkeypatch.setattr(guard, "MOST_BYTES", 100)
    assert send(url, CHAT, iter([b" " * 60] * 2))[0] == 413


def test_a_full_server_refuses_at_once_and_a_stalled_client_loses_its_place(url, monkeypatch):
    monkeypatch.setattr(guard, "MOST_REQUESTS", 1)
    unsent = {"Content-Length": "10"}
    (stalled := http.client.HTTPConnection(url.removeprefix("http://"))).request("POST", CHAT, b"", unsent)
    assert send(url, CHAT, b"", unsent)[0] == 429 and send(url, "/v1/models")[0] == 200
    stalled.close()
    until(lambda: send(url, CHAT, {})[0] == 400)
    monkeypatch.setattr(guard, "STALL_SECONDS", 0.1)
    assert send(url, CHAT, b"", unsent)[0] == 408 and send(url, CHAT, {})[0] == 400


def test_a_large_upload_never_reaches_the_disk(client, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    content = wav(np.pad(babble(0.5, 48_000), (0, 11 * 48_000)), 48_000)
    assert len(content) > 2**20 and client.audio.transcriptions.create(model="any", file=content).text


def test_with_no_key_another_site_s_page_is_refused(url):
    port = url.rpartition(":")[2]
    assert send(url, CHAT, HELLO, {"Origin": "https://site.example"})[0] == 403
    assert send(url, CHAT, HELLO, {"Origin": "null"})[0] == 403
    assert send(url, CHAT, HELLO, {"Host": f"site.example:{port}", "Origin": f"http://site.example:{port}"})[0] == 403
    assert send(url, CHAT, HELLO, {"Origin": url})[0] == 200
    assert {send(url, "/v1/models", None, {"Host": host})[0] for host in ("localhost:9", "[::1]", "[::1]:9")} == {200}


def test_a_key_is_needed_for_everything(small_model):
    with serving(engine_for(small_model, [], {}), key="sesame") as url:
        assert client_of(url, "sesame").models.list().data
        with pytest.raises(openai.AuthenticationError):
            client_of(url, "sesam").models.list()
        assert {send(url, "/", None, {"Authorization": each})[0] for each in ("", "Bearer é", "Basic é")} == {401}
        browser = {"Authorization": "Basic YW55OnNlc2FtZQ=="}
        assert send(url, CHAT, HELLO, browser | {"Host": "lab.example"})[0] == 200
        assert send(url, CHAT, HELLO, browser | {"Origin": "https://site.example"})[0] == 403


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_gives_https(small_model, tmp_path):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout -"
    (pem := tmp_path / "both.pem").write_bytes(subprocess.check_output(request.split()))
    with serving(engine_for(small_model, [], {}), certificate=pem) as url:
        assert send(url, "/v1/models", context=ssl.create_default_context(cafile=pem))[0] == 200


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_bad_address_is_told_before_the_model_is_loaded(command, capsys, monkeypatch):
    monkeypatch.delenv("ESPNET_COT_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flag, cause in {
            "--host=0.0.0.0": "needs a key",
            "--host=": "needs a key",
            f"--port={taken.getsockname()[1]}": "already in use",
            "--port=70000": "from 1 to 65535",
            f"--certificate={__file__}": "not a PEM file",
        }.items():
            assert main([command, "--model=missing", flag]) == 1 and cause in capsys.readouterr().err
