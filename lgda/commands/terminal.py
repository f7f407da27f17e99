"""Tables and live progress, drawn by Rich. No string that reaches Rich is read as markup."""

import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TextColumn
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from lgda_core.console import Bar, Display, printable, using_display

# A string is a paragraph. One that is indented, such as a command to copy, is never wrapped.
Block = str | Text | Table
_UNLIMITED_WIDTH = 100_000


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> Table:
    """`align` has a < or > for each of the first columns. Without headings, it has no header."""
    drawn = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading, side in zip(headings, align.ljust(len(headings)), strict=True):
        justify = "right" if side == ">" else "left"
        drawn.add_column(printable(heading), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        drawn.add_row(*(printable(str(cell)) for cell in row))
    return drawn


def render(blocks: Iterable[Block]) -> str:
    """Lay the blocks out for standard output. For a file or a pipe, nothing is wrapped."""
    width = None if sys.stdout.isatty() else _UNLIMITED_WIDTH
    console = Console(width=width, markup=False, emoji=False, highlight=False, force_jupyter=False)
    with console.capture() as captured:
        for block in blocks:
            if isinstance(block, str):
                console.out(_wrap(printable(block), console.width))
            elif isinstance(block, Table):
                _print_table(console, block)
            else:
                console.print(block)
    return "\n".join(map(str.rstrip, captured.get().splitlines()))


def _wrap(line: str, width: int) -> str:
    """Rich would break a path or an address that is longer than the line."""
    if line.startswith(" "):
        return line
    return textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)


def _print_table(console: Console, drawn: Table) -> None:
    """Where figures would be broken across lines, give each row as a list instead."""
    needed = console.measure(drawn, options=console.options.update_width(_UNLIMITED_WIDTH))
    if len(drawn.columns) <= 3 or needed.maximum <= console.width:
        console.print(drawn)
        return
    first, *others = drawn.columns
    console.print(first.header)
    for name, *cells in zip(first.cells, *(column.cells for column in others), strict=True):
        pairs = zip(others, cells, strict=True)
        rows = [(f"  {column.header}", cell) for column, cell in pairs if cell]
        console.print(name, style="bold")
        console.print(table(["", ""], rows))


class _LiveDisplay(Display):
    """A spinner with the latest status, and a bar for each piece of work. All of it vanishes."""

    def __init__(self, console: Console, *, keep_status: bool) -> None:
        super().__init__()
        self._console, self._keep_status = console, keep_status
        self._spinner = Spinner("dots", "Working")
        one_line = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=console.width // 5),
            TextColumn("{task.fields[note]}", markup=False, table_column=one_line),
            console=console,
            expand=True,
        )
        self.live = Live(Group(self._spinner, self._bars), console=console, transient=True)

    def say(self, line: str) -> None:
        self._console.out(_wrap(line, self._console.width), highlight=False)

    def status(self, line: str) -> None:
        if self._keep_status:
            self.say(line)
        else:
            self._spinner.update(text=Text(line, no_wrap=True, overflow="ellipsis"))

    @contextmanager
    def bar(self, name: str) -> Iterator[Bar]:
        task = self._bars.add_task(name, total=None, note="")
        try:
            yield lambda share, note: self._bars.update(
                task, total=1, completed=share, note=f"{share:4.0%} {note}"
            )
        finally:
            self._bars.remove_task(task)


def has_live_progress() -> bool:
    return sys.stderr.isatty() and Console(stderr=True).is_interactive


@contextmanager
def showing_work(*, keep_status: bool) -> Iterator[None]:
    """Show a command's messages and progress on standard error, live if that is a terminal."""
    if has_live_progress():
        display = _LiveDisplay(Console(stderr=True), keep_status=keep_status)
        with display.live, using_display(display):
            yield
    else:
        with using_display(Display()):
            yield
