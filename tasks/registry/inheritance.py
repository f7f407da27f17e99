"""A retraining reads its data as the champion's was read, unless it is told otherwise."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from lgda.tasks.cache.sources import locate_data
from lgda.tasks.registry.registered import CHAMPION, has_registry, open_registered
from lgda.tasks.runtime.workspace import workspace_path
from lgda_core.console import say
from lgda_core.dataset.labels.corrections import STORED_ENDING, read_corrections, store_corrections
from lgda_core.dataset.labels.label_list import Entry, read_label_list
from lgda_core.dataset.labels.label_map import read_label_map
from lgda_core.dataset.read import preview_dataset
from lgda_core.errors import InputError
from lgda_core.promotion.record import DataRecord, Reading
from lgda_core.promotion.rereading import recover_corrections
from lgda_core.settings.choices import build_settings, flatten
from lgda_core.settings.schema import FILE_SETTINGS, Choices, ReadSettings

_HEADERS = {"read.label_map": ["from", "to"], "read.label_list": ["label", *Entry._fields]}


@dataclass
class Inheritance:
    settings: dict[str, object]  # All that apply, with a copy in place of a file that is gone.
    inherited: dict[str, Any] = field(default_factory=dict)
    champion: Reading = field(default_factory=Reading)
    notes: list[str] = field(default_factory=list)

    def announce(self, source: Path, reading: ReadSettings) -> Reading:
        """Say what is inherited, and give what the new model will pass on."""
        names = [
            name for name in self.settings if name.startswith("read.") and self.settings[name] != ""
        ]
        given = {name: getattr(reading, name.removeprefix("read.")) for name in names}
        given |= self.inherited
        given.pop("read.query", None)  # It is a part of the data, which each retraining names.
        for name in FILE_SETTINGS:
            if given.get(name) and (path := Path(given[name]).expanduser()).exists():
                given[name] = str(path.absolute())
        copies = _copy_files(source, reading)
        if self.inherited:
            say(f"Inherited from the champion: {_listed(self.inherited)}.")
        for note in self.notes:
            say(note)
        for name, copy in self.champion.copies.items():
            if name in self.inherited and copy != copies[name]:
                say(f"{given[name]} has changed since the champion. The new file is used.")
        return Reading(given, copies)


@contextmanager
def inheriting(
    name: str, workspace: str | None, data: str, settings: Choices | None, inherit: bool = True
) -> Iterator[Inheritance]:
    """Within the block, an error that concerns an inherited setting says so."""
    own, record = flatten(settings or {}), None
    if inherit and has_registry(workspace):
        with open_registered(name, workspace, to_read=True) as registered:
            record = (champion := registered.find(CHAMPION)) and registered.record_of(champion)
    given = record.reading.given if record else {}
    inherited = {setting: value for setting, value in given.items() if setting not in own}
    # An empty value drops the champion's, in favour of the default.
    own = {setting: value for setting, value in own.items() if setting not in given or value != ""}
    inheritance = Inheritance(inherited | own, inherited)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if record:
                inheritance.champion = record.reading
                folders = [workspace_path(workspace).parent, Path(data).parent, Path()]
                _find_files(inheritance, folders, Path(scratch), data, record)
            yield inheritance
    except InputError as error:
        concerned = {name: it for name, it in inherited.items() if _is_named(name, it, str(error))}
        if not concerned:
            raise
        flags = " ".join(f"--set {setting}=" for setting in concerned)
        raise InputError(
            f"{error} Inherited from the champion: {_listed(concerned)}. Give another value, "
            f"drop it with {flags} or inherit nothing with --no-inherit."
        ) from None


def _find_files(
    inheritance: Inheritance, folders: list[Path], scratch: Path, data: str, record: DataRecord
) -> None:
    """Releases noted a path as it was typed, so it may start from any of `folders`."""
    settings, inherited, notes = inheritance.settings, inheritance.inherited, inheritance.notes
    for name in [name for name in FILE_SETTINGS if name in inherited]:
        file, copy = inherited[name], record.reading.copies.get(name)
        places = (folder / Path(file).expanduser() for folder in folders)
        if found := next(filter(Path.exists, places), None):
            settings[name] = inherited[name] = str(found.absolute())
        elif name == "read.unlabelled":
            with suppress(InputError):  # It may be an address, or a data set's name.
                locate_data(file)
                continue
            del settings[name], inherited[name]
            notes.append(f"The champion's unlabelled texts, {file}, are gone and are left out.")
        elif name in _HEADERS and copy is not None:
            settings[name] = path = str(scratch / f"{name}.parquet")
            rows = [[key, *([it] if isinstance(it, str) else it)] for key, it in copy.items()]
            schema = dict.fromkeys(_HEADERS[name], pl.String)
            pl.DataFrame(rows, schema, orient="row").write_parquet(path)
            notes.append(f"{file} is gone, so the copy stored with the champion is used.")
        elif name == "read.corrections" and (copy := copy or _recover(data, settings, record)):
            settings[name] = path = str(scratch / f"champion{STORED_ENDING}")
            Path(path).write_text(copy, encoding="utf-8")
            notes.append(f"{file} is gone, so the copy stored with the champion is used.")


def _recover(data: str, settings: Choices, record: DataRecord) -> str | None:
    """Releases kept only the number of corrections. If more labels differ, the data has changed."""
    reading = build_settings(settings).read
    found = recover_corrections(locate_data(data, reading.query, sort=True), reading, record)
    return store_corrections(found) if len(found) <= record.reading.corrected else None


def _copy_files(source: Path, reading: ReadSettings) -> dict[str, Any]:
    listed = read_label_list(reading.label_list, reading.label_language)
    copies: dict[str, Any] = {
        "read.label_map": read_label_map(reading.label_map),
        "read.label_list": {label: list(entry) for label, entry in listed.items()},  # As in JSON.
    }
    if reading.corrections:
        columns = preview_dataset(source, reading)
        copies["read.corrections"] = store_corrections(read_corrections(reading, columns))
    return copies


def _is_named(setting: str, value: object, message: str) -> bool:
    name = setting.removeprefix("read.").replace("_", ".")
    is_quoted = isinstance(value, str) and value in message
    return is_quoted or bool(re.search(rf"(--|[Tt]he ){name}(?![\w-])", message))


def _listed(settings: Choices) -> str:
    return ", ".join(
        f"{name}={'+'.join(value) if isinstance(value, list) else value}"
        for name, value in settings.items()
    )
