# ruff: noqa: RUF001
"""A Piper voice that says the talker's own symbols, and tells how long it gave each. espeak plays no part."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from espnet_cot.data.audio import Samples
from espnet_cot.files.pretrained import one_thread_session
from espnet_cot.files.records import read_json
from espnet_cot.models.external.piper import locate_voice
from espnet_cot.text.phonemes import GAP, PAUSES, SENTENCE_ENDS, VOWELS, unstressed

LEAD_IN = 0.06  # seconds; Piper starts at once, and a codec blurs its first frame
SENTENCE_PAUSE = 0.16
SPELLINGS = {",": ", ", "æ": "a", "oʊ": "əʊ", "ɑ": "ɒ", "ɔ": "ɔː", "u": "uː", "i": "iː", "d͡ʒ": "dʒ", "t͡ʃ": "tʃ"}
# A vowel, and the r after it that British English drops.
R_COLOURED = {"ɑ": "ɑː", "ɔ": "ɔː", "ɪ": "iə", "i": "iə", "ɛ": "eə", "ʊ": "ʊə"}


@dataclass(frozen=True)
class Lesson:
    samples: Samples
    seconds: npt.NDArray[np.float32]  # of each symbol


class Teacher:
    def __init__(self, name: str, noise: float, timing_noise: float) -> None:
        import onnx

        network, settings = locate_voice(name)
        model, config = onnx.load(network), read_json(settings)
        [frames] = (node.output[0] for node in model.graph.node if node.op_type == "Ceil")
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(frames))
        self._session, self._noises = one_thread_session(model.SerializeToString()), (noise, timing_noise)
        self._ids: dict[str, list[int]] = config["phoneme_id_map"]
        self.sample_rate: int = config["audio"]["sample_rate"]

    def say(self, symbols: list[str], pace: float) -> Lesson:
        """A sentence at a time, as Piper does. `pace` scales every length."""
        pieces, seconds, first = [np.zeros(round(LEAD_IN * self.sample_rate), np.float32)], np.zeros(len(symbols)), 1
        seconds[0] = LEAD_IN
        for last in (place for place, symbol in enumerate(symbols) if symbol in SENTENCE_ENDS):
            owned = [(first - 1, "^"), *((n, sign) for n in range(first, last + 1) for sign in _signs(symbols, n))]
            owned = [(owner, each) for owner, sign in owned for each in (sign, "_")] + [(last, "$")]
            ids = np.array([[self._ids[sign][0] for _, sign in owned]])
            scales = np.array([self._noises[0], pace, self._noises[1]], np.float32)
            audio, frames = self._session.run(
                None, {"input": ids, "input_lengths": np.array([ids.shape[1]]), "scales": scales}
            )
            np.add.at(seconds, [n for n, _ in owned], frames.flatten() / frames.sum() * audio.size / self.sample_rate)
            pieces += [audio.flatten(), np.zeros(round(SENTENCE_PAUSE * self.sample_rate), np.float32)]
            seconds[last] += SENTENCE_PAUSE
            first = last + 1
        return Lesson(np.concatenate(pieces), seconds.astype(np.float32))


def _signs(symbols: list[str], place: int) -> str:
    """A symbol as espeak's British English would write it there. The voices are American, but were trained on that."""
    before, symbol, after, then = map(unstressed, [*symbols[place - 1 : place + 3], ".", "."][:4])
    mark = symbols[place].removesuffix(symbol)
    linked = after in VOWELS or (after == GAP and then in VOWELS)
    if symbol == "ɹ" and before in R_COLOURED and after not in VOWELS:
        return R_COLOURED[before][1] + "ɹ" * linked
    if symbol in R_COLOURED and after == "ɹ" and then not in VOWELS:
        return mark + R_COLOURED[symbol][0]
    if symbol == "ɚ":
        return mark + ("ɜː" if mark else "ə") + "ɹ" * (linked or (not mark and after not in PAUSES))
    if symbol == "ə" and before in PAUSES:
        return "ɐ"
    if symbol == "i" and not mark and symbols[place - 2] not in PAUSES:
        return "ɪ" if after in (*VOWELS, "z", "d") else "i"
    if symbol == "ɔ" and after in ("ŋ", "ɡ", "f", "s", "n"):
        return mark + "ɒ"
    return mark + SPELLINGS.get(symbol, symbol)
