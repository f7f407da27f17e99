"""Many models, seeds and settings on one set of data, ending in one table."""

import shutil
from typing import Any

from lgda.flows.parameters import lgda_flow
from lgda.flows.train import train_flow
from lgda.results import CompareResult
from lgda.tasks.runtime.liveness import alive
from lgda.tasks.runtime.workspace import Workspace, write_atomically
from lgda.tasks.stages.comparison import JobRunner
from lgda.tasks.stages.request import check_request
from lgda.tasks.stages.run import Run
from lgda.tasks.tracking.naming import Naming
from lgda.tasks.tracking.parent_run import parent_run
from lgda_core.digests import value_digest
from lgda_core.evaluation.comparison.jobs import Job, check_comparison, plan_jobs
from lgda_core.evaluation.comparison.rows import summarise
from lgda_core.evaluation.comparison.tables import write_tables
from lgda_core.pipeline.checks import require_labels
from lgda_core.pipeline.keys import VERSIONS, settings_digest
from lgda_core.plan.resolve import resolve
from lgda_core.settings.schema import Choices, Recipe


@lgda_flow("lgda-compare", "compare {data}")
def compare_flow(
    data: str = "sample",
    models: list[str] | None = None,
    seeds: int = 3,
    sweep: dict[str, list[Any]] | None = None,
    jobs: int = 0,
    recipe: Recipe = "default",
    settings: dict[str, Any] | None = None,
    device: str = "auto",
    experiment: str | None = None,
    workspace: str | None = None,
    run_name: str | None = None,
    tags: dict[str, str] | None = None,
) -> CompareResult:
    """Train and evaluate each model, at each swept value, with each seed.

    Args:
        models: Names of models or of groups; by default auto, linear and the task's paper's model.
        seeds: How many seeds each gets.
        sweep: Values for settings, such as {"describe.k": [10, 30]}. Every combination runs.
        jobs: How many run at once; 0 for one on each core, up to four.
    """
    from lgda_core.evaluation.comparison.plots import draw_plots  # matplotlib is slow to import.

    request = check_request(data, recipe, settings, device)
    fixed, models, sweep = request.choices, models or ["main"], sweep or {}
    check_comparison(models, seeds, sweep, recipe, fixed)
    opened, experiment = Workspace(workspace), experiment or request.data_set
    with Run(request, opened, experiment) as run:
        dataset = run.read()
    require_labels(dataset, "A comparison")
    task = dataset.report["task"]
    resolved = resolve(recipe, fixed, task)
    first_seed, metric = resolved.train.seed, resolved.train.optimize
    planned = plan_jobs(models, range(first_seed, first_seed + seeds), sweep, task)

    # Each job gets the copy of the query's rows, so that all of them train on the same ones.
    already_read = {"read.query": ""} if request.reading.query else {}

    def arguments(job: Job) -> Choices:
        shared = {"data": request.source, "recipe": recipe, "device": device}
        own: dict[str, object] = {"settings": {**fixed, **job.choices, **already_read}}
        own |= {"run_name": str(job)[:200], "tags": tags}
        return shared | own | {"experiment": experiment, "workspace": opened.root}

    # A stopped comparison is found again by this key.
    subject = [dataset.digests, settings_digest(resolved), sorted(fixed), request.own_descriptions]
    key = value_digest([*subject, experiment, list(map(str, planned)), VERSIONS])[:16]
    with alive(opened), opened.lock(f"comparison-{key}"):
        out, unfinished = (
            opened.folder("comparisons", key),
            opened.folder("comparisons", key, "jobs"),
        )
        marker = unfinished / "parent-run"
        earlier = marker.read_text() if marker.exists() else None
        naming = Naming(run_name or f"compare {','.join(models)}"[:200], tags)
        with parent_run(opened, experiment, naming, earlier) as parent:
            write_atomically(marker, parent.run_id)
            runner = JobRunner(train_flow, arguments, metric, unfinished)
            results, failures = runner.run_all(planned, jobs, parent)
            rows = summarise(results, metric)
            write_tables(rows, metric, out)
            draw_plots(rows, metric, out)
            files = sorted(path for path in out.iterdir() if path.is_file())
            parent.log_result({"best": rows[0]["variant"], "failures": len(failures)}, *files)
        if not failures:
            shutil.rmtree(unfinished)
    paths, run_id = [str(path) for path in files], parent.run_id
    return {"run_id": run_id, "metric": metric, "rows": rows, "failures": failures, "files": paths}
