"""The README's and the tutorial's commands, taken from those pages and run in their order."""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

from lgda.cli import cli
from tests.processes import LGDA

ROOT = Path(__file__).parents[3]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"


def commands_in(page):
    """A `sh` block has only commands. A `console` block has a prompt before each, and output."""
    for kind, block in re.findall(r"(?s)```(sh|console)\n(.*?)```", page.read_text()):
        yield from block.splitlines() if kind == "sh" else re.findall(r"(?m)^\$ (.*)", block)


def shell(line, folder="."):
    done = subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, (line, done.stderr)
    return done.stdout


def start_server(arguments, servers):
    """Give its address. Port 8000 may be taken."""
    process = subprocess.Popen([*LGDA, *arguments, "--port", "0"], stderr=subprocess.PIPE)
    servers.enter_context(process)
    servers.callback(process.terminate)
    return re.search(r"127\.0\.0\.1:\d+", process.stderr.readline().decode())[0]


def test_the_readme_and_the_tutorial_can_be_followed(prefect_url, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(ROOT / "data")
    address = ""
    with ExitStack() as servers:
        for line in [*commands_in(README), *commands_in(TUTORIAL)]:
            program, *arguments = shlex.split(line, comments=True)
            if program == "make":
                # Installing and testing are what got us here, so only its call of lgda is run.
                steps = shell(shlex.join(["make", "--dry-run", *arguments]), ROOT)
                if call := re.search(r"(?m)^\.venv/bin/(lgda .*)", steps):
                    program, *arguments = shlex.split(call[1])
            if program in ("make", "source"):
                continue
            if program == "curl":
                answer = json.loads(shell(line.replace("localhost:8000", address)))
            elif program != "lgda":
                shell(line)
            elif arguments[0] == "serve":
                address = start_server(arguments, servers)
            elif arguments[0] == "ui":  # It is slow to start, and has a test of its own.
                cli.commands["ui"].make_context("ui", arguments[1:])
            else:
                if arguments[0] == "run" and "--recipe" not in arguments:
                    arguments += ["--recipe", "fast"]  # The default downloads an encoder.
                done = command(*arguments)
                assert done.returncode == 0, (line, done.stderr)

    assert len(Path("predictions.csv").read_text().splitlines()) == 101
    assert (answer["prediction"], answer["version"]) == ("1", 1)
