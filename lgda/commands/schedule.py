"""`lgda schedule` runs `retrain`, `predict` or `monitor` at set times."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from lgda.commands.after_training import monitor
from lgda.commands.options import api_keywords, port_option
from lgda.commands.predicting import predict
from lgda.commands.training import retrain
from lgda.options import flow_arguments

JOBS = {"retrain": retrain, "predict": predict, "monitor": monitor}
_RETRIES = 3


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="DATA [JOB'S FLAGS]")
@click.option("--job", type=click.Choice(list(JOBS)), default="retrain", show_default=True)
@click.option("--name", required=True, help="The model's name in MLflow's registry.")
@click.option("--cron", required=True, metavar="EXPR", help="When, as in '0 3 * * *' for 03:00.")
@click.option("--timezone", metavar="ZONE", help="As in Europe/Paris.  [default: this machine's]")
@port_option("--prefect-port", 4200, "The port of Prefect's UI, if it is free.")
def schedule(
    arguments: tuple[str, ...],
    job: str,
    name: str,
    cron: str,
    timezone: str | None,
    prefect_port: int,
) -> None:
    """Run a job on Prefect's scheduler, until Ctrl-C, and print a line for each run.

    The other flags are the job's, such as --out and --new-only: see `lgda predict --help`.
    `predict` and `monitor` use NAME's champion. A run that falls due during another is skipped.
    """
    from lgda.data import DATA_SETS
    from lgda.tasks.cache.credentials import is_address, require_no_secret
    from lgda.tasks.runtime.services.scheduling import check_timing, run_schedule
    from lgda.tasks.runtime.workspace import Workspace

    model = ["--name", name] if job == "retrain" else [name if "@" in name else f"{name}@champion"]
    flags = JOBS[job].make_context(f"lgda {job}", [*model, *arguments]).params
    del flags["as_json"]
    timing = check_timing(cron, timezone)
    require_no_secret(flags["data"])
    parameters = _for_retraining(flags) if job == "retrain" else _for_saved_model(flags, job)
    for key in ("data", "out"):  # Anyone may start the deployment, from any folder.
        place = str(parameters.get(key) or "")
        if place and not is_address(place) and (Path(place).exists() or place not in DATA_SETS):
            parameters[key] = str(Path(place).expanduser().absolute())

    opened = Workspace(parameters["workspace"])
    parameters["workspace"] = str(opened.root)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        run_schedule(
            resolve_name(f"lgda.flows.{job}:{job}_flow"),
            name,
            parameters,
            timing,
            opened,
            prefect_port,
        )


def _for_retraining(flags: dict[str, Any]) -> dict[str, Any]:
    from lgda.tasks.cache.credentials import require_no_secret
    from lgda.tasks.cache.sources import deleting_copies
    from lgda.tasks.registry.inheritance import inheriting
    from lgda.tasks.stages.request import check_name, check_request

    own = ("data", "name", "min_new_rows", "warm_start", "inherit", "time_limit")
    given = {name: flags[name] for name in own}
    given |= flow_arguments(api_keywords({name: flags[name] for name in flags.keys() - own}))
    check_name(given["name"])
    require_no_secret(str(given["settings"].get("read.unlabelled", "")))
    if "${" in os.path.expandvars(given["data"]):
        return given  # The secret may be Prefect's, whose server is not up yet.
    # Each run inherits anew, from the champion of that moment.
    place = [given[name] for name in ("name", "workspace", "data", "settings", "inherit")]
    with deleting_copies(), inheriting(*place) as heir:
        asked = (given["recipe"], heir.settings, given["device"])
        request = check_request(given["data"], *asked, time_limit=given["time_limit"])
        heir.announce(request.source, request.reading)
    return given


def _for_saved_model(flags: dict[str, Any], job: str) -> dict[str, Any]:
    """The data need not be there yet, but the model must."""
    from lgda.tasks.registry.registered import open_registered
    from lgda.tasks.tracking.naming import Naming
    from lgda_core.evaluation.reports.page import check_page_name
    from lgda_core.formats.writing import check_ending
    from lgda_core.settings.choices import flatten, reading_settings

    given = {name: value for name, value in flags.items() if name != "reading"}
    given |= {"settings": flatten({"read": flags["reading"]}), "retries": _RETRIES}
    reading_settings(given["settings"])
    Naming(given.get("run_name"), given.get("tags"))
    if given["out"]:
        (check_ending if job == "predict" else check_page_name)(Path(given["out"]))
    name, _, alias = given["model"].rpartition("@")
    with open_registered(name, given["workspace"], to_read=True) as registered:
        registered.require(alias)
    return given
