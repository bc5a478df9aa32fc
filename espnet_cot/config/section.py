"""The base of every group of settings."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Precision = Literal["float32", "bfloat16", "auto"]  # `auto` is bfloat16 where the device computes in it natively


class Section(BaseModel):
    """Unknown keys and values of the wrong type are errors."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)


def optional(default: Any) -> Any:
    """A setting that is stored only when it is used, so that work stamped without it still counts as finished."""
    return Field(default=default, exclude_if=lambda value: value == default)
