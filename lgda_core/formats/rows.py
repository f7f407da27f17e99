"""Defines Table, the stream of numbered rows that every reader returns, and cleans cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from lgda_core.errors import InputError
from lgda_core.formats.limits import MAX_COLUMNS, MAX_TEXT_CHARACTERS
from lgda_core.formats.nested import field_of, nested_paths
from lgda_core.formats.strings import clean_string
from lgda_core.label_scheme import shorten
from lgda_core.personal_data.redaction import KINDS, redact

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
Cells = dict[str, Any]  # By column name. An absent key is an empty cell.
Row = tuple[int, Cells]  # With its line or row number, as an editor would show it.

HEAD_ROWS, _HEAD_CHARACTERS = 1000, 30_000_000


class Table:
    """Streams the rows of one file, once. `head` also keeps the first, for choosing columns."""

    def __init__(
        self,
        name: str,
        rows: Iterator[Row],
        columns: Iterable[str] = (),
        unit: str = "line",
        *,
        has_header: bool = True,
        schema: "pa.Schema | None" = None,
        warnings: list[str] | None = None,
    ) -> None:
        self.name = name
        self.unit = unit
        self.has_header = has_header
        self.schema = schema
        self.warnings = [] if warnings is None else warnings  # May grow as rows are read.
        head = next(batched(rows, HEAD_ROWS, _HEAD_CHARACTERS, size_of), [])
        self.rows: Iterator[Row] = chain(head, rows)
        self.head = [cells for _, cells in head]
        self.columns = list(dict.fromkeys(chain(columns, *self.head)))
        check_width(name, len(self.columns))

    @cached_property
    def paths(self) -> list[str]:
        """The dotted paths of the fields that are nested in the first rows' cells."""
        return [path for path in nested_paths(self.head) if path not in self.columns]

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def text_of(self, number: int, cells: Cells, columns: tuple[str, ...]) -> str:
        """Return a row's text, with each of `columns` on a line of its own."""
        text = "\n".join(filter(None, [clean_text(field_of(cells, name)) for name in columns]))
        if len(text) > MAX_TEXT_CHARACTERS:
            raise text_too_long(self.place(number))
        return text


def text_as_typed(cells: Cells, columns: tuple[str, ...]) -> str:
    """Join a row's texts with their own spaces and line ends, for offsets into them."""
    typed = (field_of(cells, name) for name in columns)
    texts = (cell if isinstance(cell, str) else clean_text(cell) for cell in typed)
    return "\n".join(filter(None, texts))


def size_of(row: Row) -> int:
    """Count the characters in a row's cells, and in the fields nested in them."""
    sized = (cell for cell in row[1].values() if isinstance(cell, str | bytes | list | dict))
    return sum(len(cell if isinstance(cell, str | bytes) else str(cell)) for cell in sized)


def peek(items: Iterable[T], count: int) -> tuple[list[T], Iterator[T]]:
    """Return the first items, and an iterator that still starts with them."""
    remaining = iter(items)
    first = list(islice(remaining, count))
    return first, chain(first, remaining)


def batched(
    items: Iterable[T], most_items: int, most_size: int, size_of: Callable[[T], int]
) -> Iterator[list[T]]:
    """Yield lists of items. A list ends at `most_items`, or once its sizes pass `most_size`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == most_items or size > most_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def check_width(place: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{place} has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Export only the columns that are needed."
        )


def text_too_long(place: str) -> InputError:
    return InputError(
        f"{place} has a text longer than the limit of {MAX_TEXT_CHARACTERS:,} characters. "
        "Shorten it, or split it over several rows."
    )


def unnamed_column(position: int) -> str:
    return f"column {position}"


def column_names(header: Iterable[Any]) -> list[str]:
    """Return a unique name for every column, so that none hides another."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = clean_text(cell) or unnamed_column(position)
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)


def new_names(own: Iterable[str], added: Sequence[str]) -> dict[str, str]:
    """Put `input_` before each of the user's names that an added column takes."""
    own = list(own)
    taken, renamed = {*own, *added}, {}
    for name in filter(added.__contains__, own):
        renamed[name] = name
        while renamed[name] in taken:
            renamed[name] = f"input_{renamed[name]}"
        taken.add(renamed[name])
    return renamed


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or cell != cell  # NaN is how data frames spell a missing value.


def clean_text(cell: Any) -> str:
    """Convert a cell to a trimmed string that is the same for every format and system."""
    return clean_string(cell if isinstance(cell, str) else _to_string(cell))


def _to_string(cell: Any) -> str:
    if hasattr(cell, "tolist"):  # numpy's numbers and arrays, in a frame.
        return clean_text(cell.tolist())
    if is_blank(cell):
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, list):
        return " ".join(map(clean_text, cell))
    return str(cell)


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quote names for a message, cut short if they are many or long."""
    names = list(names)
    first = [redact(name, KINDS) for name in names[:most]]  # Once cut, a value would not be found.
    shown = ", ".join(repr(shorten(name, 60)) for name in first)
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def first_warnings(warnings: list[str], most: int = 10) -> list[str]:
    if len(warnings) <= most:
        return warnings
    return [*warnings[:most], f"{len(warnings) - most:,} more warnings are not shown."]
