"""An encoder's token states in 8 bits, and the cache that keeps them by text."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lgda_core.text.vocabulary import PADDING
from lgda_core.vectors.kept_states import KEEPING

ZERO_POINT = 128  # States are unsigned bytes, for which x86 has the fastest products.
TOP_LAYERS = 3  # Those that a CPU tunes. The states below them are cached.
_VERSION = 1  # Raise it when the same chunk would get other states.
_SECONDS_TO_WAIT = 600  # For another process's write.

# Maps chunks of ids to their states, each an array of `state_type` with one entry a subword.
Reader = Callable[[Sequence[np.ndarray]], list[np.ndarray]]


def state_type(dim: int) -> np.dtype:
    return np.dtype([("values", np.uint8, dim), ("scale", np.float32, 1)])


def pack(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    states = np.empty(values.shape[:-1], state_type(values.shape[-1]))
    states["values"], states["scale"] = values, scales
    return states


def read_padded(reader: Reader, chunks: Tensor, dim: int) -> Tensor:
    """Map padded ids (chunks, subwords) to float states (chunks, subwords, dim)."""
    ids = chunks.cpu().numpy().astype(np.int64)
    padded = np.zeros(ids.shape, state_type(dim))
    rows = [row[row != PADDING] for row in ids if row[0] != PADDING]
    padded[ids != PADDING] = np.concatenate(reader(rows))
    values, scales = (torch.tensor(padded[name].copy()) for name in ("values", "scale"))
    return (values.to(chunks.device).float() - ZERO_POINT) * scales.to(chunks.device)


class KeptStates:
    """A Reader of frozen layers. It is cached wherever `keeping_states` has named a folder."""

    def __init__(self, reader: Reader, name: str, dim: int) -> None:
        """`name` must identify the layers' weights."""
        self.reader, self._name, self._dim = reader, f"{name}-{_VERSION}", dim
        self._caches: dict[Path, StateCache] = {}

    def __call__(self, chunks: Sequence[np.ndarray]) -> list[np.ndarray]:
        if not (folder := KEEPING.get().folder):
            return self.reader(chunks)
        if folder not in self._caches:
            own = folder / self._name
            own.mkdir(parents=True, exist_ok=True)
            own.touch()  # `lgda gc` goes by the time of the last use.
            self._caches[folder] = StateCache(self.reader, self._dim, own / "states.sqlite")
        return self._caches[folder](chunks)


class StateCache:
    """A Reader that computes only the chunks that it has not met. Processes may share its file."""

    def __init__(self, reader: Reader, dim: int, file: Path | None = None) -> None:
        self._reader, self._type, self._file = reader, state_type(dim), file
        self._lock = threading.Lock()
        try:
            self._database = _connect(file)
        except sqlite3.DatabaseError as error:
            if not file or isinstance(error, sqlite3.OperationalError):
                raise
            file.unlink()  # It is damaged, and can be computed again.
            self._database = _connect(file)

    def __call__(self, chunks: Sequence[np.ndarray]) -> list[np.ndarray]:
        keys = [hashlib.sha256(chunk.tobytes()).digest()[:16] for chunk in chunks]
        known = {key: states for key in keys if (states := self._find(key)) is not None}
        if new := {key: ids for key, ids in zip(keys, chunks, strict=True) if key not in known}:
            known.update(zip(new, self._reader(list(new.values())), strict=True))
            self._store({key: known[key].tobytes() for key in new})
        return [known[key] for key in keys]

    def _store(self, blobs: dict[bytes, bytes]) -> None:
        if self._file and self._file.stat().st_size > KEEPING.get().most_bytes:
            return
        rows = [(key, zlib.crc32(blob), blob) for key, blob in blobs.items()]
        with self._lock, self._database:
            self._database.executemany("INSERT OR REPLACE INTO chunks VALUES (?, ?, ?)", rows)

    def _find(self, key: bytes) -> np.ndarray | None:
        with self._lock:
            query = "SELECT checksum, states FROM chunks WHERE key = ?"
            row = self._database.execute(query, [key]).fetchone()
        is_whole = row and zlib.crc32(row[1]) == row[0]
        return np.frombuffer(row[1], self._type) if is_whole else None


def _connect(file: Path | None) -> sqlite3.Connection:
    database = sqlite3.connect(file or ":memory:", _SECONDS_TO_WAIT, check_same_thread=False)
    database.execute("CREATE TABLE IF NOT EXISTS chunks (key BLOB PRIMARY KEY, checksum, states)")
    return database
