"""The demo's page. Whatever a visitor or the model wrote goes into a text box, never into markup."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from espnet_cot.api.dialogue import DialogueModel
from espnet_cot.api.speech import Response
from espnet_cot.console.errors import UserError, one_line
from espnet_cot.demo.visit import OWN_VOICE, Shown, Visit, pcm

IDLE_SECONDS = 3600  # then a visitor's conversation and files are dropped
PLAYER = Path(__file__).with_name("player.js").read_text()

Values = dict[Any, Any]  # by component


class Page:
    def __init__(self, model: DialogueModel, voices: Mapping[str, Path | None], examples: Sequence[Path]) -> None:
        self._model, self._voices = model, voices
        cleaning = (IDLE_SECONDS // 6, IDLE_SECONDS)
        with gr.Blocks(title="espnet-cot", analytics_enabled=False, delete_cache=cleaning) as self.blocks:
            gr.Markdown("# Talk to the model")
            self._visit, self._stream = gr.State(time_to_live=IDLE_SECONDS), gr.JSON(visible="hidden")
            with gr.Row():
                with gr.Column():
                    self._lay_out_question(examples)
                with gr.Column():
                    self._lay_out_answer()
            self._connect()

    def _lay_out_question(self, examples: Sequence[Path]) -> None:
        label = f"Your turn, up to {self._model.settings.max_input_seconds:g} s"
        self._question = gr.Audio(
            sources=["upload", "microphone"], type="filepath", label=label, buttons=[], elem_id="question"
        )
        if examples:
            labels = [path.stem for path in examples]
            gr.Examples([str(path) for path in examples], self._question, example_labels=labels, cache_examples=False)
            self._question.keep_in_cache.update(self._question.temp_files)  # or they go with the idle files
        with gr.Row():
            self._send, self._restart = gr.Button("Send", variant="primary"), gr.Button("New conversation")
        choices = [*self._voices, OWN_VOICE] if "voice" in self._model.chain.inputs else []
        self._voice = gr.Radio(choices, value=next(iter(choices), None), label="Voice", visible=bool(choices))
        decode = self._model.settings.decode
        with gr.Accordion("Sampling", open=False):
            self._settings: dict[str, Any] = {}
            for name, own in {"reply": decode.reply, "speech": decode.speech}.items():
                ranges = {"temperature": (0, 2, 0.05), "top_k": (0, 200, 1), "top_p": (0.05, 1, 0.05)}
                for key, (least, most, step) in ranges.items():
                    value, label = getattr(own, key), f"{name} {key}"
                    slider = gr.Slider(min(least, value), max(most, value), value, step=step, label=label)
                    self._settings[f"decode.{name}.{key}"] = slider
            self._settings["decode.seed"] = gr.Number(decode.seed, label="seed", precision=0, minimum=0)

    def _lay_out_answer(self) -> None:
        self._texts, self._redo = {}, {}
        for name in ("transcript", "reply"):
            is_made = name in self._model.chain.targets
            self._texts[name] = gr.Textbox(label=name.title(), interactive=True, visible=is_made, max_length=10_000)
            self._redo[name] = gr.Button(f"Run again from this {name}", size="sm", visible=is_made)
        self._audio = gr.Audio(label="Spoken reply", interactive=False, buttons=["download"], elem_id="answer")
        self._status = gr.Textbox(label="Status", interactive=False)
        self._memory = gr.Textbox(label="What it remembers", interactive=False, visible=bool(self._model.chain.history))

    def _connect(self) -> None:
        texts = list(self._texts.values())
        inputs = {self._visit, self._question, self._voice, *self._settings.values(), *texts}
        outputs = [self._visit, self._stream, self._audio, self._status, self._memory, *texts]
        # One queue for all, so that the model serves one turn at a time.
        shared = {"outputs": outputs, "concurrency_id": "model", "show_progress": "hidden", "api_visibility": "private"}
        gr.on([self._send.click, self._question.stop_recording], self._turn(), inputs, **shared)
        self._redo["transcript"].click(self._turn("transcript"), inputs, **shared)
        self._redo["reply"].click(self._turn("transcript", "reply"), inputs, **shared)
        self._restart.click(lambda: [None] * len(outputs), **shared)
        self._stream.change(None, self._stream, js=PLAYER)

    def _turn(self, *kept: str) -> Callable[[Values], Iterator[Values]]:
        """A new turn or, with the texts to keep, the last one again."""

        def run(values: Values) -> Iterator[Values]:
            visit = values[self._visit] or Visit(self._model, self._voices)
            choices = values[self._voice], [f"{key}={values[box]}" for key, box in self._settings.items()]
            texts = {name: values[self._texts[name]] or "" for name in kept if name in self._model.chain.targets}
            try:
                turn = visit.again(texts, *choices) if kept else visit.ask(values[self._question], *choices)
                for shown in turn:
                    yield {self._visit: visit, self._memory: visit.memory, **self._showing(shown)}
            except UserError as error:
                yield {self._status: one_line(error)}

        return run

    def _showing(self, shown: Shown) -> Values:
        speech = shown.response and shown.response.audio
        return {
            **{box: shown.texts.get(name, "") for name, box in self._texts.items()},
            self._stream: {"id": shown.id, "rate": self._model.tokenizer.sample_rate, "chunks": list(shown.chunks)},
            self._audio: (speech.sample_rate, pcm(speech.samples)) if speech else None,
            self._status: _summary(shown.response) if shown.response else "",
        }


def _summary(response: Response) -> str:
    times = {**response.link_seconds, "first audio": response.first_audio_seconds}
    parts = [f"{name.replace('_', ' ')} {seconds * 1000:.0f} ms" for name, seconds in times.items() if seconds]
    parts += ["cut short at its length limit"] * response.truncated
    parts += ["the speech stops before its text does"] * response.unfinished
    parts += [f"{name} cut by clean-up" for name in response.uncut]
    parts += [f"{response.history_cut} pieces of history cut"] if response.history_cut else []
    return ", ".join(parts)
