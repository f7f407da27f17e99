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
    data_argument,
    out_option,
    training_options,
)
from lgda.commands.output import Output, command, command_line, paragraphs, short_path
from lgda.commands.terminal import Block, table
from lgda.results import CompareResult, TuneResult
from lgda_core.errors import InputError
from lgda_core.settings.objectives import METRIC_NAMES, metric_style


@command
@data_argument
@click.option(
    "--models",
    multiple=True,
    metavar="A,B",
    help="Names from `lgda models`, or the groups main, baselines, ablations and all.  "
    "[default: main]",
)
@count_option("--seeds", 3, "How many seeds to train each model with.")
@click.option("--sweep", multiple=True, metavar="SECTION.NAME=A,B", help="Try each of the values.")
@count_or_zero_option("--jobs", 0, "How many runs at once. 0 means one on each core, up to 4.")
@out_option("DIR", "Copy the tables and plots here.", file_okay=False)
@training_options
def compare(data: str, out: Path | None, **flags: Any) -> Output:
    """Train each model on DATA, at each swept value and with each seed, and print one table.

    A stopped comparison resumes where it stopped, and one model's failure does not stop the others.
    """
    from lgda_core.evaluation.comparison.jobs import parse_sweeps

    flags |= {"models": ",".join(flags["models"]), "sweep": parse_sweeps(flags["sweep"])}
    facts = api.compare(data, **api_keywords(flags))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        facts["files"] = [str(shutil.copy(path, out)) for path in facts["files"]]
    return facts, summarise_comparison(facts)


def summarise_comparison(facts: CompareResult) -> Iterator[Block]:
    from lgda_core.evaluation.comparison.tables import cost_cells, score_cells

    for headings, *rows in (score_cells(facts["rows"], facts["metric"]), cost_cells(facts["rows"])):
        yield from (table(headings, rows, "<".ljust(len(headings), ">")), "")
    yield (
        "Scores are means on the test rows, ± the standard deviation over seeds. "
        "A p below 0.05 means that the model is clearly worse than the best."
    )
    if any(row["seeds"] == 1 and row["p_value"] is not None for row in facts["rows"]):
        yield "With one seed, p leaves out the luck of training, which can be as large as a lead."
    for failure in facts["failures"]:
        yield f"The run {failure['job']} failed: {failure['error']}"
    yield from ("", f"Tables and plots: {short_path(Path(facts['files'][0]).parent)}")
    yield f"MLflow run: {facts['run_id']}"


@command
@data_argument
@count_option("--trials", 20, "How many trials in all, including those of a stopped search.")
@out_option(
    "FILE.toml", "Write the best settings here.  [default: in the workspace]", dir_okay=False
)
@training_options
def tune(data: str, out: Path | None, **flags: Any) -> Output:
    """Search for the settings that score best on DATA's validation rows, and write them to a file.

    Settings that you give are kept in every trial. A stopped search resumes where it stopped.
    """
    if out and out.suffix != ".toml":
        raise InputError(f"--out takes a name that ends in .toml, and not {out}.")
    if out and flags["config"] and out.resolve() == Path(flags["config"]).resolve():
        raise InputError(f"--out would replace your settings in {out}. Give another name.")
    facts = api.tune(data, **api_keywords(flags))
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        facts["settings"] = str(shutil.copyfile(facts["settings"], out))
    same = {name: flags[name] for name in ("recipe", "experiment", "workspace")}
    if same["recipe"] == "default":
        del same["recipe"]
    next_run = command_line("run", data, config=short_path(facts["settings"]), **same)
    return facts, _summarise_search(facts, next_run)


def _summarise_search(facts: TuneResult, next_run: str) -> list[Block]:
    metric, rows = facts["metric"], []
    for number, trial in enumerate(facts["trials"], start=1):
        changes = " ".join(f"{name}={value}" for name, value in trial["settings"].items())
        name = f"{number} (best)" if trial == facts["best"] else number
        rows.append((name, format(trial["score"], metric_style(metric)), changes or "none"))
    scores = [trial["score"] for trial in facts["trials"]]
    return paragraphs(
        [table(["Trial", f"{METRIC_NAMES[metric]} (validation)", "Changed settings"], rows, "<>")],
        comment_on_search(scores, facts["best"]["score"]),
        [f"MLflow run: {facts['run_id']}", "To train with the best settings:", f"  {next_run}"],
    )


def comment_on_search(scores: Sequence[float], best: float) -> Iterator[str]:
    """Say how far to trust the best score. The first trial has the user's own settings."""
    if best == scores[0]:
        yield "No trial beat the settings that you started with."
    else:
        yield "The best of many scores is partly luck. A full run will show the real gain."
    if len(scores) > 1 and set(scores) == {best}:
        yield (
            "All scored alike. That happens when the model auto keeps only its linear model, as "
            "it may with few rows. To tune a network by itself, name it with --model."
        )
