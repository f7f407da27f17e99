"""The README and the manual name only pages, commands, flags and benchmarks that exist."""

import re
import tomllib
from pathlib import Path

import pytest

from lgda.cli import cli
from lgda.commands.schedule import JOBS

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)$", prose, flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_commands_take_the_flags_shown(page):
    text = page.read_text()
    blocks = "".join(re.findall(r"(?s)```(?:sh|console)\n(.*?)```", text))
    lines = [*re.findall(r"(?m)^(?:\$ )?(lgda .*)", blocks), *re.findall(r"`(lgda [^`]*)`", text)]
    for name, arguments in re.findall(r"(?m)^lgda ([a-z]+)([^#\n]*)", "\n".join(lines)):
        commands = [cli.commands[name], *(JOBS.values() if name == "schedule" else ())]
        known = {flag for each in commands for parameter in each.params for flag in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", arguments)) <= known, name


@each_page
def test_benchmarks_exist(page):
    for name in re.findall(r"\bbenchmarks\.(\w+)", page.read_text()):
        assert (ROOT / "benchmarks" / f"{name}.py").exists()


def test_the_changelog_starts_with_the_present_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())[1] == version
