import io
import re
import sys

import pytest

from lgda.commands.terminal import render, showing_work, table
from lgda_core.console import showing_progress, status, warn

HOSTILE = "[/red][link=x]:smile: \x1b]0;title\x07"
AS_SHOWN = "[/red][link=x]:smile:  ]0;title"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def open_terminal(monkeypatch):
    def open_as(stream, columns):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setattr(sys, stream, terminal := Terminal())
        return terminal

    return open_as


def test_piped_output_is_plain_and_unwrapped_and_shows_users_text_as_it_is():
    long = "word " * 60 + "end"
    lines = render([HOSTILE, long, table([HOSTILE], [[HOSTILE], [long]])]).splitlines()
    assert lines == [AS_SHOWN, long, AS_SHOWN, AS_SHOWN, long]


def test_a_narrow_terminal_breaks_no_figure_path_or_command(open_terminal):
    open_terminal("stdout", 30)
    path, command = "a-folder/" * 6, "  lgda predict latest reviews.csv --out predictions.csv"
    headings = ["Metric", "Model", "95% interval", "Guessing"]
    scores = table(headings, [["Balanced accuracy", "84.1%", "80.0% to 87.2%", "25.0%"]])
    text = re.sub(r"\x1b\[\d+m", "", render([scores, f"The model is in {path}", command]))
    *others, second_last, last = text.splitlines()
    assert (second_last, last) == (path, command)
    assert "  95% interval  80.0% to 87.2%" in others
    assert max(map(len, others)) <= 30


@pytest.mark.parametrize("verbose", [False, True])
def test_a_terminal_keeps_warnings_and_only_verbose_keeps_the_stages_lines(open_terminal, verbose):
    terminal = open_terminal("stderr", 80)
    with showing_work(keep_status=verbose):
        status("read      cached")
        with showing_progress("network") as progress:
            progress(1, 2, HOSTILE)
            warn(HOSTILE)
        status("evaluate  cached")
    written = terminal.getvalue()
    assert f"Warning: {AS_SHOWN}\n" in written
    assert ("\x1b[2Kread      cached\n" in written) == verbose
    assert "\x1b]" not in written
