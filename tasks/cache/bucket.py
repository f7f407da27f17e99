"""The store that machines share, in an S3 bucket, and data at an s3:// address.

S3 cannot rename, but shows an object whole or not at all. So an entry's files go up first, named
by their contents, and its manifest last: until then the entry does not exist.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from lgda.tasks.runtime.s3_faults import is_s3_fault, may_recover
from lgda_core.errors import InputError, RunError, TransientError

Result = TypeVar("Result")

STORE_VARIABLE = "LGDA_STORE"
# boto3 retries each request, but not a transfer whose object was replaced, or a longer outage.
SECONDS_BEFORE_RETRY = (1.0, 4.0)
_MISSING = ("404", "NoSuchKey")


def retrying(call: Callable[[], Result]) -> Result:
    """Try again after a short pause if `call` raises TransientError."""
    for seconds in SECONDS_BEFORE_RETRY:
        with suppress(TransientError):
            return call()
        time.sleep(seconds)
    return call()


class Bucket:
    """An s3:// prefix. Objects are named relative to it."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._bucket, _, self._prefix = address.removeprefix("s3://").rstrip("/").partition("/")
        if not address.startswith("s3://") or not self._bucket:
            raise InputError(f"{address!r} is not an address of the form s3://bucket/folder.")

    @classmethod
    def of_store(cls) -> Self | None:
        address = os.environ.get(STORE_VARIABLE)
        return cls(address) if address else None

    def upload(self, path: Path, name: str) -> None:
        self._retrying(lambda: self._client.upload_file(str(path), self._bucket, self._key(name)))

    def download(self, name: str, path: Path) -> bool:
        """Download an object. Return False if it does not exist."""
        path.parent.mkdir(parents=True, exist_ok=True)
        return self._retrying(lambda: self._download(name, path))

    def etags(self) -> dict[str, str]:
        """Map each object's name to its ETag. An object at the address itself is named ''."""
        return self._retrying(self._list)

    def _download(self, name: str, path: Path) -> bool:
        client = self._client
        try:
            client.download_file(self._bucket, self._key(name), str(path))
        except client.exceptions.ClientError as error:
            if error.response["Error"]["Code"] in _MISSING:
                return False
            raise
        return True

    def _list(self) -> dict[str, str]:
        found = {}
        pages = self._client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix):
            for item in page.get("Contents", []):
                name = item["Key"].removeprefix(self._prefix).removeprefix("/")
                if self._key(name) == item["Key"] and not item["Key"].endswith("/"):
                    found[name] = item["ETag"]
        return found

    def _key(self, name: str) -> str:
        return "/".join(filter(None, [self._prefix, name]))

    @cached_property
    def _client(self) -> Any:
        try:
            import boto3
        except ImportError:
            raise InputError("To use S3, install boto3: pip install 'lgda[cluster]'") from None
        return boto3.Session().client("s3")

    def _retrying(self, call: Callable[[], Result]) -> Result:
        def attempt() -> Result:
            try:
                return call()
            except Exception as error:
                if not is_s3_fault(error):
                    raise
                kind = TransientError if may_recover(error) else RunError
                raise kind(f"Cannot use {self.address}: {error}") from error

        return retrying(attempt)
