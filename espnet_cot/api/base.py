"""`base`, assembled from its parts with no folder and no training."""

from collections.abc import Iterable

from espnet_cot.config.loading import Layer, build, override_layer
from espnet_cot.console.errors import UserError
from espnet_cot.models.inference_settings import InferenceSettings
from espnet_cot.models.speechlm.base import describe_base
from espnet_cot.models.speechlm.base_conf import base_layers
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.settings import ModelSettings


class _Settings(InferenceSettings):
    model: ModelSettings = ModelSettings()


def load_base(overrides: Iterable[str], device: str) -> tuple[InferenceSettings, Bundle]:
    """Beside the usual settings, `overrides` may change those of `model.base`."""
    layers = [Layer(each.origin, {key: each.values[key] for key in ("model", "decode")}) for each in base_layers()]
    settings = build(_Settings, [*layers, *map(override_layer, overrides)])
    if not settings.model.base or settings.model != ModelSettings(base=settings.model.base):
        raise UserError("of the settings in `model`, only those in model.base can be changed outside a recipe")
    inference = InferenceSettings(**{name: getattr(settings, name) for name in InferenceSettings.model_fields})
    return inference, Bundle.assemble(*describe_base(settings.model), device)
