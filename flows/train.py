"""The main flow: from a file of labelled texts to a model that MLflow knows."""

from typing import Any

from lgda.flows.parameters import lgda_flow
from lgda.results import RunResult
from lgda.tasks.runtime.liveness import close_dead_runs
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.stages.request import check_request
from lgda.tasks.stages.run import logged_run
from lgda.tasks.tracking.naming import Naming
from lgda_core.settings.schema import Recipe, Stage


@lgda_flow("lgda-train", "{data} ({recipe})")
def train_flow(
    data: str = "sample",
    recipe: Recipe = "default",
    settings: dict[str, Any] | None = None,
    device: str = "auto",
    until: Stage = "evaluate",
    redo: list[Stage] | None = None,
    experiment: str | None = None,
    workspace: str | None = None,
    time_limit: str | float | None = None,
    run_name: str | None = None,
    tags: dict[str, str] | None = None,
) -> RunResult:
    """Train, evaluate and log a model. Only the stages whose inputs changed run again.

    Args:
        until: The last stage to run.
        redo: Stages to compute again even if they are cached.
    """
    request = check_request(data, recipe, settings, device, until, redo or [], time_limit)
    opened = Workspace(workspace)

    with logged_run(request, opened, experiment, Naming(run_name, tags)) as (run, live):
        for stage in (
            run.read,
            run.tokenize,
            run.filter,
            run.embed,
            run.describe,
            run.encode,
            run.train,
            run.evaluate,
        ):
            stage()
            if stage.__name__ == until:
                break
        if until == "evaluate":
            run.report()
        finished = run.so_far()
        run_id = live.log(finished)
        close_dead_runs(opened)
    return finished.facts(run_id)
