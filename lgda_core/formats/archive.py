"""Takes the one data file out of a zip archive."""

import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from lgda_core.errors import InputError
from lgda_core.formats import limits
from lgda_core.formats.files import IGNORED_NAMES, ZIP_SIGNATURE, InputFile, damaged, ending
from lgda_core.formats.rows import listing

_ENCRYPTED = 0x1  # A bit of a member's flags.


def is_archive(file: InputFile) -> bool:
    """Tell whether a file is a zip archive other than a workbook."""
    if not file.starts_with(ZIP_SIGNATURE):
        return False
    with _reporting_damage(file.path):
        archive = zipfile.ZipFile(file.stream)
        if {"mimetype", "content.xml"} <= set(archive.namelist()):
            return b"spreadsheet" not in archive.open("mimetype").read(100)
        return not any(name.startswith("xl/") for name in archive.namelist())


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile and its decompressors have no common error.
        raise damaged(path, "a workbook or zip archive", error) from error


@contextmanager
def open_member(file: InputFile, data_endings: Collection[str]) -> Iterator[InputFile]:
    """Unpack the data to a nameless temporary file, since Parquet and xlsx need to seek."""
    with tempfile.TemporaryFile() as copy:
        with _reporting_damage(file.path):
            archive = zipfile.ZipFile(file.stream)
            member = _data_member(file.path, archive, data_endings)
            limits.check_unpacked(file.path, member.file_size, file.size)
            with archive.open(member) as packed:
                shutil.copyfileobj(packed, copy)
        unpacked = replace(file, path=file.path / PurePosixPath(member.filename).name, stream=copy)
        if is_archive(unpacked):
            raise InputError(f"{file.path} holds another zip archive. Unpack it first.")
        yield unpacked


def _data_member(path: Path, archive: zipfile.ZipFile, endings: Collection[str]) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not any(map(IGNORED_NAMES.fullmatch, member.filename.split("/")))
    ]
    if len(members) > 1:
        members = [member for member in members if ending(Path(member.filename)) in endings]
    if not members:
        raise InputError(
            f"{path} is a document, or a zip archive that holds no data file. "
            "Save its rows as CSV, JSON Lines, Parquet or xlsx."
        )
    if len(members) > 1:
        names = listing(member.filename for member in members)
        raise InputError(
            f"{path} is a zip archive of several data files: {names}. "
            "Unpack it, and give one file or the folder."
        )
    if members[0].flag_bits & _ENCRYPTED:
        raise InputError(f"{path} is a zip archive with a password. Unpack it first.")
    return members[0]
