"""`lgda run`, `retrain` and `schedule` train a model, and `lgda models` lists those on offer."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    api_keywords,
    combine,
    count_or_zero_option,
    port_option,
    training_options,
)
from lgda.commands.output import (
    Output,
    command,
)
from lgda.commands.summary import summarise_retraining, summarise_run
from lgda.options import flow_arguments

_STAGES = "read, tokenize, filter, embed, describe, train or evaluate"

_time_limit_option = click.option(
    "--time-limit", metavar="TIME", help="The best model that fits in, say, 90s, 5m or 2h."
)
_retraining_options = combine(
    click.argument("data"),
    click.option("--name", required=True, help="The model's name in MLflow's registry."),
    count_or_zero_option("--min-new-rows", 0, "Wait until so many rows are new or relabelled."),
    click.option("--warm-start", is_flag=True, help="Start from the champion's weights."),
    click.option(
        "--inherit/--no-inherit",
        default=True,
        help="Read DATA with the champion's settings, except those given anew.  [default: inherit]",
    ),
    training_options,
    _time_limit_option,
)


@command
@click.argument("data")
@training_options
@_time_limit_option
@click.option("--until", default="evaluate", metavar="STAGE", help=f"Stop after {_STAGES}.")
@click.option("--redo", multiple=True, metavar="STAGE", help="Compute a stage even if cached.")
def run(data: str, **flags: Any) -> Output:
    """Train a classifier on DATA, evaluate it, and log it to MLflow.

    DATA is a file, a folder, a pattern, an address or the name of a data set, such as sample.
    Only the stages whose inputs changed run again.
    """
    facts = api.run(data, **api_keywords(flags))
    return facts, summarise_run(facts, data, flags["workspace"])


@command
@_retraining_options
def retrain(data: str, **flags: Any) -> Output:
    """Train on DATA, register the model, and make it the champion if it is clearly better.

    The exit status is 0 whether or not it is promoted. Unchanged data adds no version.
    """
    facts = api.retrain(data, **api_keywords(flags))
    return facts, summarise_retraining(facts)


@click.command()
@_retraining_options
@click.option("--cron", required=True, metavar="EXPR", help="When, as in '0 3 * * *' for 03:00.")
@click.option("--timezone", metavar="ZONE", help="As in Europe/Paris.  [default: this machine's]")
@port_option("--prefect-port", 4200, "The port of Prefect's UI, if it is free.")
def schedule(data: str, cron: str, timezone: str | None, prefect_port: int, **flags: Any) -> None:
    """Run `lgda retrain` on Prefect's scheduler, until Ctrl-C.

    A tick that comes while a run is under way is skipped.
    """
    from lgda.flows.retrain import retrain_flow
    from lgda.tasks.cache.credentials import require_no_secret
    from lgda.tasks.cache.sources import deleting_copies
    from lgda.tasks.registry.inheritance import inheriting
    from lgda.tasks.runtime.scheduling import check_timing, run_schedule
    from lgda.tasks.runtime.workspace import Workspace
    from lgda.tasks.stages.request import check_name, check_request

    own = ("name", "min_new_rows", "warm_start", "inherit", "time_limit")
    given = {name: flags.pop(name) for name in own}
    given |= flow_arguments(api_keywords(flags))
    check_name(given["name"])
    timing = check_timing(cron, timezone)
    require_no_secret(data)
    require_no_secret(str(given["settings"].get("read.unlabelled", "")))
    # Each tick inherits anew, from the champion of that moment.
    with (
        deleting_copies(),
        inheriting(
            given["name"], given["workspace"], data, given["settings"], given["inherit"]
        ) as heir,
    ):
        asked = (given["recipe"], heir.settings, given["device"])
        request = check_request(data, *asked, time_limit=given["time_limit"])
        heir.announce(request.source, request.reading)

    opened = Workspace(given["workspace"])
    given["workspace"] = str(opened.root)
    given["data"] = str(request.source.absolute()) if request.source == Path(data) else data
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        run_schedule(retrain_flow, given, timing, opened, prefect_port)


@command
def models() -> Output:
    """List the models. A model's task is `single` (one label a text), `multi` or `both`."""
    from lgda_core.models.names import list_models

    listed, layout = list_models(), "{:<26}{:<9}{:<8}{}".format
    rows = [layout(row["name"], row["task"], row["paper"] or "-", row["role"]) for row in listed]
    return listed, [layout("NAME", "TASK", "PAPER", "ROLE"), *rows]
