"""The workspace: the one folder that holds all state."""

import errno
import json
import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lgda_core.console import say, status, warn
from lgda_core.errors import InputError, RunError

WORKSPACE_FORMAT = 1
_USUAL_ADDRESSES = {"mlflow": "http://127.0.0.1:5000", "prefect": "http://127.0.0.1:4200"}
# These would end or escape the path in the databases' URLs.
_UNSAFE_IN_URL = "?#%"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEARLY_FULL_BYTES = 2**21
_OTHER_USERS = stat.S_IRWXG | stat.S_IRWXO
# What lgda writes at the top of a workspace, beside hidden files.
_OWN_NAMES = re.compile(
    r"workspace\.json|(unfinished-)?(mlflow|prefect).*|\..*"
    r"|store|jobs|locks|running|history|comparisons|tuning|reports"
)
LATEST_MODEL = "latest-model"  # This file names the folder of the latest run's model.
STATES = "store/states"  # The output of encoders' frozen layers, by text.


def workspace_path(given: str | Path | None) -> Path:
    path = Path(given or os.environ.get("LGDA_WORKSPACE") or "lgda-workspace").expanduser()
    if path.is_dir() and not os.access(path, os.X_OK):
        raise InputError(
            f"The workspace {path} is closed to this user. Run as its owner, or have them open it "
            "to one of your groups with `chgrp GROUP` and `chmod g+rx`."
        )
    return path.resolve()


class Workspace:
    def __init__(self, given: str | Path | None = None, *, to_read: bool = False) -> None:
        """Open the workspace, and create it if need be. One opened `to_read` may be read-only."""
        self.root = workspace_path(given)
        self.is_writable = True
        if any(character in str(self.root) for character in _UNSAFE_IN_URL):
            raise InputError(
                f"The workspace's path, {self.root}, must not contain ?, # or %. "
                "Choose another with --workspace."
            )
        try:
            self.root.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()
        except OSError as error:
            self.is_writable = False
            if not to_read:
                if error.errno in _NO_ROOM:
                    raise
                raise InputError(
                    f"Cannot write in the workspace {self.root}: {error.strerror}. "
                    "Choose another with --workspace."
                ) from None
        with self.noticing_full_disk():
            self._check_marker()

    def folder(self, *names: str) -> Path:
        path = self.root.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def page_address(self, page: str) -> str:
        """Where MLflow's or Prefect's page was last served, or else where `lgda ui` will try."""
        with suppress(FileNotFoundError):
            return (self.root / f"{page}-address").read_text(encoding="utf-8")
        return _USUAL_ADDRESSES[page]

    def remember_address(self, page: str, address: str) -> None:
        write_atomically(self.root / f"{page}-address", address)

    def lock(self, name: str) -> FileLock:
        """An operating system lock, which ends with its process however that ends."""
        return FileLock(self.folder("locks") / f"{name}.lock")

    @contextmanager
    def holding(self, name: str, while_waiting: str) -> Iterator[None]:
        """Hold a lock that another process may keep for long, and say so if it does."""
        lock = self.lock(name)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            status(while_waiting)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def setting_up(self, database: Path) -> Iterator[None]:
        """Lock a SQLite database while it is opened, and delete one left half-created."""
        unfinished = database.with_name(f"unfinished-{database.name}")
        with self.lock(database.name):
            if unfinished.exists():
                for leftover in database.parent.glob(f"{database.name}*"):
                    leftover.unlink()
            if not database.exists():
                unfinished.touch()
            yield
            unfinished.unlink(missing_ok=True)

    @contextmanager
    def noticing_full_disk(self) -> Iterator[None]:
        """Report a full disk as such, whichever error a database or server raised for it."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            no_room = isinstance(error, OSError) and error.errno in _NO_ROOM
            if no_room or shutil.disk_usage(self.root).free < _NEARLY_FULL_BYTES:
                raise RunError(
                    f"The disk has no room left for the workspace {self.root}. Free some and run "
                    "again: finished stages and the last checkpoint are kept."
                ) from error
            raise

    def _check_marker(self) -> None:
        marker = self.root / "workspace.json"
        try:
            facts = json.loads(marker.read_bytes())
            version = int(facts["format"])
        except (OSError, ValueError, KeyError, TypeError):
            facts, version = {}, WORKSPACE_FORMAT
        if version > WORKSPACE_FORMAT:
            raise InputError(
                f"The workspace {self.root} has format {version}, which is newer than this lgda "
                f"reads ({WORKSPACE_FORMAT}). Upgrade lgda, or choose another with --workspace."
            )
        # Only once, so that the user may open the workspace to others afterwards.
        if self.is_writable and "access_checked" not in facts:
            self._make_private()
            facts = {"format": version, "access_checked": True}
            write_atomically(marker, json.dumps(facts) + "\n")

    def _make_private(self) -> None:
        """Close a folder that was there already, unless it is also in other use, as /tmp is."""
        mode = stat.S_IMODE(self.root.stat().st_mode)
        if not mode & _OTHER_USERS:
            return
        is_only_ours = all(_OWN_NAMES.fullmatch(path.name) for path in self.root.iterdir())
        if is_only_ours and not mode & stat.S_ISVTX:
            with suppress(PermissionError):
                self.root.chmod(mode & ~_OTHER_USERS)
                say(f"The workspace {self.root} is now closed to other users.")
                return
        warn(
            f"Other users can read the workspace {self.root}, which also has other uses. "
            "Make it private with `chmod go-rwx`, or give --workspace a new folder."
        )


def existing_workspace(given: str | Path | None) -> Workspace:
    if not (workspace_path(given) / "workspace.json").exists():
        raise InputError(f"{workspace_path(given)} is not a workspace. Give --workspace DIR.")
    return Workspace(given)


def write_atomically(path: Path, text: str) -> None:
    """Write through a rename, so that readers never see a half-written file."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
