"""`lgda audit`: doubtful labels, leaks, near-duplicates and drift."""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import click

from lgda import api
from lgda.commands.options import json_option, workspace_option
from lgda.commands.training_options import settings_options


@click.command()
@click.argument("data")
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    help="Where to write. Its ending sets the format: xlsx, csv, tsv, jsonl, json or parquet.",
)
@click.option("--unlabelled", metavar="FILE", help="Further texts, to rank for labelling next.")
@click.option("--against", metavar="MODEL", help="Report the drift since this model's training.")
@settings_options
@workspace_option
@json_option
def audit(data: str, as_json: bool, **flags: Any) -> None:
    """Write the rows of DATA with the most doubtful label first, and check the data for faults.

    Correct the labels in that file, and give it to `lgda run` as DATA or as --corrections.
    """
    from lgda.commands.summary import printable

    with redirect_stdout(sys.stderr):
        facts = api.audit(data, **flags)
    click.echo(json.dumps(facts) if as_json else "\n".join(map(printable, _lines(facts))))


def _lines(facts: dict[str, Any]) -> Iterator[str]:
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
        yield from ("", *_drift(drift))
    yield ""
    yield from [f"Alarm: {alarm}" for alarm in facts["alarms"]] or ["No alarm."]
    yield from (f"Wrote {facts[key]}" for key in ("out", "unlabelled_out") if key in facts)


def _drift(drift: dict[str, Any]) -> Iterator[str]:
    rows = {
        "new_words": ("Unknown words", ".1%"),
        "length": ("Median tokens", ".0f"),
        "label_shares": (f"Share of label {drift['label_shares']['label']:.14}", ".1%"),
        "confidence": ("Median confidence", ".1%"),
    }
    yield f"{'Drift':<32}{'training':>9}{'now':>9}"
    for key, (name, style) in rows.items():
        yield f"  {name:<30}{drift[key]['before']:>9{style}}{drift[key]['now']:>9{style}}"
    if drift["new_words"]["alarm"]:
        yield f"  New words: {', '.join(drift['new_words']['words'])}"
