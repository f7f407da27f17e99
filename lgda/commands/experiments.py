"""`lgda compare` and `lgda tune` train many times, to find the best model or settings."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from lgda import api
from lgda.commands.options import (
    api_keywords,
    count_option,
    count_or_zero_option,
    out_option,
    training_options,
)
from lgda.commands.output import (
    Output,
    command,
    command_line,
    short_path,
)
from lgda.results import CompareResult, TuneResult
from lgda_core.errors import InputError
from lgda_core.settings.objectives import metric_style


@command
@click.argument("data")
@click.option(
    "--models",
    multiple=True,
    metavar="A,B",
    help="Names from `lgda models`, or the groups main, baselines, ablations and all.  "
    "[default: main]",
)
@count_option("--seeds", 3, "Seeds for each.")
@click.option("--sweep", multiple=True, metavar="SECTION.NAME=A,B", help="Try each of the values.")
@count_or_zero_option("--jobs", 0, "Runs at once; 0 for one on each core, up to 4.")
@out_option("DIR", "Copy the tables and plots here.", file_okay=False)
@training_options
def compare(data: str, out: Path | None, **flags: Any) -> Output:
    """Train each model on DATA, at each swept value and with each seed, and print one table.

    A stopped comparison goes on where it was, and one model's failure does not stop the others.
    """
    from lgda_core.evaluation.comparison.jobs import parse_sweeps

    flags |= {"models": ",".join(flags["models"]), "sweep": parse_sweeps(flags["sweep"])}
    facts = api.compare(data, **api_keywords(flags))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        facts["files"] = [str(shutil.copy(path, out)) for path in facts["files"]]
    return facts, summarise_comparison(facts)


def summarise_comparison(facts: CompareResult) -> Iterator[str]:
    from lgda_core.evaluation.comparison.tables import render

    yield "\n" + render(facts["rows"], facts["metric"], "simple")
    yield "\nScores are on the test rows, ± the deviation over seeds. p is against the best."
    if any(row["seeds"] == 1 and row["p_value"] is not None for row in facts["rows"]):
        yield "With one seed, p leaves out the luck of training, which can be as large as a lead."
    for failure in facts["failures"]:
        yield f"Failed: {failure['job']}: {failure['error']}"
    yield f"\nTables and plots: {short_path(str(Path(facts['files'][0]).parent))}"
    yield f"MLflow run:       {facts['run_id']}"


@command
@click.argument("data")
@count_option("--trials", 20, "Trials in all, counting those of a resumed search.")
@out_option("FILE.toml", "For the best settings.  [default: in the workspace]", dir_okay=False)
@training_options
def tune(data: str, out: Path | None, **flags: Any) -> Output:
    """Search for the settings that score best on DATA's validation rows, and write them to a file.

    What you set yourself is kept in every trial. A stopped search goes on where it was.
    """
    if out and out.suffix != ".toml":
        raise InputError(f"--out takes a name that ends in .toml, and not {out}.")
    if out and flags["config"] and out.resolve() == Path(flags["config"]).resolve():
        raise InputError(f"--out would replace your settings in {out}. Give another name.")
    facts = api.tune(data, **api_keywords(flags))
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        facts["settings"] = str(shutil.copyfile(facts["settings"], out))
    next_run = ["run", data, "--config", short_path(facts["settings"])]
    for name, default in (("recipe", "default"), ("experiment", None), ("workspace", None)):
        if flags[name] != default:
            next_run += [f"--{name}", flags[name]]
    return facts, _summarise_search(facts, next_run)


def _summarise_search(facts: TuneResult, next_run: Sequence[str]) -> Iterator[str]:
    yield f"\nTrial  Validation {facts['metric']}"
    for number, trial in enumerate(facts["trials"], start=1):
        mark = "best" if trial == facts["best"] else ""
        score = format(trial["score"], metric_style(facts["metric"]))
        changes = " ".join(f"{name}={value}" for name, value in trial["settings"].items())
        yield f"{number:>5}  {score:>6} {mark:<5} {changes or 'no change'}"
    scores = [trial["score"] for trial in facts["trials"]]
    yield from comment_on_search(scores, facts["best"]["score"])
    yield f"\nSettings:   {short_path(facts['settings'])}"
    yield f"MLflow run: {facts['run_id']}"
    yield f"\nNext\n  {command_line(*next_run)}"


def comment_on_search(scores: Sequence[float], best: float) -> Iterator[str]:
    """Say how far to trust the best score. The first trial has the user's own settings."""
    if best == scores[0]:
        yield "No trial beat the settings that you started with."
    else:
        yield "The best of many trials is partly luck. The test rows will show the real gain."
    if len(scores) > 1 and set(scores) == {best}:
        yield (
            "All scored alike. That happens where auto keeps the linear model alone, as it may on "
            "few rows. To tune a network alone, name it with --model."
        )
