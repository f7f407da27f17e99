"""The failures that users can act on. Anything else is a bug, and keeps its traceback."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# Python, NumPy and Arrow raise MemoryError. torch, CUDA and the system say so only in words.
_ON_GPU = re.compile(r"CUDA (error: )?out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC\w*_FAILED")
_ON_CPU = re.compile(r"DefaultCPUAllocator: |Cannot allocate memory|std::bad_alloc")
_MOST_CHOICES = 100


class InputError(Exception):
    """A fault in the user's data, settings or arguments. The command line exits with 2."""


class RunError(Exception):
    """A fault around the run, such as a full disk or a server that is down. Exits with 1."""


class TransientError(RunError):
    """A fault that may be gone in a moment, after which a scheduled run tries again."""


@contextmanager
def noticing_lack_of_memory() -> Iterator[None]:
    """Report that memory ran out, whichever error a library raised for it."""
    try:
        yield
    except RunError:
        raise
    except Exception as error:
        for cause in filter(None, [error, error.__cause__]):
            words = str(cause) if isinstance(cause, RuntimeError | OSError) else ""
            if _ON_GPU.search(words):
                raise RunError(
                    "The GPU ran out of memory. Free some of it, or give --device cpu."
                ) from error
            if isinstance(cause, MemoryError) or _ON_CPU.search(words):
                raise RunError(
                    "Memory ran out. Close other programs, or use fewer or shorter texts."
                ) from error
        raise


def suggestion(name: str, choices: Iterable[str], *, always_nearest: bool = False) -> str:
    """Finish a message about an unknown name with the nearest choice, or with all of them."""
    by_folded_name = {choice.casefold(): choice for choice in choices}
    cutoff = 0 if always_nearest else 0.6
    close = difflib.get_close_matches(name.casefold(), by_folded_name, n=1, cutoff=cutoff)
    if close:
        return f"Did you mean {by_folded_name[close[0]]!r}?"
    first, more = list(by_folded_name.values())[:_MOST_CHOICES], len(by_folded_name) - _MOST_CHOICES
    return f"The choices are {', '.join(first)}{f' and {more:,} more' if more > 0 else ''}."
