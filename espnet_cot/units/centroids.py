"""Centroids on disk: ours, or those inside a scikit-learn pickle, which are taken without running any of it."""

import math
import pickle
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
import numpy.typing as npt
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from espnet_cot.console.errors import UserError

Centroids = npt.NDArray[np.float32]  # [clusters, dim]
FORMAT = "1"


def write_centroids(path: Path, centroids: Centroids) -> None:
    save_file({"centroids": np.ascontiguousarray(centroids, np.float32)}, path, {"format": FORMAT})


def read_centroids(path: Path) -> Centroids:
    try:
        with safe_open(path, "numpy") as stored:
            if (stored.metadata() or {}).get("format") != FORMAT:
                raise UserError(f"{path}: not centroids in format {FORMAT}, which this release reads")
            return stored.get_tensor("centroids")
    except (OSError, SafetensorError) as error:
        raise UserError(f"{path}: the centroids are missing or damaged ({error})") from None


def take_centroids(path: Path) -> Centroids:
    """From our own file, or from a k-means that joblib.dump wrote without compression."""
    if path.suffix == ".safetensors":
        return read_centroids(path)
    try:
        with path.open("rb") as file:
            centroids = _Reader(file).load().state["cluster_centers_"].state
        if centroids.ndim != 2 or not np.isfinite(centroids).all():
            raise ValueError("no matrix of finite numbers")
    except (pickle.UnpicklingError, AttributeError, EOFError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path}: not a scikit-learn k-means as joblib.dump writes it ({error!r})") from None
    return centroids.astype(np.float32)


class _Inert:
    """Stands for every class and function that a pickle names, and only notes what it is given."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    """joblib follows each array's description with its raw bytes, which are read as soon as that is built."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(SimpleNamespace(read=file.read, readline=file.readline))  # with no `peek`, it reads no further
        self._file = file

    def find_class(self, module: str, name: str) -> type:
        def read_array(wrapper: _Inert, description: dict[str, Any]) -> None:
            wrapper.state = self._array(**description)

        return type("Array", (_Inert,), {"__setstate__": read_array}) if name == "NumpyArrayWrapper" else _Inert

    def _array(self, shape: Any, order: Any, dtype: _Inert, numpy_array_alignment_bytes: Any = None, **_: Any) -> Any:
        if (code := dtype.arguments[0]) not in ("f2", "f4", "f8", "i4", "i8", "u4", "u8", "b1"):
            raise ValueError("it holds an array that is not of numbers")
        if numpy_array_alignment_bytes is not None:
            self._file.read(self._file.read(1)[0])
        kind = np.dtype(">" + code if dtype.state[1] == ">" else "<" + code)
        if not 0 <= (size := math.prod(shape) * kind.itemsize) < 2**32:
            raise ValueError("it holds an array of over 4 GiB")
        return np.frombuffer(self._file.read(size), kind).reshape(shape, order=order)
