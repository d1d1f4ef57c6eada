"""Reading torch's legacy checkpoint format without torch, and without running what is in it.

The file is five pickles (magic number, protocol, system, state dict, storage keys) followed by each
storage as an 8-byte element count and its raw elements: see `torch.serialization._legacy_load`.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from stereoface.errors import ModelError

Weights = dict[str, np.ndarray]

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_STORAGE_TYPES = {"FloatStorage": "<f4", "LongStorage": "<i8"}


class _Tensor(NamedTuple):
    storage_key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self, storage: np.ndarray) -> np.ndarray:
        strides = [stride * storage.itemsize for stride in self.strides]
        # Unlike as_strided, this constructor checks that the view stays inside the buffer.
        return np.ndarray(self.shape, storage.dtype, storage.data, self.offset * storage.itemsize, strides)


class _TensorUnpickler(pickle.Unpickler):
    """Admits tensors and the dict that holds them, and nothing else."""

    def __init__(self, file: IO[bytes], dtypes: dict[str, str]) -> None:
        super().__init__(file)
        self._dtypes = dtypes

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _Tensor(*arguments[:4])
        if module == "torch" and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not a tensor")

    def persistent_load(self, pid: Any) -> str:
        _, dtype, key, *_ = pid
        self._dtypes[key] = dtype
        return key


def read_checkpoint(path: Path) -> Weights:
    """The state dict in `path`, as read-only arrays."""
    with path.open("rb") as file:
        try:
            return _read_weights(file)
        except Exception as error:  # pickle documents that damaged data may raise anything
            raise ModelError(
                f"{path} is cut short or is not a checkpoint ({error}). "
                "Delete it, then run `stereoface models` or copy it in again."
            ) from error


def _read_weights(file: IO[bytes]) -> Weights:
    dtypes: dict[str, str] = {}
    if _TensorUnpickler(file, dtypes).load() != MAGIC_NUMBER:
        raise ValueError("it does not start as one")
    _, _, tensors, keys = (_TensorUnpickler(file, dtypes).load() for _ in range(4))
    storages = {}
    for key in keys:
        dtype = np.dtype(dtypes[key])
        size_bytes = int.from_bytes(file.read(8), "little") * dtype.itemsize
        content = file.read(size_bytes)
        if not content or len(content) < size_bytes:
            raise EOFError("it ends in the middle of its weights")
        storages[key] = np.frombuffer(content, dtype)
    return {name: tensor.array(storages[tensor.storage_key]) for name, tensor in tensors.items()}
