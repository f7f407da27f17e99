"""The name and the tags that a user gives a run in MLflow."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from lgda_core.errors import InputError

# MLflow's own limits, which it would apply only once the work is done.
_KEY = re.compile(r"\w[\w -]*([./]\w[\w -]*)*")
_LONGEST_KEY, _LONGEST_VALUE = 250, 5_000


@dataclass(frozen=True)
class Naming:
    run_name: str | None = None
    tags: Mapping[str, object] | None = None

    def __post_init__(self) -> None:
        if len(self.run_name or "") > _LONGEST_KEY:
            raise InputError(f"--run-name takes at most {_LONGEST_KEY} characters.")
        for key, value in self.as_tags().items():
            if not _KEY.fullmatch(key) or len(key) > _LONGEST_KEY or key.startswith("lgda."):
                raise InputError(
                    f"A tag cannot be named {key!r:.80}. Use up to {_LONGEST_KEY} letters and "
                    "digits, with spaces or - _ . / between them. Do not start it with `lgda.`."
                )
            if len(value) > _LONGEST_VALUE:
                raise InputError(f"Shorten the tag {key} to at most {_LONGEST_VALUE:,} characters.")

    def as_tags(self) -> dict[str, str]:
        return {str(key): str(value) for key, value in (self.tags or {}).items()}
