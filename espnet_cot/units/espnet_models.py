"""ESPnet's codecs and XEUS, through the espnet package."""

import importlib
from argparse import Namespace
from typing import Any

import torch
from torch import Tensor

from espnet_cot.console.errors import UserError
from espnet_cot.files.espnet import locate_checkpoint, read_config, read_state_dict
from espnet_cot.units.codec import Codec
from espnet_cot.units.settings import UnitSettings
from espnet_cot.units.tokenizer import Codebooks

TASKS = {"codec": ("espnet2.tasks.gan_codec", "GANCodecTask"), "ssl": ("espnet2.tasks.ssl", "SSLTask")}


def load_espnet(task: str, name: str, needed: tuple[str, ...]) -> Any:
    """ESPnet's own loader leaves weights random where a checkpoint lacks them. Those under `needed` must be there."""
    try:
        builder = getattr(importlib.import_module(TASKS[task][0]), TASKS[task][1])
    except ImportError as error:
        raise UserError(f"{name} needs espnet-cot's extra [espnet], on Python 3.12 or newer ({error})") from None
    except OSError as error:
        raise UserError(f"{name}: espnet needs a torchaudio built for the same CUDA as torch ({error})") from None
    config, weights = locate_checkpoint(name)
    defaults = vars(builder.get_parser().parse_args([]))  # for keys that came after the model
    model = builder.build_model(Namespace(**defaults | read_config(config) | {"init": None}))
    missing = model.load_state_dict(stored := read_state_dict(weights), strict=False).missing_keys
    if not any(key.endswith(".alpha") for key in stored):  # from when Snake's alpha was not a weight, but always 1
        missing = [key for key in missing if not key.endswith(".alpha")]
    if missing := [key for key in missing if key.startswith(needed)]:
        raise UserError(f"{weights}: does not fit {config}, for it lacks {missing[0]}")
    return model.eval().requires_grad_(False)


class EspnetCodec(Codec):
    SHORTEST = 11

    def __init__(self, settings: UnitSettings, device: str) -> None:
        model = load_espnet("codec", settings.model, ("codec.generator.",))
        shape = model.meta_info()
        super().__init__(settings, device, shape["fs"], shape["frame_shift"], shape["num_streams"])
        try:
            layers = model.codec.generator.quantizer.vq.layers[: settings.streams]
        except AttributeError:
            raise UserError(f"{settings.model}: only codecs with one residual quantizer are supported") from None
        codes = torch.arange(shape["code_size_per_stream"][0])[None]
        self.codebooks = Codebooks.of_one_quantizer([layer.decode(codes)[0].T for layer in layers])
        self._model = model.to(device)

    def _codes(self, wave: Tensor) -> Tensor:
        return self._model.encode(wave)[:, 0].T

    def _wave(self, codes: Tensor) -> Tensor:
        return self._model.decode(codes.transpose(0, 1))
