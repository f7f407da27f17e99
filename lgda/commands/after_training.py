"""`lgda evaluate`, `monitor` and `suggest` set a saved model against a file."""

from collections.abc import Iterator
from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    count_option,
    model_and_data,
    model_options,
    naming_options,
    new_only_options,
    options_for_reading,
    out_option,
    overwrite_option,
    text_options,
)
from lgda.commands.output import (
    Output,
    command,
    printable,
    short_path,
    training_command,
    warn,
)
from lgda.commands.summary import alarm_lines, drift_table, score_table
from lgda_core.evaluation.results import EvaluateResult
from lgda_core.label_scheme import LabelScheme
from lgda_core.monitoring.results import MonitorResult

_MOST_LINES = 8

_page_option = out_option("FILE.html", "Write the page here too. It may hold {date} and {time}.")


@command
@model_and_data
@click.option("--against", metavar="MODEL", help="Another model, for a paired test.")
@click.option("--against-column", metavar="COLUMN", help="Other answers, for a paired test.")
@click.option("--by", metavar="COLUMN", help="Also score each value's rows, the worst first.")
@_page_option
@options_for_reading(
    "text", "label", "query", "label_map", "label_separator", "encoding", "sheet", "redact"
)
@naming_options
@model_options
def evaluate(reading: Any, **flags: Any) -> Output:
    """Score MODEL on every labelled row of DATA, and log that to MLflow.

    MODEL is a model folder, or a registered name such as reviews@champion.
    """
    facts = api.evaluate(**flags, **reading)
    warn(facts["warnings"])
    return facts, map(printable, _summarise_evaluation(facts))


@command
@model_and_data
@_page_option
@options_for_reading("text", "query", "encoding", "sheet", "redact")
@new_only_options
@naming_options
@model_options
def monitor(reading: Any, **flags: Any) -> Output:
    """Look for new topics and drift in DATA, which needs no labels, and log that to MLflow.

    MODEL is a model folder, or a registered name such as reviews@champion. An alarm leaves the
    exit status at 0.
    """
    facts = api.monitor(**flags, **reading)
    warn(facts["warnings"])
    return facts, map(printable, _summarise_traffic(facts) if facts["rows"] else ["No new rows."])


@command
@model_and_data
@count_option("--rows", 100, "How many to pick.")
@out_option("FILE", "Where to write. Its ending, such as .xlsx, sets the format.", required=True)
@overwrite_option
@text_options
@model_options
def suggest(reading: Any, **flags: Any) -> Output:
    """Write the rows of DATA that are most worth labelling, with an empty column `label`.

    MODEL is a model folder, or a registered name such as reviews@champion.
    """
    from lgda_core.dataset.labels.label_list import list_beside

    facts = api.suggest(**flags, **reading)
    warn(facts["warnings"])
    next_run = training_command(
        "FOLDER",
        label_list=list_beside(flags["out"]),
        text=reading.get("text"),
        # A run would read its labelled rows too by any --encoding, --sheet or --query.
        unlabelled=None if reading.keys() - {"text"} else flags["data"],
        workspace=flags["workspace"],
    )
    return facts, [
        f"Wrote {facts['rows']:,} rows to {facts['out']}",
        "Fill in `label`, put the file in a folder with your earlier rows, and train on that:",
        f"  {next_run}",
    ]


def _summarise_evaluation(facts: EvaluateResult) -> Iterator[str]:
    yield from score_table(facts, f"On {facts['rows']:,} rows")
    scored = sorted((each for each in facts["labels"] if each["rows"]), key=lambda it: it["f1"])
    yield from ("", f"{'The weakest labels':<42}{'rows':>8}{'F1':>8}")
    scheme = LabelScheme({it["label"]: it["name"] for it in facts["labels"] if "name" in it})
    for each in scored[:_MOST_LINES]:
        yield f"  {scheme.title(each['label'], 40):<40}{each['rows']:>8,}{each['f1']:>8.1%}"
    if facts["confusions"]:
        yield from ("", "The commonest confusions")
    for pair in facts["confusions"]:
        true, given = pair["label"] or "no tag", pair["prediction"] or "no tag"
        yield f"  {pair['rows']:,} of {scheme.title(true)} taken for {scheme.title(given)}"
        yield f"      {pair['examples'][0]:.90}"
    if slices := facts.get("slices"):
        metric = "micro_f1" if "micro_f1" in facts["metrics"] else "macro_f1"
        yield from ("", f"{'The weakest slices':<42}{'rows':>8}{metric:>10}")
        for part in slices[:_MOST_LINES]:
            value = part["value"] or "(empty)"
            yield f"  {value:<40.40}{part['rows']:>8,}{part['metrics'][metric]:>10.1%}"
    if rival := facts.get("against"):
        yield from ("", f"Against {rival['name']}", f"  {rival['verdict']}")
        count = sum(rival["differing"].values())
        yield f"  They differ on {count:,} rows: {short_path(rival['differences'])}"
    yield from _places(facts)


def _summarise_traffic(facts: MonitorResult) -> Iterator[str]:
    yield f"Texts: {facts['rows']:,}"
    if facts["estimated_accuracy"] is not None:
        yield f"Estimated accuracy: {facts['estimated_accuracy']:.1%}"
    yield from ("", *drift_table(facts["drift"]))
    for topic in facts["topics"][:_MOST_LINES]:
        yield from ("", f"New topic of {topic['rows']:,} texts: {', '.join(topic['words'])}")
        yield from (f"  {text:.100}" for text in topic["examples"][:3])
    yield from alarm_lines(facts["alarms"])
    yield from _places(facts)


def _places(facts: EvaluateResult | MonitorResult) -> Iterator[str]:
    yield from ("", f"Page:       {short_path(facts['report'])}")
    if facts["run_id"]:
        yield f"MLflow run: {facts['run_id']}"
