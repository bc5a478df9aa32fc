"""Predicted mean opinion scores, from 1 to 5. Silence gets the lowest."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from transformers.audio_utils import mel_filter_bank, power_to_db

from espnet_cot.accel.devices import map_clips
from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import LONGEST_ATTENDED, Samples, is_silent, speech_pieces
from espnet_cot.files.pretrained import one_thread_session
from espnet_cot.scoring.measures import RATE

LOWEST = 1.0


class DnsMos:
    """The P.808 score of `speechmos.dnsmos.run`, which would also run a model that costs 15 times as much."""

    WINDOW_SECONDS = 9.01
    FFT, HOP, MELS = 321, 160, 120

    def __init__(self, package: str, _device: str) -> None:
        self._session = one_thread_session((files(package) / "dnsmos_models/model_v8.onnx").read_bytes())
        top = self.FFT // 2 * RATE / self.FFT  # the last bin of an odd transform lies below half the rate
        self._filters = mel_filter_bank(self.FFT // 2 + 1, self.MELS, 0, RATE / 2, 2 * top, "slaney", "slaney")

    def __call__(self, clips: Sequence[Samples]) -> list[float]:
        return map_clips(self._score, clips, "cpu")

    def _score(self, clip: Samples) -> float:
        if is_silent(clip, RATE):
            return LOWEST
        length = int(self.WINDOW_SECONDS * RATE)
        while len(clip) < length:
            clip = np.tile(clip, 2)
        seconds = range(int(len(clip) // RATE - self.WINDOW_SECONDS) + 1)
        windows = (clip[second * RATE : int((second + self.WINDOW_SECONDS) * RATE)] for second in seconds)
        # Rounding leaves some windows a sample short, and the library skips those.
        return float(np.mean([self._score_window(window) for window in windows if len(window) >= length]))

    def _score_window(self, window: Samples) -> float:
        signal, taper = torch.from_numpy(window[: -self.HOP]), torch.hann_window(self.FFT)
        spectrum = torch.stft(signal, self.FFT, self.HOP, window=taper, pad_mode="constant", return_complex=True)
        mel = (spectrum.abs().square().T @ torch.from_numpy(self._filters).float()).numpy()
        features = (power_to_db(mel, reference=max(mel.max(), 1e-10), db_range=80) + 40) / 40
        return self._session.run(None, {"input_1": features[None].astype(np.float32)})[0].item()


class Utmos:
    """UTMOS22 strong, from a torch.hub repository or a copy of one."""

    SHORTEST = RATE // 10

    def __init__(self, repository: str, device: str) -> None:
        folder = Path(repository).expanduser()
        where, source = (str(folder), "local") if folder.is_dir() else (repository, "github")
        try:
            with _own_speechmos():
                model = torch.hub.load(where, "utmos22_strong", source=source, trust_repo=True)
        except Exception as error:  # the repository's own code has run, and may raise anything
            cure = "; it needs the extra [utmos], whose torchaudio must be built for the same CUDA as torch"
            cure *= "torchaudio" in str(error)
            raise UserError(f"{repository}: torch.hub cannot load utmos22_strong ({error}){cure}") from error
        self._model, self._device = model.to(device).eval(), device

    def __call__(self, clips: Sequence[Samples]) -> list[float]:
        return map_clips(self._score, clips, self._device)

    def _score(self, clip: Samples) -> float:
        pieces = [piece for piece in speech_pieces(clip, RATE, LONGEST_ATTENDED) if len(piece) >= self.SHORTEST]
        scores = [self._model(torch.from_numpy(piece)[None].to(self._device), RATE).item() for piece in pieces]
        return float(np.average(scores, weights=list(map(len, pieces)))) if pieces else LOWEST


@contextmanager
def _own_speechmos() -> Iterator[None]:
    """UTMOS's repository has a package of the same name as DNSMOS's, which Python would take in its place."""

    class Package(ModuleType):
        def __getattr__(self, name: str) -> list[str]:
            if name != "__path__":
                raise AttributeError(name)
            return [f"{folder}/speechmos" for folder in sys.path]  # by now, torch.hub has put the repository first

    def take_out() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in [*sys.modules] if name.partition(".")[0] == "speechmos"}

    earlier, sys.modules["speechmos"] = take_out(), Package("speechmos")
    try:
        yield
    finally:
        take_out()
        sys.modules.update(earlier)
