"""Why a stage runs: what differs from the last time that it was asked for."""

import json
from dataclasses import asdict
from pathlib import Path

from lgda.tasks.runtime.workspace import Workspace, write_atomically
from lgda_core.digests import value_digest
from lgda_core.pipeline.keys import StageKey

_NOT_OF_THE_DATA = {"the encoder", "the sentence encoder", "published vectors", "the labels' words"}
# When the rows change, so do these other inputs, which are then not worth naming as causes.
_FOLLOW_FROM = {
    "texts": ("tokens", "the split column", "dates", "groups"),
    "training texts": ("labels", "texts as typed", "summaries", "the folds"),
    "validation texts": ("validation labels", "texts as typed"),
    "test texts": ("test labels", "test texts as typed", "near-copies"),
}


class History:
    def __init__(self, workspace: Workspace, experiment: str) -> None:
        self._folder = workspace.folder("history", value_digest(experiment)[:16])

    def remember(self, key: StageKey) -> None:
        write_atomically(self._folder / f"{key.stage}.json", json.dumps(asdict(key)))

    def explain_miss(self, key: StageKey) -> str:
        previous = self.previous(key)
        if previous is None:
            return "first run on this data"
        if previous.name == key.name:
            return "its files were missing"
        return ", ".join(differences(previous, key) or _other_settings(previous, key))

    def previous(self, key: StageKey) -> StageKey | None:
        name = f"{key.stage}.json"
        if own := _load(self._folder / name):
            return own
        # A renamed export of known data is a new experiment, but shares an input with the old.
        paths = self._folder.parent.glob(f"*/{name}")
        for path in sorted(paths, key=lambda path: -path.stat().st_mtime):
            other = _load(path)
            shared = dict(other.inputs.items() & key.inputs.items()) if other else {}
            if shared.keys() - _NOT_OF_THE_DATA:
                return other
        return None


def differences(old: StageKey, new: StageKey) -> list[str]:
    found = []
    if old.version != new.version:
        found.append("lgda computes this stage differently now")
    for name, value in new.settings.items():
        before, after = _show(old.settings.get(name, value)), _show(value)
        if before != after:
            found.append(f"{name} {before} -> {after}")
    names = dict.fromkeys([*new.inputs, *old.inputs])
    changed = [name for name in names if old.inputs.get(name) != new.inputs.get(name)]
    implied = {each for name in changed for each in _FOLLOW_FROM.get(name, ())}
    return found + [_change(name, old, new) for name in changed if name not in implied]


def _change(name: str, old: StageKey, new: StageKey) -> str:
    if name not in old.inputs:
        return f"now with {name}"
    return f"{name} changed" if name in new.inputs else f"now without {name}"


def _other_settings(old: StageKey, new: StageKey) -> list[str]:
    """Name the settings that only one key has, as when word vectors are first wanted."""
    gone = {name: value for name, value in old.settings.items() if name not in new.settings}
    added = {name: value for name, value in new.settings.items() if name not in old.settings}
    if gone:
        return [f"{name} is no longer {_show(value)}" for name, value in gone.items()]
    return [f"{name} is now {_show(value)}" for name, value in added.items()] or ["its key changed"]


def _show(value: object) -> str:
    text = "+".join(value) if isinstance(value, list | tuple) else str(value)
    return text or "(none)"


def _load(path: Path) -> StageKey | None:
    try:
        return StageKey(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
