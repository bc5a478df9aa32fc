"""Serves the page, with its limits."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from espnet_cot.api.dialogue import DialogueModel
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import write_wav
from espnet_cot.demo.visit import DEFAULT_VOICE, OWN_VOICE

log = logging.getLogger(__name__)

MOST_UPLOAD = "25mb"
MOST_WAITING = 16  # turns
MOST_VISITORS = 100  # beyond it, the least recent loses their conversation
STOCK_QUESTIONS = ("Please show me the green jacket.", "I need a train to Paris on Monday.")


def serve(model: DialogueModel, voices: Sequence[Path], examples: Sequence[Path], host: str, port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="espnet-cot-demo-") as private:
        # Gradio reads these as it is imported. Its own folder for uploads is open to every user of the machine.
        os.environ.update(GRADIO_TEMP_DIR=private, GRADIO_ANALYTICS_ENABLED="False")
        try:
            from espnet_cot.demo.page import Page
        except ModuleNotFoundError as error:
            raise UserError(f"the demo needs {error.name}: install espnet-cot with its extra, [demo]") from None
        named = _named(model, voices)
        clips = list(_example_clips(model, examples, next(iter(named.values()), None), Path(private)))
        blocks = Page(model, named, clips).blocks.queue(max_size=MOST_WAITING, api_open=False)
        _, address, _ = blocks.launch(
            server_name=host,
            server_port=port,
            share=False,
            max_file_size=MOST_UPLOAD,
            state_session_capacity=MOST_VISITORS,
            enable_monitoring=False,
            run_history=False,
            ssr_mode=False,
            footer_links=[],
            quiet=True,
            prevent_thread_lock=True,
        )
        log.info("Open %s, and stop with Ctrl-C", address)
        blocks.block_thread()


def _named(model: DialogueModel, voices: Sequence[Path]) -> dict[str, Path | None]:
    named: dict[str, Path | None] = {} if model.bundle.voice is None else {DEFAULT_VOICE: None}
    named |= {name: Path(name) for name in model.voices}
    for voice in voices:
        if voice.stem in (*named, OWN_VOICE):
            raise UserError(f"{voice}: another voice is called {voice.stem}; rename the file")
        model.voice_fields(model.chain, voice)  # a bad file is told now, and not to a visitor
        named[voice.stem] = voice
    return named


def _example_clips(model: DialogueModel, given: Sequence[Path], voice: Path | None, folder: Path) -> Iterator[Path]:
    """Those given or, so that no corpus's audio is shown unasked, stock questions in the model's own speech."""
    for number, path in enumerate(given):
        clip = model.listen(path, allow_silence=False)
        write_wav(copy := folder / str(number) / f"{path.stem}.wav", clip.samples, model.tokenizer.sample_rate)
        yield copy
    for question in () if given else STOCK_QUESTIONS:
        with contextlib.suppress(UserError):  # it may lack a voice, a link from text to speech, or these letters
            model.speak(question, voice).save(path := folder / f"{question.rstrip('.?')}.wav")
            yield path
