"""Finds the files of a source (the user's file, folder or pattern), and digests them."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from lgda_core.errors import InputError, TransientError
from lgda_core.formats.files import IGNORED_NAMES, ending, open_input
from lgda_core.formats.names import SPLIT_WORDS
from lgda_core.formats.reading import DATA_ENDINGS, named_format
from lgda_core.formats.rows import clean_text, listing

_UNLABELLED_FOLDERS = ("unsup", "unsupervised", "unlabelled", "unlabeled")
# Read only if a folder has no other table: beside one, they are mostly old copies or downloads.
_FALLBACK_ENDINGS = ("xls", "ods", "zip")


class NoFilesError(InputError):
    """A pattern matches nothing, which for a daily job only means that nothing has come yet."""


@dataclass(frozen=True)
class SourceFile:
    """Locates one table: a file, or a label's folder in which each file is a text."""

    path: Path
    name: str = ""  # Within the source's folder.
    split: str | None = None
    documents: tuple[Path, ...] = ()
    tags: Path | None = None  # A file with a line of tags for each line of `path`.

    @property
    def stem(self) -> str:
        return Path(self.name.removesuffix(".gz")).stem

    @property
    def is_unlabelled(self) -> bool:
        return bool(self.documents) and self.path.name.lower() in _UNLABELLED_FOLDERS

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.documents or ((self.path, self.tags) if self.tags else (self.path,))


def printable(name: str) -> str:
    """Decode a file's name, whatever bytes it holds and whatever the locale."""
    return clean_text(os.fsencode(name).decode(errors="replace"))


def list_source(source: Path) -> list[SourceFile]:
    """List the files to read, with the splits that their names give."""
    if source.is_file():
        return [SourceFile(source)]
    if is_pattern(source):
        return _with_named_splits(_matching_files(source))
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if not source.is_dir():
        raise InputError(f"{source} is a pipe or a device. Save its contents to a file first.")
    folders = [entry for entry in _entries(source) if entry.is_dir()]
    split_of = {folder: SPLIT_WORDS.get(folder.name.lower()) for folder in folders}
    if all(split_of.values()) and len(set(split_of.values())) > 1:
        files = [
            replace(file, split=split)
            for folder, split in split_of.items()
            for file in _files_in(source, folder)
        ]
    else:
        files = _with_named_splits(_files_in(source, source))
    if not files and len(folders) == 1:  # As Hugging Face keeps a data set's files in data/.
        files = _with_named_splits(_files_in(source, folders[0]))
    if not files:
        raise InputError(
            f"{source} holds no data files. A folder needs CSV, JSON, Parquet, xlsx or fastText "
            "files, or a subfolder of .txt files for each label."
        )
    return files


def is_pattern(source: Path) -> bool:
    return bool(re.search(r"[*?[]", str(source))) and not source.exists()


def may_match(name: str, pattern: str) -> bool:
    """Tell from its name alone whether a pattern could take a file. With ** it errs towards yes."""
    is_as_deep = "**" in pattern or name.count("/") == pattern.count("/")
    return is_as_deep and fnmatchcase(name, pattern.replace("**/", "*"))


def could_take(source: Path, file: Path) -> bool:
    """Tell whether a folder or a pattern could take a file that does not exist yet."""
    folder = _fixed_folder(source) if is_pattern(source) else source
    if not folder.is_dir() or not file.resolve().is_relative_to(folder.resolve()):
        return False
    name = file.resolve().relative_to(folder.resolve()).as_posix()
    return folder == source or may_match(name, source.relative_to(folder).as_posix())


def data_set_name(source: Path) -> str:
    """Give a file's name without its endings, or the name of a folder or a pattern's folder."""
    path = _fixed_folder(source.absolute()) if is_pattern(source) else source.absolute()
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def _fixed_folder(pattern: Path) -> Path:
    return next(filter(Path.is_dir, pattern.parents))


def _matching_files(pattern: Path) -> list[SourceFile]:
    folder = _fixed_folder(pattern)
    try:
        paths = sorted(filter(Path.is_file, folder.glob(str(pattern.relative_to(folder)))))
    except ValueError:
        raise InputError(
            f"{pattern} is not a valid pattern. Write ** alone, as in days/**/*.csv."
        ) from None
    files = [SourceFile(path, _name_in(folder, path)) for path in paths]
    files = [file for file in files if not any(map(IGNORED_NAMES.fullmatch, file.name.split("/")))]
    if not files:
        raise NoFilesError(f"No file matches {pattern}. Check the pattern.")
    return files


def source_paths(source: Path) -> list[Path]:
    return [path for file in list_source(source) for path in file.paths]


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not IGNORED_NAMES.fullmatch(each.name))
    except PermissionError as error:
        raise InputError(f"You do not have permission to read {folder}.") from error


