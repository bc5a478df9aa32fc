"""`respond`, `transcribe` and `speak`."""

import functools
import itertools
import json
import logging
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from espnet_cot.cli import serving
from espnet_cot.cli.model_flags import add_given, add_model_command, load_model
from espnet_cot.console.errors import UserError

if TYPE_CHECKING:
    from espnet_cot.api.dialogue import DialogueModel
    from espnet_cot.api.joint import JointModel
    from espnet_cot.data.clips import Clip

log = logging.getLogger(__name__)


def add_commands(commands: Any) -> None:
    respond = add_model_command(commands, "respond", _respond, "answer each recording with a spoken reply")
    transcribe = add_model_command(commands, "transcribe", _transcribe, "write down each recording")
    speak = add_model_command(commands, "speak", _speak, "speak a text")
    for parser in (respond, transcribe):
        parser.add_argument("inputs", nargs="+", metavar="IN.wav", help="audio of any usual format, one turn each")
    for parser in (respond, speak):
        parser.add_argument(
            "--voice", type=Path, metavar="PROMPT.wav", help="speech in the voice to reply in, or a voice's name"
        )
    respond.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the replies")
    respond.add_argument("--conversation", action="store_true", help="the inputs are one user's successive turns")
    add_given(respond)
    speak.add_argument("--text", required=True)
    speak.add_argument("--out", type=Path, required=True, metavar="OUT.wav")
    speak.add_argument("--force", action="store_true", help="replace OUT.wav if it exists")
    serving.add_commands(commands)


def _respond(options: Namespace) -> int:
    from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT

    if options.out.is_file():
        raise UserError(f"{options.out}: is a file, and --out names the folder for the replies")
    model = load_model(options)
    voice, given = options.voice, dict(options.given)
    model.require_dialogue(given)  # now, and not only once an input holds speech
    conversation = model.conversation(voice, given=given) if options.conversation else None
    paths = functools.cache(functools.partial(_unused_paths, options.out))

    def answer(clips: list["Clip"]) -> Iterator[dict[str, Any]]:
        responses = map(conversation.respond, clips) if conversation else model.respond_all(clips, voice, given)
        for clip, response in zip(clips, responses, strict=True):
            path = next(paths(f"{Path(clip.name).stem}.reply"))
            if response.audio:
                response.audio.save(path)
            first_audio = response.first_audio_seconds
            yield {
                **{TRANSCRIPT: None, REPLY: None} | response.texts,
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
    from espnet_cot.models.speechlm.sequences.fields import TRANSCRIPT

    model = load_model(options)

    def answer(clips: list["Clip"]) -> list[dict[str, Any]]:
        return [
            {TRANSCRIPT: text, **({"uncut": {TRANSCRIPT: raw}} if was_cut(raw, text) else {})}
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
    speech = load_model(options).speak(options.text, options.voice)
    speech.save(options.out)
    log.info("Wrote %s%s", options.out, ", cut short at decode.max_speech_seconds" if speech.truncated else "")
    if speech.unfinished:
        log.warning("Warning: %s stops before its text does; try a shorter text, or another decode.seed", options.out)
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
