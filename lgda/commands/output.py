"""How the commands print their results."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lgda.commands.terminal import Block, render, showing_work
from lgda.tasks.cache.credentials import mask

# A command's result, and what tells a person of it.
Output = tuple[object, Iterable[Block]]

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as JSON, for a program to read."
)


def command(function: Callable[..., Output]) -> click.Command:
    """Make a command that prints its summary or, with --json, its result."""

    @wraps(function)
    def run_and_show(as_json: bool, **flags: Any) -> None:
        # Standard output is for the result, whatever a library prints meanwhile.
        with showing_work(keep_status=flags.get("verbose", False)), redirect_stdout(sys.stderr):
            result, summary = function(**flags)
        show(result, summary, as_json)

    return json_option(click.command()(run_and_show))


def show(result: object, summary: Iterable[Block], as_json: bool) -> None:
    text = json.dumps(result) if as_json else render(summary)
    # A console with a legacy code page cannot show every label.
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def paragraphs(*parts: Iterable[Block]) -> list[Block]:
    """Put an empty line between those parts that have anything to show."""
    return [block for part in map(list, parts) if part for block in ("", *part)][1:]


def command_line(*arguments: str, **flags: Any) -> str:
    """Spell an lgda command for the user's shell, with those of the flags that have a value."""
    words = list(arguments)
    for name, value in flags.items():
        for each in value if isinstance(value, tuple) else filter(None, [value]):
            words += [f"--{name.replace('_', '-')}", str(each)]
    beside_python = Path(sys.executable).with_name("lgda")
    needs_path = not shutil.which("lgda") and beside_python.exists()  # No environment is active.
    return shlex.join([short_path(beside_python) if needs_path else "lgda", *map(mask, words)])


def short_path(path: str | Path) -> str:
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else str(path)
