"""The `lgda` command. Commands import what is slow only when they run, so --help is instant."""

import os
import signal
import sys

import click

from lgda.commands.after_training import evaluate, monitor, suggest
from lgda.commands.audit import audit
from lgda.commands.check import check
from lgda.commands.experiments import compare, tune
from lgda.commands.label import label
from lgda.commands.predicting import explain, export, predict
from lgda.commands.registry import promote, rollback, versions
from lgda.commands.schedule import schedule
from lgda.commands.serve import serve
from lgda.commands.training import models, retrain, run
from lgda.commands.workspace import gc, report, ui
from lgda.environment import bypass_proxy_for_loopback, collect_garbage_seldom, quieten_libraries
from lgda_core.errors import InputError, RunError, noticing_lack_of_memory


@click.group(
    commands=[
        *(check, audit, label),
        *(run, retrain, schedule, models, compare, tune),
        *(predict, explain, export, serve),
        *(evaluate, monitor, suggest),
        *(versions, promote, rollback, report, ui, gc),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="lgda")
def cli() -> None:
    """From a file of labelled texts to a tracked, explainable classifier.

    Start with: lgda run sample
    """
    quieten_libraries()
    bypass_proxy_for_loopback()


def main() -> None:
    collect_garbage_seldom()
    # By default this signal ends the process at once, and unfinished files would stay.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with noticing_lack_of_memory():
            if "TORCHELASTIC_RUN_ID" in os.environ:
                quieten_libraries()
                from lgda.tasks.stages.torchrun import run_under_torchrun

                run_under_torchrun(_run_without_exiting)
            else:
                cli(prog_name="lgda")
    except (InputError, RunError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _run_without_exiting() -> None:
    """Return after a success, so that torchrun's first process can still release the others."""
    try:
        cli(prog_name="lgda")
    except SystemExit as ending:
        if ending.code:
            raise
