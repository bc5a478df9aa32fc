"""Piper's VITS voices."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import Samples
from espnet_cot.files.pretrained import locate_file, one_thread_session
from espnet_cot.files.records import read_json

STOCK_VOICES = {
    "ljspeech": "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "rhasspy/piper-voices/en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "rhasspy/piper-voices/en/en_GB/cori/high/en_GB-cori-high.onnx",
}

_espeak = threading.Lock()  # it is not safe in threads


def locate_voice(name: str) -> tuple[Path, Path]:
    """The network and the settings of a voice: a stock one, a local .onnx file, or `owner/repository/file.onnx`."""
    name = STOCK_VOICES.get(name, name)
    if not name.endswith(".onnx"):
        raise UserError(f"{name}: not a Piper voice; give its .onnx file, or owner/repository/file.onnx")
    return locate_file(name), locate_file(f"{name}.json")


def piper_voice(settings: Path, session: Any) -> Any:
    try:
        from piper import PiperConfig, PiperVoice
    except ImportError:
        raise UserError("Piper is needed: install espnet-cot with its extra, [mini]") from None
    return PiperVoice(config=PiperConfig.from_dict(read_json(settings)), session=session)


class SeededVoice:
    """Speaks (text, seed) pairs. Left to itself, Piper draws noise that depends on all that it has said before."""

    NOISE = 1 << 18

    def __init__(self, name: str, noise: float, length: float) -> None:
        network, settings = locate_voice(name)
        self._voice = piper_voice(settings, None)
        config = self._voice.config
        config.noise_scale *= noise
        config.noise_w_scale *= noise
        config.length_scale *= length
        import onnx

        model = onnx.load(network)
        self.parameters = sum(int(np.prod(weight.dims)) for weight in model.graph.initializer)
        self._session = one_thread_session(_with_noise_as_input(model, self.NOISE).SerializeToString())
        self.sample_rate: int = self._voice.config.sample_rate

    def decode(self, samples: Sequence[tuple[str, int]]) -> list[Samples]:
        from espnet_cot.accel.devices import map_clips

        return map_clips(lambda sample: self.say(*sample), samples, "cpu")

    def say(self, text: str, seed: int, length: float = 1.0) -> Samples:
        """`length` scales the voice's own."""
        with _espeak:
            sentences = [self._voice.phonemes_to_ids(each) for each in self._voice.phonemize(text)]
        rng = np.random.default_rng(seed)

        def run(outputs: None, inputs: dict[str, Any]) -> Any:
            return self._session.run(outputs, inputs | {"noise": rng.standard_normal(self.NOISE, np.float32)})

        config = replace(self._voice.config, length_scale=self._voice.config.length_scale * length)
        voice = type(self._voice)(config=config, session=SimpleNamespace(run=run))
        return np.concatenate([np.zeros(0, np.float32), *map(voice.phoneme_ids_to_audio, sentences)])


def _with_noise_as_input(model: Any, size: int) -> Any:
    """Each RandomNormalLike(x) becomes as much of the input `noise` as fills x, going round if it must."""
    from onnx import TensorProto, helper

    graph, nodes = model.graph, []
    graph.input.append(helper.make_tensor_value_info("noise", TensorProto.FLOAT, [size]))
    constants = {"noise.first": 0, "noise.step": 1, "noise.size": size}
    graph.initializer.extend(helper.make_tensor(name, TensorProto.INT64, [], [n]) for name, n in constants.items())
    for node in graph.node:
        if node.op_type != "RandomNormalLike":
            nodes.append(node)
            continue
        [like], [out] = node.input, node.output
        nodes += [
            helper.make_node("Size", [like], [f"{out}.count"]),
            helper.make_node("Range", ["noise.first", f"{out}.count", "noise.step"], [f"{out}.places"]),
            helper.make_node("Mod", [f"{out}.places", "noise.size"], [f"{out}.wrapped"]),
            helper.make_node("Gather", ["noise", f"{out}.wrapped"], [f"{out}.flat"]),
            helper.make_node("Shape", [like], [f"{out}.shape"]),
            helper.make_node("Reshape", [f"{out}.flat", f"{out}.shape"], [out]),
        ]
    model.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
    return model
