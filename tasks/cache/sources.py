"""From what a user gives as DATA to a file or folder on this machine.

A source in S3 is copied into the user's cache folder. The copy is not redacted, so only that user
can read it, and it is deleted when the work ends.
"""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from lgda.data import DATA_SETS
from lgda.tasks.cache.bucket import Bucket
from lgda_core.dataset.source import locate
from lgda_core.digests import value_digest
from lgda_core.errors import InputError


class _Copies(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._by_edition: dict[str, Path] = {}

    def of(self, address: str) -> Path:
        """Download a file or folder, unless it is here already and has not changed since."""
        bucket = Bucket(address)
        if not (etags := bucket.etags()):
            raise InputError(f"{address} does not exist.")
        if (edition := value_digest([address, etags])) not in self._by_edition:
            cache = user_cache_path("lgda", ensure_exists=True)
            home = Path(tempfile.mkdtemp(prefix="s3-", dir=cache))
            self.enter_context(FileLock(home / "lock", thread_local=False))
            self.callback(shutil.rmtree, home, ignore_errors=True)
            copy = home / "copy" / Path(address).name
            for name in etags:
                if not (copy / name).resolve().is_relative_to(copy.resolve()):
                    raise InputError(f"{address} holds {name!r}, which is no name for a file.")
                bucket.download(name, copy / name)
            self._by_edition[edition] = copy
        return self._by_edition[edition]


_UNTIL_EXIT = _Copies()
atexit.register(_UNTIL_EXIT.close)
_copies = ContextVar("copies", default=_UNTIL_EXIT)


@contextmanager
def deleting_copies() -> Iterator[None]:
    """Delete the copies when the outermost such block ends, and not only when the process does."""
    with ExitStack() as stack:
        if _copies.get() is _UNTIL_EXIT:
            stack.callback(_copies.reset, _copies.set(stack.enter_context(_Copies())))
        yield


def locate_data(data: str) -> Path:
    _delete_abandoned_copies()
    return _copies.get().of(data) if data.startswith("s3://") else locate(data, DATA_SETS)


def _delete_abandoned_copies() -> None:
    """A copy in use is locked. The others are from a killed command, or an older lgda."""
    with suppress(OSError):  # A container's user may have no cache folder.
        for copy in user_cache_path("lgda").glob("s3-*/copy"):
            with suppress(Timeout), FileLock(copy.with_name("lock"), blocking=False):
                shutil.rmtree(copy.parent, ignore_errors=True)
