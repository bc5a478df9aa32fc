"""The base of every group of settings."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Precision = Literal["float32", "bfloat16", "auto"]  # `auto` is bfloat16 where the device computes in it natively


class Section(BaseModel):
    """Unknown keys and values of the wrong type are errors."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)


def stored_if_any(nothing: dict[str, Any] | list[Any] | None) -> Any:
    """A part of a stored format that most models lack, and that is then left out."""
    return Field(default=nothing, exclude_if=lambda value: not value)
