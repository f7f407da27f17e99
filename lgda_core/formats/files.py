"""Opens files for the readers and writers, and decodes text, gzipped or not, in bounded chunks."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import filetype
import pyarrow as pa
import webencodings

from lgda_core.errors import InputError
from lgda_core.formats import limits
from lgda_core.formats.headers import HeaderHints
from lgda_core.formats.rows import peek

Line = tuple[int, str]  # Numbered from 1, without its line end.
WriteBatch = Callable[[Sequence[pa.Array]], None]  # Appends rows, given as one array a column.

ZIP_SIGNATURE, OFFICE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# What desktops and tools leave beside the data.
LITTER = re.compile(
    r"\..*|~\$.*|__MACOSX|_SUCCESS|Thumbs\.db|desktop\.ini|(README|LICEN[CS]E)(\.\w+)?",
    re.IGNORECASE,
)

_CHUNK_BYTES = 1 << 18
_GZIP = b"\x1f\x8b"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a]")
_ENCODINGS = (
    *(("cp1252", "Western Windows"), ("mac_roman", "older Macs"), ("cp850", "DOS")),
    *(("cp1251", "Cyrillic"), ("gbk", "Chinese"), ("shift_jis", "Japanese")),
)
# These can spell half of a surrogate pair, which no table can store.
_ESCAPE_CODECS = ("unicode-escape", "raw-unicode-escape", "utf-7", "punycode")
# filetype has no signature for these, or would name them in a way that misleads.
_OTHER_SIGNATURES = {
    b"%PDF-": "a PDF",
    OFFICE_SIGNATURE: "a gzipped Office file",
    b"ARROW1": "an Arrow file",
    ZIP_SIGNATURE: "a gzipped workbook or zip archive",
    b"PAR1": "a gzipped Parquet file",
}


@dataclass
class InputFile:
    """Holds what a reader gets: binary formats use `stream`, text formats `chunks` or `lines`."""

    path: Path  # For messages. A file in a zip archive has the archive for its folder.
    stream: BinaryIO
    size: int  # On the user's disk, in bytes.
    encoding: str
    sheet: str
    hints: HeaderHints

    @cached_property
    def _decoded(self) -> tuple[list[str], Iterator[str]]:
        return peek(decode(self.path, self.stream, self.encoding), 1)

    def starts_with(self, signature: bytes) -> bool:
        self.stream.seek(0)
        start = self.stream.read(len(signature))
        self.stream.seek(0)
        return start == signature

    def start(self) -> str:
        """Return the first chunk of text, without consuming it."""
        return "".join(self._decoded[0])

    def chunks(self) -> Iterator[str]:
        return self._decoded[1]

    def lines(self) -> Iterator[Line]:
        return split_lines(self.path, self.chunks())


@dataclass(frozen=True)
class TableProfile:
    """Holds what a first pass over a table found. Some formats limit these sizes."""

    schema: pa.Schema
    rows: int
    longest_cell: int  # In characters.
    warnings: list[str]
    longest_place: str = "A row"


@dataclass(frozen=True)
class OutputFile:
    """Holds what a writer gets. It writes to `draft`, which is then renamed to `path`."""

    path: Path
    draft: Path
    schema: pa.Schema

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """Open the draft for UTF-8 text, which is gzipped if `path` ends in .gz."""
        with self.draft.open("wb") as file:
            stream: Any = file
            if is_gzipped(self.path):
                stream = gzip.GzipFile(self.path.name, "wb", compresslevel=6, fileobj=file, mtime=0)
            with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
                yield text


def ending(path: Path) -> str:
    """Return a file's ending in lower case, with no dot and no .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix.removeprefix(".")


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def open_file(path: Path) -> io.BufferedReader:
    try:
        return path.open("rb")
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Check its permissions.") from error