def _files_in(source: Path, folder: Path) -> list[SourceFile]:
    entries = _entries(folder)
    if paired := _paired_lines(source, entries):
        return paired
    labels = [
        SourceFile(entry, _name_in(source, entry), documents=documents)
        for entry in entries
        if entry.is_dir() and (documents := _documents(entry))
    ]
    tables = [
        SourceFile(entry, _name_in(source, entry))
        for entry in entries
        if entry.is_file() and ending(entry) in (*DATA_ENDINGS, *SPLIT_WORDS, "zip")
    ]
    tables = [file for file in tables if ending(file.path) not in _FALLBACK_ENDINGS] or tables
    return labels if len(labels) > 1 or not tables else tables


def _paired_lines(source: Path, entries: list[Path]) -> list[SourceFile]:
    """Find the pairs of AAPD's layout: text_train beside label_train, and so on."""
    files = []
    for texts in entries:
        split = texts.name.removeprefix("text_")
        if split != texts.name and split in SPLIT_WORDS and texts.is_file():
            tags = texts.with_name(f"label_{split}")
            if not tags.is_file():
                raise InputError(f"{texts} needs a file of tags beside it, named {tags.name}.")
            files.append(SourceFile(texts, _name_in(source, texts), tags=tags))
    return files


def _documents(folder: Path) -> tuple[Path, ...]:
    return tuple(
        file for file in _entries(folder) if ending(file) in ("txt", "") and file.is_file()
    )


def _with_named_splits(files: list[SourceFile]) -> list[SourceFile]:
    splits = [None if file.documents else _split_in_name(file.name) for file in files]
    # A single such name, as in ab_test_june.csv, does not mean a split.
    if len(set(splits) - {None}) < 2:
        return files
    if None in splits:
        others = listing(file.name for file, split in zip(files, splits, strict=True) if not split)
        raise InputError(
            f"{files[0].path.parent} has files named for their split, and also {others}. "
            "Move those elsewhere, or put train, dev or test in their names."
        )
    return [replace(file, split=split) for file, split in zip(files, splits, strict=True)]


def _split_in_name(name: str) -> str | None:
    named = [
        SPLIT_WORDS[word] for word in re.findall(r"[a-z]+", name.lower()) if word in SPLIT_WORDS
    ]
    return named[-1] if named else None


def ignored_names(source: Path) -> list[str]:
    if not source.is_dir():
        return []
    files = list_source(source)
    read = {path for file in files for path in file.paths}
    opened = {source} | {file.path.parent for file in files}
    opened |= {file.path for file in files if file.documents}
    entries = (entry for folder in sorted(opened) for entry in _entries(folder))
    return [_name_in(source, entry) for entry in entries if not (entry in read or entry in opened)]


def _name_in(source: Path, path: Path) -> str:
    return printable(path.relative_to(source).as_posix())


def locate(data: str | Path, named: Mapping[str, Callable[[], Path]]) -> Path:
    """Find a file, folder or pattern, or else the data set of that name."""
    path = Path(data).expanduser() if str(data).startswith("~/") else Path(data)
    neighbours: list[str] = []
    with suppress(OSError):  # Such as a name too long to be one.
        if str(data) and (path.exists() or is_pattern(path)):
            return path
        neighbours = [entry.name for entry in islice(path.parent.iterdir(), 10_000)]
    if str(data) in named:
        return named[str(data)]()
    if close := get_close_matches(path.name, [*named, *neighbours], n=1):
        raise InputError(f"{data} does not exist. Did you mean {close[0]!r}?")
    raise InputError(
        f"{data} does not exist. Give a file, a folder or a data set's name ({', '.join(named)})."
    )


def require_file(name: str | Path, role: str) -> Path:
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"The {role} {path} does not exist.")
    return path


def source_digest(source: Path) -> str:
    """Hash everything about a source that decides what is read, and nothing else."""
    digest = hashlib.sha256()
    root = _fixed_folder(source) if is_pattern(source) else source
    with unchanged(source):
        for path in source_paths(source):
            name = b"" if path == source else os.fsencode(path.relative_to(root).as_posix())
            with open_input(path) as file:
                contents = hashlib.file_digest(file.stream, "sha256")
            digest.update(b"\0".join([name, named_format(path).encode(), contents.digest()]))
    digest.update("\0".join(ignored_names(source)).encode())  # They are named in a warning.
    return digest.hexdigest()


@contextmanager
def unchanged(source: Path) -> Iterator[None]:
    """Raise TransientError if the source is written to, replaced or removed during the block."""

    def states() -> list[tuple[Path, int, int, int]]:
        stats = ((path, path.stat()) for path in source_paths(source))
        return [(path, stat.st_size, stat.st_mtime_ns, stat.st_ino) for path, stat in stats]

    def check() -> None:
        with suppress(InputError, FileNotFoundError):
            if states() == before:
                return
        raise TransientError(f"{source} changed while it was read. Run again once it is complete.")

    before = states()
    try:
        yield
    except (InputError, FileNotFoundError):
        check()  # A half-written file looks broken, but a retry may succeed.
        raise
    check()
