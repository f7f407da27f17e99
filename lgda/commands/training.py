"""`lgda run` and `retrain` train a model, and `lgda models` lists those on offer."""

from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    api_keywords,
    count_or_zero_option,
    training_options,
)
from lgda.commands.output import (
    Output,
    command,
)
from lgda.commands.summary import summarise_retraining, summarise_run

_STAGES = "read, tokenize, filter, embed, describe, encode, train or evaluate"

_time_limit_option = click.option(
    "--time-limit", metavar="TIME", help="The best model that fits in, say, 90s, 5m or 2h."
)


@command
@click.argument("data")
@training_options
@_time_limit_option
@click.option("--until", default="evaluate", metavar="STAGE", help=f"Stop after {_STAGES}.")
@click.option("--redo", multiple=True, metavar="STAGE", help="Compute a stage even if cached.")
@click.option("--verbose", is_flag=True, help="Also say how the settings and blend were chosen.")
def run(data: str, verbose: bool, **flags: Any) -> Output:
    """Train a classifier on DATA, evaluate it, and log it to MLflow.

    DATA is a file, a folder, a pattern, an address or the name of a data set, such as sample.
    Only the stages whose inputs changed run again.
    """
    facts = api.run(data, **api_keywords(flags))
    return facts, summarise_run(facts, data, flags["workspace"], verbose=verbose)


@command
@click.argument("data")
@click.option("--name", required=True, help="The model's name in MLflow's registry.")
@count_or_zero_option("--min-new-rows", 0, "Wait until so many rows are new or relabelled.")
@click.option("--warm-start", is_flag=True, help="Start from the champion's weights.")
@click.option(
    "--inherit/--no-inherit",
    default=True,
    help="Read DATA with the champion's settings, except those given anew.  [default: inherit]",
)
@training_options
@_time_limit_option
def retrain(data: str, **flags: Any) -> Output:
    """Train on DATA, register the model, and make it the champion if it is clearly better.

    The exit status is 0 whether or not it is promoted. Unchanged data adds no version.
    """
    facts = api.retrain(data, **api_keywords(flags))
    return facts, summarise_retraining(facts, flags["workspace"])


@command
def models() -> Output:
    """List the models. A model's task is `single` (one label a text), `multi` or `both`."""
    from lgda_core.models.names import list_models

    listed, layout = list_models(), "{:<26}{:<9}{:<8}{}".format
    rows = [layout(row["name"], row["task"], row["paper"] or "-", row["role"]) for row in listed]
    return listed, [layout("NAME", "TASK", "PAPER", "ROLE"), *rows]