def decode(path: Path, file: BinaryIO, encoding: str) -> Iterator[str]:
    """Yield a file's text in chunks, with every line end as \\n."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    try:
        chunks, _ = webencodings.iter_decode(_byte_chunks(path, file), _codec(encoding), "strict")
        for index, chunk in enumerate(chunks):
            if index == 0:
                _refuse_binary(path, chunk[:4096])
            text = newlines.decode(chunk)
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        tried = codecs.lookup(encoding).name.replace("-", "_")
        others = (f"{name} ({use})" for name, use in _ENCODINGS if name != tried)
        raise InputError(
            f"{path}, line {line} is not text in {encoding}. If the file is not binary, name its "
            f"encoding with --encoding, such as {', '.join(others)}."
        ) from error


def split_lines(path: Path, chunks: Iterable[str]) -> Iterator[Line]:
    count, unfinished = 0, ""
    for index, chunk in enumerate(chunks):
        if index == 0 and path.is_file():
            _count_lines_if_many(path, chunk)
        *lines, unfinished = (unfinished + chunk).split("\n")
        yield from enumerate(lines, count + 1)
        count += len(lines)
        if len(unfinished) > limits.MAX_RECORD_CHARACTERS:
            raise InputError(
                f"{path}, line {count + 1} is longer than the limit of "
                f"{limits.MAX_RECORD_CHARACTERS:,} characters. Put each row on a line of its own."
            )
        check_row_count(path, count, "lines")
    if unfinished:
        yield count + 1, unfinished


def _count_lines_if_many(path: Path, start: str) -> None:
    """Count the lines first if they may pass the limit, which is far quicker than parsing."""
    if start.count("\n") * path.stat().st_size > limits.MAX_ROWS * len(start) / 2:
        count = 0
        with path.open("rb") as file:
            for chunk in _byte_chunks(path, file):
                count += chunk.count(b"\n")
                check_row_count(path, count, "lines")


def check_row_count(path: Path, count: int, unit: str) -> None:
    if count > limits.MAX_ROWS:
        raise InputError(
            f"{path} has more than the limit of {limits.MAX_ROWS:,} {unit}. Use a part."
        )


def check_unpacked_size(
    path: Path,
    unpacked: int,
    packed: int,
    limit: int,
    ratio_applies_from: int = limits.RATIO_APPLIES_FROM_BYTES,
) -> None:
    if unpacked > limit:
        raise InputError(
            f"{path} unpacks to more than the limit of {limit // 10**9} GB. Use a part of it."
        )
    if unpacked > max(ratio_applies_from, packed * limits.MAX_PACKING_RATIO):
        raise InputError(
            f"{path} unpacks to more than {limits.MAX_PACKING_RATIO} times its size, which is "
            "the limit. If it does hold texts, give them uncompressed."
        )


def _codec(name: str) -> webencodings.Encoding:
    try:
        "".encode(name)  # Refuses codecs that are not for text, such as hex.
        codec = codecs.lookup(name)
        if codec.name in _ESCAPE_CODECS:
            raise LookupError(name)
        return webencodings.Encoding(name, codec)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding {name!r} is not known. Usual ones are utf-8, cp1252, gbk and shift_jis."
        ) from error


def _byte_chunks(path: Path, file: BinaryIO) -> Iterator[bytes]:
    is_packed = file.read(len(_GZIP)) == _GZIP
    file.seek(0)
    if is_packed:
        # Read ahead, so that a gzip bomb is refused before any row is parsed.
        ahead = 2 + limits.RATIO_APPLIES_FROM_BYTES // _CHUNK_BYTES
        first, chunks = peek(_unpack(path, file), ahead)
    else:
        first, chunks = peek(iter(lambda: file.read(_CHUNK_BYTES), b""), 1)
    _refuse_other_formats(path, first[0] if first else b"")
    return chunks


def _unpack(path: Path, file: BinaryIO) -> Iterator[bytes]:
    stream = gzip.GzipFile(fileobj=file)
    try:
        while chunk := stream.read(_CHUNK_BYTES):
            check_unpacked_size(path, stream.tell(), file.tell(), limits.MAX_UNPACKED_BYTES)
            yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path} is a gzip file that is damaged or cut short ({error}). Fetch it again."
        ) from error


def _refuse_other_formats(path: Path, start: bytes) -> None:
    if kind := _binary_kind(start):
        raise InputError(
            f"{path} is {kind}, not text. Save its rows as CSV, JSON Lines, Parquet or xlsx."
        )


def _binary_kind(start: bytes) -> str | None:
    for signature, kind in _OTHER_SIGNATURES.items():
        if start.startswith(signature):
            return kind
    # Some signatures are just letters: alone, filetype takes a column named BMI for a bitmap.
    if _CONTROL_CHARACTER.search(start[:64].decode("latin-1")) and (found := filetype.guess(start)):
        is_image = found.mime.startswith("image/")
        return f"a {found.extension.upper()} image" if is_image else f"a .{found.extension} file"
    return None


def _refuse_binary(path: Path, start: str) -> None:
    # Exports do leave the odd NUL in a text, so a few control characters prove nothing.
    if len(_CONTROL_CHARACTER.findall(start)) > 4 + len(start) // 4:
        raise InputError(
            f"{path} is binary, not text. Save its rows as CSV, JSON Lines, Parquet or xlsx; or, "
            "if it is UTF-16 with no byte order mark, give --encoding utf-16-le."
        )
