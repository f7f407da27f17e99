"""`lgda run`: the main job."""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from lgda import api
from lgda.commands.options import json_option
from lgda.commands.training_options import training_options

_STAGES = "read, tokenize, filter, embed, describe, train or evaluate"


@click.command()
@click.argument("data")
@training_options
@click.option("--until", default="evaluate", metavar="STAGE", help=f"Stop after {_STAGES}.")
@click.option("--redo", multiple=True, metavar="STAGE", help="Compute a stage even if cached.")
@json_option
def run(data: str, as_json: bool, **flags: Any) -> None:
    """Train a classifier on DATA, evaluate it, and log it to MLflow.

    DATA is a file, a folder or the name of a data set, such as sample. Only the stages whose
    inputs changed run again.
    """
    from lgda.commands.summary import summarise

    # Standard output is for the result alone, whatever a library prints.
    with redirect_stdout(sys.stderr):
        facts = api.run(data, **flags)
    click.echo(json.dumps(facts) if as_json else summarise(facts, data, flags["workspace"]))
