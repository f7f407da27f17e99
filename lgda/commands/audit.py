"""`lgda audit` looks for wrong labels, leaks, near-duplicates and drift."""

from collections.abc import Iterator
from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    api_keywords,
    out_option,
    overwrite_option,
    settings_options,
    workspace_option,
)
from lgda.commands.output import (
    Output,
    command,
    printable,
)
from lgda.commands.summary import alarm_lines, drift_table
from lgda_core.auditing.results import AuditResult


@command
@click.argument("data")
@out_option("FILE", "Where to write. Its ending, such as .xlsx, sets the format.", required=True)
@click.option("--unlabelled", metavar="FILE", help="Further texts, to rank for labelling next.")
@click.option("--against", metavar="MODEL", help="Report the drift of --unlabelled, or of DATA.")
@overwrite_option
@settings_options
@workspace_option
def audit(data: str, **flags: Any) -> Output:
    """Write the rows of DATA with the most doubtful label first, and check the data for faults.

    Correct the labels in that file, and give it to `lgda run` as DATA or as --corrections.
    """
    facts = api.audit(data, **api_keywords(flags))
    return facts, map(printable, _summarise(facts))


def _summarise(facts: AuditResult) -> Iterator[str]:
    yield ""
    yield f"A linear model disputes {facts['disputed']:,} of {facts['rows']['labelled']:,} labels."
    yield "It makes mistakes too, so read from the top, and stop once the labels look right."
    lists = {"Most doubtful": facts["most_doubtful"], "Label these next": facts["label_next"]}
    for heading, examples in lists.items():
        if examples:
            yield from ("", heading)
        for each in examples:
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
    yield from alarm_lines(facts["alarms"])
    yield from (f"Wrote {file}" for file in (facts["out"], facts.get("unlabelled_out")) if file)
