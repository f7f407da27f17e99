"""Opens a file for the readers, and decodes its text, gzipped or not, in bounded chunks."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lgda_core.errors import InputError
from lgda_core.formats import limits
from lgda_core.formats.rows import peek

Line = tuple[int, str]  # Numbered from 1, without its line end.

ZIP_SIGNATURE, OFFICE_SIGNATURE, _GZIP_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
# Files that desktops and tools leave beside the data.
IGNORED_NAMES = re.compile(
    r"\..*|~\$.*|__MACOSX|_SUCCESS|Thumbs\.db|desktop\.ini|dataset_infos?\.json"
    r"|(README|LICEN[CS]E)(\.\w+)?|.*\.label-list\.csv",
    re.IGNORECASE,
)

_CHUNK_BYTES = 1 << 18
_USUAL_ENCODINGS = ("cp1252", "mac-roman", "cp850", "cp1251", "gbk", "shift_jis", "utf-16-le")
# These can spell half of a surrogate pair, which no table can store.
_ESCAPE_CODECS = ("unicode-escape", "raw-unicode-escape", "utf-7", "punycode")


@dataclass
class InputFile:
    """Holds what a reader gets: binary formats use `stream`, text formats `chunks` or `lines`."""

    path: Path  # For messages. A file in a zip archive has the archive for its folder.
    stream: io.BufferedIOBase
    size: int  # On the user's disk, in bytes.
    encoding: str

    def starts_with(self, signature: bytes) -> bool:
        self.stream.seek(0)
        start = self.stream.read(len(signature))
        self.stream.seek(0)
        return start == signature

    @cached_property
    def start(self) -> str:
        return next(self._decode(), "")

    def chunks(self) -> Iterator[str]:
        """Yield the text from its start, with every line end as \\n."""
        if not self.starts_with(_GZIP_SIGNATURE):
            return self._decode()
        # Read ahead, so that a gzip bomb is refused before any row is parsed.
        return peek(self._decode(), 2 + limits.RATIO_APPLIES_FROM_BYTES // _CHUNK_BYTES)[1]

    def lines(self) -> Iterator[Line]:
        # Count the lines first if they may pass the limit, which is far quicker than parsing.
        if self.start.count("\n") * self.size > limits.MAX_ROWS * len(self.start) / 2:
            limits.check_rows(self.path, sum(chunk.count("\n") for chunk in self.chunks()), "lines")
        count, unfinished = 0, ""
        for chunk in self.chunks():
            *lines, unfinished = (unfinished + chunk).split("\n")
            yield from enumerate(lines, count + 1)
            count += len(lines)
            if len(unfinished) > limits.MAX_RECORD_CHARACTERS:
                raise InputError(
                    f"{self.path}, line {count + 1} is longer than the limit of "
                    f"{limits.MAX_RECORD_CHARACTERS:,} characters. Put each row on its own line."
                )
            limits.check_rows(self.path, count, "lines")
        if unfinished:
            yield count + 1, unfinished

    def _decode(self) -> Iterator[str]:
        first, chunks = peek(self._unpack(), 1)
        encoding = _choose_encoding(b"".join(first), self.encoding)
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line = 1
        try:
            for text in map(newlines.decode, codecs.iterdecode(chunks, encoding)):
                # UTF-16 with no byte order mark is valid UTF-8, in which every other byte is NUL.
                if line == 1 and text.count("\0", 0, 32) > 3:
                    raise UnicodeError
                line += text.count("\n")
                yield text
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            others = ", ".join(name for name in _USUAL_ENCODINGS if name != encoding)
            raise InputError(
                f"{self.path}, line {line} is not text in {encoding}. If the file is text, give "
                f"--encoding, such as {others}. If it is binary, such as a PDF or an image, "
                "save its rows as CSV, JSON Lines, Parquet or xlsx."
            ) from error

    def _unpack(self) -> Iterator[bytes]:
        is_packed = self.starts_with(_GZIP_SIGNATURE)
        stream = gzip.GzipFile(fileobj=self.stream, mode="rb") if is_packed else self.stream
        try:
            while chunk := stream.read(_CHUNK_BYTES):
                if is_packed:
                    limits.check_unpacked(self.path, stream.tell(), self.stream.tell())
                yield chunk
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise damaged(self.path, "a gzip file", error) from error


@contextmanager
def open_input(path: Path, encoding: str = "utf-8") -> Iterator[InputFile]:
    try:
        stream = path.open("rb")
    except PermissionError as error:
        raise InputError(f"You do not have permission to read {path}.") from error
    with stream:
        yield InputFile(path, stream, path.stat().st_size, encoding)


def ending(path: Path) -> str:
    """Return a file's ending in lower case, with no dot and no .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix.removeprefix(".")


def damaged(path: Path, kind: str, cause: object) -> InputError:
    said = " ".join(str(cause).split())[:200]
    return InputError(f"{path} is {kind} that is damaged or cut short ({said}). Export it again.")


def _choose_encoding(start: bytes, asked: str) -> str:
    """Use the encoding of the byte order mark if there is one, and else --encoding."""
    try:
        "".encode(asked)  # Refuses codecs that are not for text, such as hex.
        if (name := codecs.lookup(asked).name) in _ESCAPE_CODECS:
            raise LookupError(asked)
    except (LookupError, ValueError) as error:
        usual = ", ".join(_USUAL_ENCODINGS)
        raise InputError(f"--encoding {asked!r} is not known. Try one of {usual}.") from error
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else name
