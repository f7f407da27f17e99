"""The flags that say how to read a file, shared by every command that reads one."""

import functools
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]

# Keyed by the field of ReadSettings that each one sets.
_OPTIONS = {
    "text": click.option(
        "--text",
        multiple=True,
        metavar="COLUMN",
        help="The text column, by name or number from 1. Repeat it to join several.",
    ),
    "label": click.option(
        "--label",
        multiple=True,
        metavar="COLUMN",
        help="The label column, by name or number from 1. Repeat it for tags in several columns.",
    ),
    "summary": click.option(
        "--summary",
        metavar="COLUMN",
        help="The column of summaries, for the models that train on them.  [default: summary]",
    ),
    "task": click.option(
        "--task",
        type=click.Choice(["auto", "single", "multi"]),
        help="One label a text, or any number of tags. By default the data decides.",
    ),
    "label_separator": click.option(
        "--label-separator",
        metavar="S",
        help="What separates the tags in one cell, such as '#' or 'space'.",
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="The encoding, if not UTF-8: cp1252, gbk and so on."
    ),
    "date": click.option(
        "--date", metavar="COLUMN", help="A column of dates. The newest rows become the test rows."
    ),
    "group": click.option(
        "--group",
        metavar="COLUMN",
        help="Keep rows with one value here, such as a customer's, in one split.",
    ),
    "label_map": click.option(
        "--label-map",
        metavar="FILE",
        help="Rename and merge labels, by its columns `from` and `to`.",
    ),
    "corrections": click.option(
        "--corrections", metavar="FILE", help="Corrected labels, such as an audit's file."
    ),
    "id": click.option(
        "--id", metavar="COLUMN", help="The rows' ids, by which corrections are matched."
    ),
    "sheet": click.option(
        "--sheet", metavar="SHEET", help="The sheet of a workbook, by name or number from 1."
    ),
}


def reading_options(command: Command) -> Command:
    """Add the flags for labelled data. The command gets those given, as the dict `reading`."""
    return _with_options(command, list(_OPTIONS))


def text_options(command: Command) -> Command:
    """The same, for a command that reads no labels."""
    return _with_options(command, ["text", "encoding", "sheet"])


def _with_options(command: Command, fields: list[str]) -> Command:
    @functools.wraps(command)
    def gather(*args: Any, **kwargs: Any) -> Any:
        values = {field: kwargs.pop(field) for field in fields}
        reading = {field: value for field, value in values.items() if value}
        return command(*args, reading=reading, **kwargs)

    wrapped: Command = gather
    for field in reversed(fields):
        wrapped = _OPTIONS[field](wrapped)
    return wrapped
