"""The artifact store. An entry is whole or absent, and a hit is checked against its files."""

import json
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lgda.tasks.workspace import Workspace, write_whole
from lgda_core.digests import file_digest, value_digest

_MANIFEST = "manifest.json"

# Writes its files into the first folder and gives its report. The second folder is scratch space,
# which outlives a killed run.
Compute = Callable[[Path, Path], dict[str, Any]]


@dataclass(frozen=True)
class Identity:
    """All that decides a stage's output, and so no path and no time."""

    stage: str
    version: int
    settings: dict[str, Any]
    # Content digests, under the names by which a change is reported.
    inputs: dict[str, str]

    @property
    def key(self) -> str:
        return value_digest(asdict(self))[:24]


@dataclass(frozen=True)
class Artifact:
    folder: Path
    digests: dict[str, str]
    report: dict[str, Any]
    seconds_to_compute: float


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def folder(self, identity: Identity) -> Path:
        return self._workspace.folder("store", identity.stage) / identity.key

    def lock(self, identity: Identity) -> AbstractContextManager[None]:
        """Hold this while finding and publishing, and two runs compute a stage only once."""
        waiting = f"{identity.stage:<9} waiting for another run, which is computing it"
        return self._workspace.holding(f"{identity.stage}-{identity.key}", waiting)

    def find(self, identity: Identity) -> Artifact | None:
        folder = self.folder(identity)
        try:
            manifest = json.loads((folder / _MANIFEST).read_bytes())
            entry = manifest["entry"]
            if value_digest(entry) != manifest["sha256"]:
                return None
            if any(file_digest(folder / name) != value for name, value in entry["files"].items()):
                return None
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return Artifact(folder, entry["files"], entry["report"], entry["seconds"])

    def publish(self, identity: Identity, compute: Compute) -> Artifact:
        partial = self._workspace.folder("store", "partial", f"{identity.stage}-{identity.key}")
        draft, scratch = partial / "draft", partial / "scratch"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        scratch.mkdir(exist_ok=True)
        started = time.perf_counter()
        try:
            report = compute(draft, scratch)
        except Exception:
            shutil.rmtree(draft, ignore_errors=True)  # On a full disk, this gives the room back.
            raise
        seconds = time.perf_counter() - started

        paths = sorted(path for path in draft.rglob("*") if path.is_file())
        digests = {path.relative_to(draft).as_posix(): file_digest(path) for path in paths}
        entry = {**asdict(identity), "files": digests, "report": report, "seconds": seconds}
        manifest = json.dumps({"entry": entry, "sha256": value_digest(entry)}, indent=1)

        folder, standing = self.folder(identity), self.find(identity)
        if standing and standing.digests == digests:
            # A stage was redone with the same result. Other runs may be reading these files.
            write_whole(folder / _MANIFEST, manifest)
        else:
            write_whole(draft / _MANIFEST, manifest)
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        shutil.rmtree(partial, ignore_errors=True)
        return Artifact(folder, digests, report, seconds)
