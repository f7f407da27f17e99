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
from lgda.commands.terminal import render, table
from lgda.commands.training import models, retrain, run
from lgda.commands.workspace import gc, report, ui
from lgda.environment import bypass_proxy_for_loopback, collect_garbage_seldom, quieten_libraries
from lgda_core.console import printable
from lgda_core.errors import InputError, RunError, noticing_lack_of_memory

# For each job, its commands: what each does, and the arguments of an example.
_JOBS = {
    "Look at the data": {
        check: ("Show how a file will be read, and what is odd in it.", "reviews.csv"),
        audit: ("List the labels that are most likely wrong.", "reviews.csv --out audit.xlsx"),
        label: ("Label texts on a page that learns as you go.", "texts.csv --out labelled.csv"),
    },
    "Train": {
        run: ("Train, evaluate and log a model.", "reviews.csv"),
        models: ("List the models that --model takes.", ""),
        compare: ("Compare models and settings in one table.", "reviews.csv --models lgda,linear"),
        tune: ("Search for better settings.", "reviews.csv --out tuned.toml"),
    },
    "Use a model": {
        predict: ("Label the rows of a file.", "latest new.csv --out labelled.csv"),
        explain: ("Show the words behind a prediction.", 'latest "It broke in a week"'),
        serve: ("Answer predictions over HTTP.", "latest"),
        export: ("Write a model as ONNX, to run without lgda.", "latest --out exported"),
    },
    "Check and improve a model": {
        evaluate: ("Score a model on a labelled file.", "latest labelled.csv"),
        monitor: ("Look for new topics and drift in new texts.", "latest this-week.csv"),
        suggest: ("Pick the rows most worth labelling.", "latest new.csv --out to-label.xlsx"),
    },
    "Keep a model fresh": {
        retrain: ("Train, and promote the model if it is better.", "reviews.csv --name reviews"),
        schedule: (
            "Retrain, predict or monitor at set times.",
            'reviews.csv --name reviews --cron "0 3 * * *"',
        ),
        versions: ("List a registered model's versions.", "reviews"),
        promote: ("Make a version the champion.", "reviews 3"),
        rollback: ("Go back to the champion before this one.", "reviews"),
    },
    "Look at runs": {
        report: ("Open a run's report, or compare two runs.", "latest"),
        ui: ("Open the pages of MLflow and Prefect.", ""),
        gc: ("Free the disk space of old runs.", ""),
    },
}


class _GroupedByJob(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, commands in _JOBS.items():
            rows = []
            for command, (purpose, example) in commands.items():
                rows += [
                    (f"  {command.name:<8}", purpose),
                    ("", f"  lgda {command.name} {example}"),
                ]
            formatter.write(f"\n{job}:\n{render([table(['', ''], rows)])}\n")


@click.group(
    cls=_GroupedByJob,
    commands=[command for commands in _JOBS.values() for command in commands],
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
        click.echo("\n".join(map(printable, f"Error: {error}".split("\n"))), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _run_without_exiting() -> None:
    """Return after a success, so that torchrun's first process can still release the others."""
    try:
        cli(prog_name="lgda")
    except SystemExit as ending:
        if ending.code:
            raise
