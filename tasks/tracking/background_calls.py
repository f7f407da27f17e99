"""Calls to a server, in a thread and in order, so that a slow server holds no stage up."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from lgda_core.console import warn

_SECONDS_AFTER_FAILURE = 60


class BackgroundCalls:
    def __init__(self, server: str) -> None:
        self._server = server
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=server)
        self._failed_at: float | None = None

    def add(self, call: Callable[[], object]) -> None:
        """The call sees the caller's Prefect run. Any thread may call this."""
        self._thread.submit(copy_context().run, self._attempt, call)

    def wait(self) -> None:
        self._thread.submit(lambda: None).result()

    def close(self) -> None:
        self._thread.shutdown()

    def _attempt(self, call: Callable[[], object]) -> None:
        # Each try at a server that is down takes many seconds, and calls would pile up.
        if self._failed_at and time.monotonic() - self._failed_at < _SECONDS_AFTER_FAILURE:
            return
        try:
            call()
        except Exception as error:  # A failed update must not fail the training.
            if not self._failed_at:
                cause = str(error).partition(". ")[0].rstrip(".")
                warn(f"{self._server} could not be updated, but the run goes on. {cause}.")
            self._failed_at = time.monotonic()
