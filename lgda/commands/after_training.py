"""`lgda evaluate`, `monitor` and `suggest` set a saved model against a file."""

from collections.abc import Iterator
from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    count_option,
    data_argument,
    model_argument,
    model_options,
    naming_options,
    new_only_options,
    options_for_reading,
    out_option,
    overwrite_option,
    text_options,
)
from lgda.commands.output import Output, command, command_line, paragraphs, short_path
from lgda.commands.summary import alarm_lines, drift_table, quoted, score_table
from lgda.commands.terminal import Block, table
from lgda_core.console import warn
from lgda_core.evaluation.results import EvaluateResult
from lgda_core.label_scheme import LabelScheme
from lgda_core.monitoring.results import MonitorResult
from lgda_core.settings.objectives import METRIC_NAMES

_MOST_LINES = 8

_page_option = out_option(
    "FILE.html", "Also write the report here. The name may hold {date} and {time}."
)


@command
@model_argument
@data_argument
@click.option("--against", metavar="MODEL", help="Compare it with this other model.")
@click.option("--against-column", metavar="COLUMN", help="Compare it with this column's answers.")
@click.option("--by", metavar="COLUMN", help="Also score the rows of each value of this column.")
@_page_option
@options_for_reading(
    "text", "label", "query", "label_map", "label_separator", "encoding", "sheet", "redact"
)
@naming_options
@model_options
def evaluate(reading: Any, **flags: Any) -> Output:
    """Score MODEL on every labelled row of DATA, and log that to MLflow."""
    facts = api.evaluate(**flags, **reading)
    warn(*facts["warnings"])
    return facts, _summarise_evaluation(facts)


@command
@model_argument
@data_argument
@_page_option
@options_for_reading("text", "query", "encoding", "sheet", "redact")
@new_only_options
@naming_options
@model_options
def monitor(reading: Any, **flags: Any) -> Output:
    """Look for new topics and drift in DATA, which needs no labels, and log that to MLflow.

    The exit status is 0 even if there is an alarm.
    """
    facts = api.monitor(**flags, **reading)
    warn(*facts["warnings"])
    return facts, _summarise_traffic(facts) if facts["rows"] else ["No new rows."]


@command
@model_argument
@data_argument
@count_option("--rows", 100, "How many rows to pick.")
@out_option("FILE", "Where to write. Its ending, such as .xlsx, sets the format.", required=True)
@overwrite_option
@text_options
@model_options
def suggest(reading: Any, **flags: Any) -> Output:
    """Write the rows of DATA that are most worth labelling, with an empty column `label`."""
    from lgda_core.dataset.labels.label_list import list_beside

    facts = api.suggest(**flags, **reading)
    warn(*facts["warnings"])
    next_run = command_line(
        "run",
        "FOLDER",
        label_list=list_beside(flags["out"]),
        text=reading.get("text"),
        # A run would apply any --encoding, --sheet or --query to its labelled rows too.
        unlabelled=None if reading.keys() - {"text"} else flags["data"],
        workspace=flags["workspace"],
    )
    return facts, [
        f"Wrote {facts['rows']:,} rows to {facts['out']}",
        "Fill in the column `label`, and put the file in a folder with your earlier labelled rows. "
        "Then train on that folder:",
        f"  {next_run}",
    ]


def _summarise_evaluation(facts: EvaluateResult) -> list[Block]:
    scheme = LabelScheme({it["label"]: it["name"] for it in facts["labels"] if "name" in it})
    scored = sorted((each for each in facts["labels"] if each["rows"]), key=lambda it: it["f1"])
    weakest = [
        (scheme.title(each["label"], 40), f"{each['rows']:,}", f"{each['f1']:.1%}")
        for each in scored[:_MOST_LINES]
    ]
    return paragraphs(
        [score_table(facts, f"On {facts['rows']:,} rows", set())],
        [table(["The weakest labels", "Rows", "F1"], weakest, "<>>")],
        _confusions(facts, scheme),
        _slices(facts),
        _against(facts),
        _places(facts),
    )


def _confusions(facts: EvaluateResult, scheme: LabelScheme) -> Iterator[Block]:
    rows = []
    for pair in facts["confusions"]:
        true, given = (scheme.title(it or "no tag") for it in (pair["label"], pair["prediction"]))
        rows.append((f"{pair['rows']:,}", f"The label is {true}, but the model said {given}:"))
        rows.append(("", quoted(pair["examples"][0])))
    if rows:
        yield table(["Rows", "The commonest mistakes"], rows, ">")


def _slices(facts: EvaluateResult) -> Iterator[Block]:
    metric = "micro_f1" if "micro_f1" in facts["metrics"] else "macro_f1"
    rows = [
        (part["value"][:40] or "(empty)", f"{part['rows']:,}", f"{part['metrics'][metric]:.1%}")
        for part in facts.get("slices", [])[:_MOST_LINES]
    ]
    if rows:
        yield table(["The weakest slices", "Rows", METRIC_NAMES[metric]], rows, "<>>")


def _against(facts: EvaluateResult) -> Iterator[str]:
    if rival := facts.get("against"):
        yield f"The model was compared with {rival['name']}. {rival['verdict']}"
        count = sum(rival["differing"].values())
        yield f"The {count:,} rows on which they differ are in {short_path(rival['differences'])}"


def _summarise_traffic(facts: MonitorResult) -> list[Block]:
    opening = f"Read {facts['rows']:,} texts."
    if (accuracy := facts["estimated_accuracy"]) is not None:
        opening += f" The model's accuracy on them is estimated at {accuracy:.1%}."
    topics = [
        [
            f"A new topic has {topic['rows']:,} texts, about: {', '.join(topic['words'])}",
            *(f"  {quoted(text)}" for text in topic["examples"][:3]),
        ]
        for topic in facts["topics"][:_MOST_LINES]
    ]
    drift, alarms = drift_table(facts["drift"]), alarm_lines(facts["alarms"])
    return paragraphs([opening], drift, *topics, alarms, _places(facts))


def _places(facts: EvaluateResult | MonitorResult) -> Iterator[str]:
    yield f"Report: {short_path(facts['report'])}"
    if facts["run_id"]:
        yield f"MLflow run: {facts['run_id']}"
