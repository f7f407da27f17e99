"""`lgda retrain`: train, register, and promote if better."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import click

from lgda import api
from lgda.commands.options import json_option
from lgda.commands.training_options import training_options

_OPTIONS = (
    click.argument("data"),
    click.option("--name", required=True, help="The model's name in MLflow's registry."),
    click.option(
        "--min-new-rows",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="Train only once N rows are new or relabelled since the last version.",
    ),
    click.option("--warm-start", is_flag=True, help="Start from the champion's weights."),
    training_options,
)


def retraining_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets the arguments of `lgda.retrain`."""
    decorated: Any = command
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


@click.command()
@retraining_options
@json_option
def retrain(data: str, as_json: bool, **flags: Any) -> None:
    """Train on DATA, register the model, and make it the champion if it is clearly better.

    The exit status is 0 whether or not it is promoted. Unchanged data adds no version.
    """
    from lgda.commands.summary import summarise_retraining

    with redirect_stdout(sys.stderr):
        facts = api.retrain(data, **flags)
    click.echo(json.dumps(facts) if as_json else summarise_retraining(facts))
