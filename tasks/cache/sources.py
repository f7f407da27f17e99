"""From what a user gives as DATA to a file, folder or pattern on this machine.

What lies at an address is copied into the user's cache folder, once for each command. The copy is
not redacted, so only that user can read it, and it is deleted when the work ends.
"""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from lgda.data import DATA_SETS
from lgda.tasks.cache.bucket import retrying
from lgda.tasks.cache.credentials import conceal, fill_in, is_address, mask
from lgda.tasks.cache.downloads import download
from lgda_core.dataset.source import locate
from lgda_core.errors import InputError, TransientError

_ADDRESSES: dict[Path, str] = {}  # Of each copy, without secrets.


class _Copies(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._made: dict[tuple[str, str, bool], Path] = {}

    def of(self, address: str, query: str, sort: bool) -> Path:
        if (key := (address, query, sort)) not in self._made or self is _UNTIL_EXIT:
            cache = user_cache_path("lgda", ensure_exists=True)
            home = Path(tempfile.mkdtemp(prefix="source-", dir=cache))
            self.enter_context(FileLock(home / "lock", thread_local=False))
            self.callback(shutil.rmtree, home, ignore_errors=True)
            (home / "copy").mkdir()
            self._made[key] = copy = _fetch(address, query, sort, home / "copy")
            _ADDRESSES[copy] = mask(address)
        return self._made[key]


_UNTIL_EXIT = _Copies()
atexit.register(_UNTIL_EXIT.close)
_copies = ContextVar("copies", default=_UNTIL_EXIT)


@contextmanager
def deleting_copies() -> Iterator[None]:
    """Delete the copies when the outermost such block ends, and not only when the process does."""
    with ExitStack() as stack:
        if _copies.get() is _UNTIL_EXIT:
            stack.callback(_copies.reset, _copies.set(stack.enter_context(_Copies())))
        try:
            yield
        except InputError as error:  # The user knows the address, and not the copy.
            for copy, address in _ADDRESSES.items():
                error.args = (str(error).replace(str(copy), address),)
            raise


def locate_data(data: str, query: str = "", *, sort: bool = False) -> Path:
    """With `sort`, a query's rows get an order that depends on their contents alone."""
    _delete_abandoned_copies()
    if is_address(data):
        return _copies.get().of(conceal(data), query, sort)
    if query:
        raise InputError(f"--query needs a database's address, such as sqlite:///{data}.")
    return locate(data, DATA_SETS)


def origin_of(source: Path) -> str:
    """Give a copy's address, or else the full path."""
    return _ADDRESSES.get(source) or str(source.absolute())


def _fetch(given: str, query: str, sort: bool, folder: Path) -> Path:
    """Try again while the source is down. No error that leaves here holds a secret."""
    address = fill_in(given)
    fetch = partial(download, address, folder)
    if query:
        from lgda.tasks.cache.database import save_query  # SQLAlchemy is slow to import.

        fetch = partial(save_query, address, query, folder, sort=sort)
    try:
        return fetch() if address.startswith("s3://") else retrying(fetch)  # Bucket retries itself.
    except (InputError, TransientError) as error:
        raise type(error)(f"{mask(given)}: {mask(str(error), address)}") from None


def _delete_abandoned_copies() -> None:
    """A copy in use is locked. The others are from a killed command, or an older lgda."""
    with suppress(OSError):  # A container's user may have no cache folder.
        cache = user_cache_path("lgda")
        for copy in [*cache.glob("source-*/copy"), *cache.glob("s3-*/copy")]:
            with suppress(Timeout), FileLock(copy.with_name("lock"), blocking=False):
                shutil.rmtree(copy.parent, ignore_errors=True)
