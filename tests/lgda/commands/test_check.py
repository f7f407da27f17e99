import json
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from lgda.commands.check import check
from lgda.commands.options import reading_options, text_options


def run(*args, command=check):
    return CliRunner().invoke(command, list(map(str, args)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("flags", "task", "label"),
    [([], "single", "rating"), (["--label", "aspects"], "multi", "aspects")],
)
def test_the_sample_reads_without_a_warning(flags, task, label):
    report = json.loads(run("sample", "--json", *flags).stdout)
    assert (report["text_columns"], report["label_columns"]) == (["review"], [label])
    assert (report["task"], report["warnings"]) == (task, [])


def test_people_are_shown_what_is_wrong_and_where(tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_text("body,tags,split\nHelp,a|b,train\n,a,train\nHelp,a,test\nThanks,,test\nHm,b,\n")
    result = run(path)
    assert result.stdout.splitlines() == [
        "Text column   'body'",
        "Label column  'tags'",
        "Task          any number of tags for each text, from a set of 2",
        "Rows          4 usable, 1 skipped",
        "Skipped       1 with no text: line 3",
        "Split         1 train, 2 test",
        "Length        2 to 6 characters, median 4",
        "Duplicates    1 row with the same text as an earlier row: line 2 and line 4",
        "Conflicts     1 text with conflicting labels: line 2 and line 4",
        "Too rare      'a', 'b' (fewer than 5 rows)",
        "Untagged      1 row",
        "",
        "Label  Rows  Share",
        "a         2  50.0%",
        "b         2  50.0%",
    ]
    assert "Warning: Skipped 1 row with no text: line 3." in result.stderr


def test_a_refusal_is_one_message_and_status_2(tmp_path):
    path = tmp_path / "empty.csv"
    path.touch()
    command = [sys.executable, "-m", "lgda", "check", path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"Error: {path} is empty: it has no rows. Export it again.\n"


def test_a_command_gets_only_the_flags_given():
    @click.command()
    @reading_options
    @click.option("--seed", default=1)
    def labelled(reading, seed):
        click.echo([reading, seed])

    @click.command()
    @text_options
    def unlabelled(reading):
        click.echo(reading)

    flags = ["--text", "a", "--text", "b", "--label-separator", " "]
    assert (
        run(*flags, command=labelled).stdout
        == "[{'text': ('a', 'b'), 'label_separator': ' '}, 1]\n"
    )
    assert run(command=unlabelled).stdout == "{}\n"
    assert run("--label", "a", command=unlabelled).exit_code == 2
