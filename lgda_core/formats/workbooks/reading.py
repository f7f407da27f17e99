"""Chooses one sheet of a workbook, and reads it as a Table."""

import pickle
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lgda_core.errors import InputError, suggestion
from lgda_core.formats import limits
from lgda_core.formats.files import ZIP_SIGNATURE, InputFile
from lgda_core.formats.grid import table_of_grid
from lgda_core.formats.headers import SAMPLED_ROWS, Header, find_header
from lgda_core.formats.rows import Table, listing

_SCRIPT = str(Path(__file__).with_name("calamine_process.py"))


def read_workbook(file: InputFile, asked: str, given: Sequence[str]) -> Table:
    sheets, visible = _load_sheets(file)
    titles = [_named_sheet(file.path, list(sheets), asked)] if asked else visible
    headers = {title: find_header(sheets[title][:SAMPLED_ROWS], given) for title in titles}
    title = titles[0] if asked else _likeliest_sheet(file.path, headers)
    grid = enumerate(sheets[title], 1)
    return table_of_grid(f"{file.path}, sheet {title!r}", grid, headers[title], "row", [])


def _load_sheets(file: InputFile) -> tuple[dict[str, list[list[Any]]], list[str]]:
    """Give the rows of each sheet by its title, and the titles of the visible sheets."""
    unpacked = file.size
    if file.starts_with(ZIP_SIGNATURE):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file.stream).infolist())
    limits.check_unpacked(file.path, unpacked, file.size, limits.MAX_WORKBOOK_BYTES)
    memory = limits.WORKBOOK_MEMORY + limits.WORKBOOK_MEMORY_PER_BYTE * unpacked
    command = [sys.executable, "-P", _SCRIPT, str(memory)]
    file.stream.seek(0)
    done = subprocess.run(command, input=file.stream.read(), capture_output=True, check=False)
    if not done.returncode:
        return pickle.loads(done.stdout)
    cause = done.stderr.decode(errors="replace").strip()
    if "memory" in cause.lower() or "Cell limit" in cause:
        raise InputError(
            f"{file.path} is damaged, or its cells take more memory than the limit of "
            f"{memory / 1e9:.1f} GB. Copy its filled cells to a new workbook, or save them as CSV."
        )
    last_line = cause.rpartition("\n")[2][:200]
    raise InputError(
        f"{file.path} is damaged, has a password, or is not a workbook ({last_line}). "
        "Save it again as xlsx or CSV, without a password."
    )


def _named_sheet(path: Path, titles: list[str], name: str) -> str:
    by_name = {title.strip().casefold(): title for title in titles}
    by_number = {str(number): title for number, title in enumerate(titles, 1)}
    title = (by_number | by_name).get(name.strip().casefold())
    if title is None:
        raise InputError(f"{path} has no sheet {name!r} for --sheet. {suggestion(name, titles)}")
    return title


def _likeliest_sheet(path: Path, headers: dict[str, Header]) -> str:
    filled = {title: header for title, header in headers.items() if header.width}
    if not filled:
        raise InputError(f"{path} is empty: no visible sheet has rows. Export it again.")
    scores = {title: (header.known_names, header.width > 1) for title, header in filled.items()}
    likeliest = [title for title, score in scores.items() if score == max(scores.values())]
    if len(likeliest) > 1:
        titles = listing(likeliest)
        raise InputError(f"{path} has several sheets of data: {titles}. Choose one with --sheet.")
    return likeliest[0]
