"""`lgda check` shows what would be read from a file, and what is wrong with it."""

from collections.abc import Iterator
from typing import Any

from lgda.commands.options import data_argument, reading_options
from lgda.commands.output import Output, command
from lgda.commands.terminal import Block, table
from lgda_core.console import warn
from lgda_core.label_scheme import LabelScheme
from lgda_core.settings.schema import ReadSettings
from lgda_core.stage_reports import ReadReport

_MOST_LABELS_SHOWN = 30


@command
@data_argument
@reading_options
def check(data: str, **flags: Any) -> Output:
    """Show what would be read from DATA, and what is wrong with it."""
    from lgda.tasks.cache.sources import locate_data
    from lgda_core.dataset.read import check_dataset

    reading = ReadSettings(**flags["reading"])
    report = check_dataset(locate_data(data, reading.query), reading)
    warn(*report["warnings"])
    return report, _lines(report)


def _lines(report: ReadReport) -> Iterator[Block]:
    yield table(["", ""], _facts(report))
    labels = sorted(report["labels"].items(), key=lambda entry: -entry[1])
    scheme, rows = LabelScheme(report.get("names", {})), []
    for label, count in labels[:_MOST_LABELS_SHOWN]:
        title = scheme.title(label)
        shown = title if title.isprintable() else repr(title)
        rows.append((shown, f"{count:,}", f"{count / report['rows']['usable']:.1%}"))
    if rows:
        yield from ("", table(["Label", "Rows", "Share"], rows, "<>>"))
    if rest := labels[_MOST_LABELS_SHOWN:]:
        yield f"There are {len(rest):,} more labels. --json lists them all."


def _facts(report: ReadReport) -> Iterator[tuple[str, str]]:
    from lgda_core.dataset.report import RARE_BELOW, some_places
    from lgda_core.formats.rows import counted, listing

    rows, lengths = report["rows"], report["characters"]
    kind = "one label" if report["task"] == "single" else "any number of tags"
    yield "Text column", listing(report["text_columns"])
    yield "Label column", listing(report["label_columns"]) or "none"
    yield "Task", f"{kind} for each text, from a set of {len(report['labels']):,}"
    yield "Rows", f"{rows['usable']:,} usable, {rows['skipped']:,} skipped"
    for reason, skipped in report["skipped"].items():
        yield "Skipped", f"{skipped['count']:,} with {reason}: {some_places(skipped)}"
    if "corrected" in report:
        yield "Corrected", counted(report["corrected"], "row")
    if splits := report["splits"]:
        yield "Split", ", ".join(f"{count:,} {name}" for name, count in splits.items())
    yield "Length", "{shortest:,} to {longest:,} characters, median {median:,}".format(**lengths)
    for heading, found, noun, what in (
        ("Duplicates", report["duplicates"], "row", "with the same text as an earlier row"),
        ("Conflicts", report["conflicts"], "text", "with conflicting labels"),
    ):
        fact = f"{counted(found['count'], noun)} {what}: {some_places(found)}"
        yield heading, fact if found["count"] else "none"
    if rare := report["rare_labels"]:
        yield "Too rare", f"{listing(rare)} (fewer than {RARE_BELOW} rows)"
    if report["task"] == "multi":
        yield "Untagged", counted(report["untagged"], "row")
