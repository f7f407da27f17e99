"""`lgda run` and `retrain` train a model, and `lgda models` lists those on offer."""

from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    api_keywords,
    count_or_zero_option,
    data_argument,
    training_options,
)
from lgda.commands.output import Output, command
from lgda.commands.summary import summarise_retraining, summarise_run
from lgda.commands.terminal import table
from lgda.options import flow_arguments

_STAGES = "read, tokenize, filter, embed, describe, encode, train or evaluate"

_time_limit_option = click.option(
    "--time-limit", metavar="TIME", help="Train the best model that this time allows: 90s, 5m, 2h."
)


@command
@data_argument
@training_options
@_time_limit_option
@click.option("--until", default="evaluate", metavar="STAGE", help=f"Stop after {_STAGES}.")
@click.option("--redo", multiple=True, metavar="STAGE", help="Run this stage even if it is cached.")
@click.option("--verbose", is_flag=True, help="Also show each stage, and how the model was chosen.")
def run(data: str, verbose: bool, **flags: Any) -> Output:
    """Train a classifier on DATA, evaluate it, and log it to MLflow.

    Only the stages whose inputs changed run again.
    """
    keywords = api_keywords(flags)
    facts = api.run(data, **keywords)
    # The model remembers its text columns, but these belong to DATA.
    settings = flow_arguments({name: keywords[name] for name in ("config", "settings")})["settings"]
    reading = {name: settings.get(f"read.{name}") for name in ("query", "sheet", "encoding")}
    return facts, summarise_run(facts, data, flags["workspace"], reading, verbose=verbose)


@command
@data_argument
@click.option("--name", required=True, help="The model's name in MLflow's registry.")
@count_or_zero_option("--min-new-rows", 0, "Train only if at least N rows are new or relabelled.")
@click.option("--warm-start", is_flag=True, help="Start from the champion's weights.")
@click.option(
    "--inherit/--no-inherit",
    default=True,
    help="Read DATA with the champion's settings, unless you give others.  [default: inherit]",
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
    """List the models. A model's task is `single` (one label for each text), `multi` or `both`."""
    from lgda_core.models.names import list_models

    listed = list_models()
    rows = [(row["name"], row["task"], row["paper"] or "-", row["role"]) for row in listed]
    return listed, [table(["Name", "Task", "Paper", "Role"], rows)]
