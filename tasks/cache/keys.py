"""Cache keys: a hash of a stage's name, version, settings and the content that it reads."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from lgda_core.digests import value_digest
from lgda_core.settings.choices import flatten
from lgda_core.settings.schema import FILE_SETTINGS, Choices, Settings
from lgda_core.training.members.table import MEMBERS

_MEMBER_VERSIONS = {member.name: member.version for member in MEMBERS}
# Raise a stage's version when the same inputs would give another output.
VERSIONS = {
    "read": 5,
    "tokenize": 2,
    "filter": 3,
    "embed": 1,
    "describe": 1,
    # It rises by itself with a new member, or a new version of one. Raise the constant otherwise.
    "train": sum(_MEMBER_VERSIONS.values()),
    "evaluate": 6,
    "report": 4,
    # Of an audit.
    "folds": 1,
    "findings": 4,
    **_MEMBER_VERSIONS,
}
# Settings newer than a release. At these values they stay out of keys, so its caches still hit.
_AS_RELEASED = {"model.light": False, "train.vector_epsilon": 1e-8}


@dataclass(frozen=True)
class StageKey:
    """All that decides a stage's output, and so no path and no time."""

    stage: str
    version: int
    settings: Choices
    # Content digests, under the names by which a change is reported.
    inputs: dict[str, str]

    @property
    def name(self) -> str:
        """The artifact's place in a store."""
        return f"{self.stage}/{value_digest(asdict(self))[:24]}"


def stage_key(stage: str, settings: Choices, inputs: dict[str, str]) -> StageKey:
    kept = {
        name: value for name, value in settings.items() if (name, value) not in _AS_RELEASED.items()
    }
    return StageKey(stage, VERSIONS[stage], kept, inputs)


def pick(settings: Settings, *names: str, without: Collection[str] = ()) -> dict[str, object]:
    """Give the settings with these full names, or in these sections."""
    return {
        name: value
        for name, value in flatten(asdict(settings)).items()
        if (name in names or name.partition(".")[0] in names) and name not in without
    }


def settings_digest(settings: Settings) -> str:
    """Of all the settings but the paths of the data's further files, which may be temporary."""
    values = flatten(asdict(settings))
    return value_digest({name: values[name] for name in values if name not in FILE_SETTINGS})
