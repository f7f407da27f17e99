"""`lgda audit` looks for wrong labels, leaks, near-duplicates and drift."""

from collections.abc import Iterator
from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    api_keywords,
    json_option,
    overwrite_option,
    settings_options,
    workspace_option,
)
from lgda.commands.output import printable, reserve_stdout, show
from lgda.commands.summary import drift_table


@click.command()
@click.argument("data")
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    help="Where to write. Its ending sets the format: xlsx, csv, tsv, jsonl, json or parquet.",
)
@click.option("--unlabelled", metavar="FILE", help="Further texts, to rank for labelling next.")
@click.option("--against", metavar="MODEL", help="Report the drift of --unlabelled, or of DATA.")
@overwrite_option
@settings_options
@workspace_option
@json_option
def audit(data: str, as_json: bool, **flags: Any) -> None:
    """Write the rows of DATA with the most doubtful label first, and check the data for faults.

    Correct the labels in that file, and give it to `lgda run` as DATA or as --corrections.
    """
    with reserve_stdout():
        facts = api.audit(data, **api_keywords(flags))
    show(facts, map(printable, _summarise(facts)), as_json)


def _summarise(facts: dict[str, Any]) -> Iterator[str]:
    yield ""
    yield f"A linear model disputes {facts['disputed']:,} of {facts['rows']['labelled']:,} labels."
    yield "It makes mistakes too, so read from the top, and stop once the labels look right."
    for heading, key in (("Most doubtful", "most_doubtful"), ("Label these next", "label_next")):
        if facts[key]:
            yield from ("", heading)
        for each in facts[key]:
            yield f"  row {each['row']:<8}{each['text'][:80]}"
            yield f"  {'':<12}{each['reason']}"
    copies = facts["near_duplicates"]
    yield ""
    yield f"Near-duplicates across splits: {copies['count']:,}"
    for pair in copies["pairs"][:5]:
        yield f"  rows {pair['row']} and {pair['other']}, {pair['similarity']:.0%} alike"
    yield f"Phrases that give the label away: {len(facts['leaks']):,}"
    if drift := facts.get("drift"):
        yield from ("", *drift_table(drift))
    yield ""
    yield from [f"Alarm: {alarm}" for alarm in facts["alarms"]] or ["No alarm."]
    yield from (f"Wrote {facts[key]}" for key in ("out", "unlabelled_out") if key in facts)
