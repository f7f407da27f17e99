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

from lgda.tasks.cache.credentials import mask

# A command's result, and the lines that tell a person of it.
Output = tuple[object, Iterable[str]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def command(function: Callable[..., Output]) -> click.Command:
    """Make a command that prints its lines or, with --json, its result."""

    @wraps(function)
    def run_and_show(as_json: bool, **flags: Any) -> None:
        # Standard output is for the result, whatever a library prints meanwhile.
        with redirect_stdout(sys.stderr):
            result, lines = function(**flags)
        show(result, lines, as_json)

    return json_option(click.command()(run_and_show))


def show(result: object, lines: Iterable[str], as_json: bool) -> None:
    text = json.dumps(result) if as_json else "\n".join(lines)
    # A console with a legacy code page cannot show every label.
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(printable(f"Warning: {warning}"), err=True)


def command_line(*arguments: str) -> str:
    """Spell an lgda command for the user's shell, where the environment may not be activated."""
    beside_python = Path(sys.executable).with_name("lgda")
    needs_path = not shutil.which("lgda") and beside_python.exists()
    return shlex.join(
        [short_path(str(beside_python)) if needs_path else "lgda", *map(mask, arguments)]
    )


def training_command(data: str, **flags: Any) -> str:
    """Spell `lgda run` with those of the flags that have a value."""
    arguments = []
    for name, value in flags.items():
        for each in value if isinstance(value, tuple) else filter(None, [value]):
            arguments += [f"--{name.replace('_', '-')}", str(each)]
    return command_line("run", data, *arguments)


def short_path(path: str) -> str:
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path


def printable(line: str) -> str:
    """Blank out control characters, so that the user's data cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)
