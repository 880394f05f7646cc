"""One job's files, in a private folder. They hold patient data, so each goes as soon as it is read."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from T1MotionCorrectionLib.steps import Steps

_CHUNK = 2**20


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str = ""
    details: str = ""
    seconds: float = 0.0
    """How long the worker took over it."""
    is_cancelled: bool = False


class _Pickler(pickle.Pickler):
    """Names nothing inside numpy, whose version may differ between the two ends after an install."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return type(value.item()), (value.item(),)
        if isinstance(value, np.ndarray):
            content: Any = np.require(value.ravel(), None, "W")
            return _array, (pickle.PickleBuffer(content), value.dtype.str, value.shape)
        return NotImplemented


def _array(content: Any, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(content, dtype).reshape(shape)


@dataclass(frozen=True)
class Mailbox:
    folder: Path
    number: int

    def put(self, kind: str, content: object) -> Steps[None]:
        """Each array gets a file of its own, so that either end can pause. All but the arrays is copied at once."""
        arrays: list[pickle.PickleBuffer] = []
        _Pickler(rest := io.BytesIO(), 5, buffer_callback=arrays.append).dump(content)
        return self._writing(kind, [array.raw() for array in arrays], rest.getvalue())

    def has(self, kind: str) -> bool:
        return self._path(kind).exists()

    def take(self, kind: str) -> Steps[Any]:
        arrays: list[np.ndarray] = []
        while (path := self._path(f"{kind}.{len(arrays)}")).exists():
            arrays.append(array := np.empty(path.stat().st_size, np.uint8))
            with path.open("rb") as file:
                for start in range(0, array.size, _CHUNK):
                    file.readinto(array[start : start + _CHUNK].data)
                    yield
            path.unlink()
        rest = self._path(kind).read_bytes()
        self._path(kind).unlink()
        return pickle.loads(rest, buffers=arrays)

    def note_progress(self, done: int, total: int) -> None:
        # Appended, because Windows cannot replace a file that is being read.
        with self._path("progress").open("a") as file:
            file.write(f"{done / total}\n")

    def progress(self) -> float:
        lines = self._path("progress").read_text().split("\n")[:-1] if self.has("progress") else []
        return float(lines[-1]) if lines else 0.0

    def _writing(self, kind: str, arrays: list[memoryview], rest: bytes) -> Steps[None]:
        for i, array in enumerate(arrays):
            with self._path(f"{kind}.{i}").open("wb") as file:
                for start in range(0, len(array), _CHUNK):
                    file.write(array[start : start + _CHUNK])
                    yield
        self._path("partial").write_bytes(rest)
        self._path("partial").replace(self._path(kind))

    def _path(self, kind: str) -> Path:
        return self.folder / f"{self.number}.{kind}"
