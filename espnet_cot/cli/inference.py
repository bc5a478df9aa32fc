"""`respond`, `transcribe`, `speak` and `demo`."""

import functools
import itertools
import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import espnet_cot
from espnet_cot.console.errors import UserError

if TYPE_CHECKING:
    from espnet_cot.api.dialogue import DialogueModel
    from espnet_cot.api.joint import JointModel
    from espnet_cot.data.clips import Clip

log = logging.getLogger(__name__)


def add_commands(commands: Any) -> None:
    respond = _add(commands, "respond", _respond, "answer each recording with a spoken reply")
    transcribe = _add(commands, "transcribe", _transcribe, "write down each recording")
    speak = _add(commands, "speak", _speak, "speak a text")
    for parser in (respond, transcribe):
        parser.add_argument("inputs", nargs="+", metavar="IN.wav", help="audio of any usual format, one turn each")
    for parser in (respond, speak):
        parser.add_argument(
            "--voice", type=Path, metavar="PROMPT.wav", help="speech in the voice to reply in, or a voice's name"
        )
    respond.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the replies")
    respond.add_argument("--conversation", action="store_true", help="the inputs are one user's successive turns")
    speak.add_argument("--text", required=True)
    speak.add_argument("--out", type=Path, required=True, metavar="OUT.wav")
    speak.add_argument("--force", action="store_true", help="replace OUT.wav if it exists")
    demo = _add(commands, "demo", _demo, "talk to a model in the browser")
    demo.add_argument("--port", type=int, default=7860, help="7860 by default")
    demo.add_argument("--host", default="127.0.0.1", help="the address to listen on; loopback by default")
    demo.add_argument("--voices", type=Path, nargs="+", default=[], metavar="PROMPT.wav", help="voices to choose from")
    demo.add_argument("--examples", type=Path, nargs="+", default=[], metavar="IN.wav", help="questions to start with")


def _add(commands: Any, name: str, run: Callable[[Namespace], int], summary: str) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--model", required=True, help="base, a model folder or a Hugging Face name")
    parser.add_argument("--ngpu", type=int, choices=(0, 1), default=0, help="1 runs on a GPU")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as decode.samples=1")
    parser.set_defaults(run=run)
    return parser


def _load(options: Namespace) -> "DialogueModel | JointModel":
    return espnet_cot.load(options.model, ngpu=options.ngpu, settings=options.set)


def _respond(options: Namespace) -> int:
    if options.out.is_file():
        raise UserError(f"{options.out}: is a file, and --out names the folder for the replies")
    model = _load(options)
    model.require_dialogue()  # now, and not only once an input holds speech
    conversation = model.conversation(options.voice) if options.conversation else None
    paths = functools.cache(functools.partial(_unused_paths, options.out))

    def answer(clips: list["Clip"]) -> Iterator[dict[str, Any]]:
        responses = map(conversation.respond, clips) if conversation else model.respond_all(clips, options.voice)
        for clip, response in zip(clips, responses, strict=True):
            path = next(paths(f"{Path(clip.name).stem}.reply"))
            if response.audio:
                response.audio.save(path)
            first_audio = response.first_audio_seconds
            yield {
                **{"transcript": None, "reply": None} | response.texts,
                "audio": str(path) if response.audio else None,
                "truncated": response.truncated,
                "unfinished": response.unfinished,
                "uncut": response.uncut,
                "first_audio_seconds": first_audio and round(first_audio, 3),
                "total_seconds": round(response.total_seconds, 3),
                **({"history_cut": response.history_cut} if conversation else {}),
            }

    return _print_answers(model, options.inputs, answer, allow_silence=False)


def _transcribe(options: Namespace) -> int:
    from espnet_cot.models.speechlm.decoding.cleanup import was_cut

    model = _load(options)

    def answer(clips: list["Clip"]) -> list[dict[str, Any]]:
        return [
            {"transcript": text, **({"uncut": {"transcript": raw}} if was_cut(raw, text) else {})}
            for raw, text in model.raw_and_cleaned_transcripts(clips)
        ]

    return _print_answers(model, options.inputs, answer, allow_silence=True)


def _speak(options: Namespace) -> int:
    if options.out.suffix.lower() != ".wav" or options.out.is_dir():
        raise UserError(f"{options.out}: --out names a .wav file")
    if options.voice and options.out.resolve() == options.voice.resolve():
        raise UserError(f"{options.out}: is the voice prompt, and would be overwritten; choose another --out")
    if options.out.exists() and not options.force:
        raise UserError(f"{options.out}: exists; choose another --out, or replace it with --force")
    speech = _load(options).speak(options.text, options.voice)
    speech.save(options.out)
    log.info("Wrote %s%s", options.out, ", cut short at decode.max_speech_seconds" if speech.truncated else "")
    if speech.unfinished:
        log.warning("Warning: %s stops before its text does; try a shorter text, or another decode.seed", options.out)
    return 0


def _demo(options: Namespace) -> int:
    from espnet_cot.demo.server import serve

    if not 0 < options.port < 2**16:
        raise UserError(f"--port {options.port}: a port is from 1 to 65535")
    model = _load(options)
    model.require_dialogue()
    serve(cast("DialogueModel", model), options.voices, options.examples, options.host, options.port)
    return 0


def _print_answers(
    model: "DialogueModel | JointModel",
    inputs: list[str],
    answer: Callable[[list["Clip"]], Iterable[dict[str, Any]]],
    *,
    allow_silence: bool,
) -> int:
    """One JSON object per input, in order. A bad input gets an `error`, and does not stop the others."""
    status, size = 0, model.settings.decode.batch_size
    for batch in (inputs[start : start + size] for start in range(0, len(inputs), size)):
        clips, errors = [], {}
        for position, name in enumerate(batch):
            try:
                clips.append(model.listen(name, allow_silence=allow_silence))
            except UserError as error:
                log.error("espnet-cot: %s", error)
                errors[position], status = {"error": str(error)}, 1
        answers = iter(answer(clips))
        for position, name in enumerate(batch):
            print(json.dumps({"input": name, **(errors.get(position) or next(answers))}), flush=True)
    return status


def _unused_paths(folder: Path, stem: str) -> Iterator[Path]:
    """Inputs from two folders may share a name, and an earlier reply may be worth keeping."""
    names = (f"{stem}{number if number > 1 else ''}.wav" for number in itertools.count(1))
    return (folder / name for name in names if not (folder / name).exists())
