"""The artifact store. An entry is whole or absent, and a hit is checked against its files."""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from lgda.tasks.cache.bucket import STORE_VARIABLE, Bucket
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.artifacts import Artifact
from lgda_core.digests import file_digest, folder_digests, value_digest
from lgda_core.errors import RunError
from lgda_core.pipeline.keys import StageKey
from lgda_core.stage_reports import Report

_MANIFEST, _CUT_SHORT = "manifest.json", "cut-short"

Output = TypeVar("Output", bound=Artifact[Report])


class Store:
    """The workspace's own entries and, if LGDA_STORE names one, a bucket behind them."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._bucket = Bucket.of_store()

    def folder(self, name: str) -> Path:
        stage, _, key = name.partition("/")
        return self.workspace.folder("store", stage) / key

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Lock an entry from lookup to publishing, so that two runs compute it only once."""
        waiting = f"{name.partition('/')[0]:<9} waiting for another run, which is computing it"
        return self.workspace.holding(lock_name(name), waiting)

    def find(self, kind: type[Output], name: str) -> Output | None:
        return self.find_here(kind, name) or self.pull(kind, name)

    def find_here(self, kind: type[Output], name: str) -> Output | None:
        if artifact := _checked(kind, self.folder(name)):
            os.utime(artifact.folder)  # `lgda gc` goes by the time of the last use.
        return artifact

    def pull(self, kind: type[Output], name: str) -> Output | None:
        """Download the bucket's entry, if it is complete, and replace the local one."""
        if not self._bucket:
            return None
        draft = self._new_draft(name)
        try:
            if not self._bucket.download(f"{name}/{_MANIFEST}", draft / _MANIFEST):
                return None
            for file, digest in _read_entry(draft).get("files", {}).items():
                if (draft / file).resolve().is_relative_to(draft):
                    self._bucket.download(f"{name}/{digest}", draft / file)
            if whole := _checked(kind, draft):
                self._install(name, draft, whole.digests)
                return replace(whole, folder=self.folder(name))
            return None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            with suppress(OSError):  # Unless it has a checkpoint.
                draft.parent.rmdir()

    def share(self, artifact: Artifact[Report]) -> list[str]:
        """Upload the artifact to the bucket, if any. Return a reference for `fetch`."""
        if self._bucket:
            there = Bucket(f"{self._bucket.address.rstrip('/')}/{artifact.name}").etags()
            self._push(artifact, without=there)
        return [artifact.name, artifact.digest()]

    def fetch(self, kind: type[Output], reference: Sequence[str]) -> Output:
        name, digest = reference
        with self.lock(name):
            for look in (self.find_here, self.pull):
                if (artifact := look(kind, name)) and artifact.digest() == digest:
                    return artifact
        raise RunError(
            f"{name} is missing from the store, or damaged. Check that every machine has the same "
            f"{STORE_VARIABLE}. If so, compute that stage again with --redo."
        )

    @contextmanager
    def drafting(self, kind: type[Output], name: str) -> Iterator[tuple[Output, Path]]:
        """Yield an empty artifact to fill, and a scratch folder that outlives a killed run."""
        draft = self._new_draft(name)
        scratch = draft.with_name("scratch")
        scratch.mkdir(exist_ok=True)
        try:
            yield kind(draft), scratch
        except Exception:
            shutil.rmtree(draft, ignore_errors=True)  # On a full disk, this gives the room back.
            raise

    def publish(self, key: StageKey, out: Output, report: Report, seconds: float) -> Output:
        """Move a finished draft into its place.

        Work that a time limit cut short goes where no lookup finds it, and keeps its checkpoint.
        """
        draft = out.folder
        digests = folder_digests(draft)
        if "cut_short" in report:
            key = replace(key, inputs=key.inputs | {"a time limit": value_digest(digests)})
        entry = {**asdict(key), "files": digests, "report": report, "seconds": seconds}
        manifest = json.dumps({"entry": entry, "sha256": value_digest(entry)}, indent=1)
        (draft / _MANIFEST).write_text(manifest, encoding="utf-8")
        self._install(key.name, draft, digests)
        if "cut_short" in report:
            draft.with_name(_CUT_SHORT).touch()
        shutil.rmtree(draft if "cut_short" in report else draft.parent, ignore_errors=True)
        artifact = type(out)(self.folder(key.name), digests, report, seconds)
        self._push(artifact)
        return artifact

    def was_cut_short(self, name: str) -> bool:
        return (self.workspace.folder("store", "partial") / lock_name(name) / _CUT_SHORT).exists()

    def _new_draft(self, name: str) -> Path:
        draft = self.workspace.folder("store", "partial", lock_name(name)) / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        return draft

    def _install(self, name: str, draft: Path, digests: Mapping[str, str]) -> None:
        folder, present = self.folder(name), self.find_here(Artifact, name)
        if present and present.digests == digests:
            # A stage was redone with the same result. Other runs may be reading these files.
            (draft / _MANIFEST).replace(folder / _MANIFEST)
        else:
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)

    def _push(self, artifact: Artifact[Report], without: Collection[str] = ()) -> None:
        if not self._bucket:
            return
        for file, digest in artifact.digests.items():
            if digest not in without:
                self._bucket.upload(artifact.folder / file, f"{artifact.name}/{digest}")
        self._bucket.upload(artifact.folder / _MANIFEST, f"{artifact.name}/{_MANIFEST}")


def lock_name(name: str) -> str:
    """Name an entry's lock, and its folder of unfinished work."""
    return name.replace("/", "-")


def _read_entry(folder: Path) -> dict[str, Any]:
    """Read a manifest's entry, or return {} if it is missing or damaged."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        return manifest["entry"] if value_digest(manifest["entry"]) == manifest["sha256"] else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _checked(kind: type[Output], folder: Path) -> Output | None:
    entry = _read_entry(folder)
    with suppress(OSError, KeyError):
        if all(file_digest(folder / name) == value for name, value in entry["files"].items()):
            return kind(folder, entry["files"], entry["report"], entry["seconds"])
    return None
