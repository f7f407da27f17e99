"""Reads fastText's format, in which each line is a text with words marked by __label__."""

import re
from collections.abc import Iterator

from lgda_core.formats.files import InputFile
from lgda_core.formats.rows import Row, Table

MARK = "__label__"
# Some published sets have a comma between label and text, with or without a space before it.
_LABEL = re.compile(rf"(?<!\S){MARK}(\S+?)(?: ?,)?(?!\S)\s*")
_LABEL_UP_TO_COMMA = re.compile(rf"(?<!\S){MARK}([^\s,]+),?\s*")
_SEPARATED_NAMES = re.compile(r"\t|\S[,;|]\S")


def is_fasttext(start: str) -> bool:
    lines = _first_lines(start) or [""]
    are_marked = [bool(_LABEL.search(line)) for line in lines]
    # A first line with no label is a text without tags, or the header of a table of such labels.
    is_sentence = len(lines[0].split()) > 2 and not _SEPARATED_NAMES.search(lines[0])
    return are_marked[0] or (is_sentence and sum(are_marked) > len(lines) / 2)


def _first_lines(start: str) -> list[str]:
    return [line for line in start.split("\n", 50)[:50] if line.strip()]


def read_fasttext(file: InputFile) -> Table:
    # A label may hold a comma, but if every one seems to, the text starts there.
    first_labels = [label for line in _first_lines(file.start) for label in _LABEL.findall(line)]
    pattern = _LABEL_UP_TO_COMMA if all("," in label for label in first_labels) else _LABEL

    def rows() -> Iterator[Row]:
        for number, line in file.lines():
            if line.strip():
                pieces = pattern.split(line.replace(f",{MARK}", f", {MARK}"))
                text, labels = "".join(pieces[::2]), pieces[1::2]
                yield number, {"text": text, "label": labels if labels[1:] else "".join(labels)}

    return Table(str(file.path), rows(), columns=["text", "label"])
