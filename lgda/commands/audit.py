"""`lgda audit` looks for wrong labels, leaks, near-duplicates and drift."""

from collections.abc import Iterator
from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    api_keywords,
    data_argument,
    out_option,
    overwrite_option,
    settings_options,
    workspace_option,
)
from lgda.commands.output import Output, command, paragraphs
from lgda.commands.summary import alarm_lines, drift_table, quoted
from lgda.commands.terminal import Block, table
from lgda_core.auditing.results import AuditResult, Example


@command
@data_argument
@out_option("FILE", "Where to write. Its ending, such as .xlsx, sets the format.", required=True)
@click.option("--unlabelled", metavar="FILE", help="Also rank these texts for labelling next.")
@click.option("--against", metavar="MODEL", help="Also measure drift since this model was trained.")
@overwrite_option
@settings_options
@workspace_option
def audit(data: str, **flags: Any) -> Output:
    """Write the rows of DATA with the most doubtful label first, and check the data for faults.

    Correct the labels in that file, and give it to `lgda run` as DATA or as --corrections.
    """
    facts = api.audit(data, **api_keywords(flags))
    return facts, _summarise(facts)


def _summarise(facts: AuditResult) -> list[Block]:
    opening = (
        f"A linear model disagrees with {facts['disputed']:,} of {facts['rows']['labelled']:,} "
        "labels. It makes mistakes too, so read the file from the top, and stop once the labels "
        "look right."
    )
    copies = facts["near_duplicates"]
    faults = [f"Rows with a near-copy that could inflate the scores: {copies['count']:,}"]
    for pair in copies["pairs"][:5]:
        faults.append(
            f"  Rows {pair['row']} and {pair['other']} are {pair['similarity']:.0%} alike."
        )
    faults.append(f"Phrases that give the label away: {len(facts['leaks']):,}")
    return paragraphs(
        [opening],
        _examples("The most doubtful labels", facts["most_doubtful"]),
        _examples("The texts to label next", facts["label_next"]),
        faults,
        drift_table(facts["drift"]) if "drift" in facts else (),
        alarm_lines(facts["alarms"]),
        [f"Wrote {file}" for file in (facts["out"], facts.get("unlabelled_out")) if file],
    )


def _examples(heading: str, examples: list[Example]) -> Iterator[Block]:
    rows = []
    for each in examples:
        rows += [(str(each["row"]), quoted(each["text"])), ("", each["reason"])]
    if rows:
        yield table(["Row", heading], rows, ">")
