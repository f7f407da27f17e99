"""Train on the data as it is now, register the model, and promote it if it is better."""

from contextlib import ExitStack
from typing import Any

from lgda.flows.parameters import lgda_flow
from lgda.results import RetrainResult
from lgda.tasks.registry.challenger import open_challenger
from lgda.tasks.registry.inheritance import inheriting
from lgda.tasks.runtime.liveness import alive, close_dead_runs
from lgda.tasks.runtime.prefect_server import record_summary
from lgda.tasks.runtime.retries import with_retries
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.stages.request import check_name, check_request
from lgda.tasks.stages.run import Run
from lgda.tasks.tracking.live_run import LiveRun
from lgda.tasks.tracking.naming import Naming
from lgda_core.deadline import counting_time
from lgda_core.settings.schema import Recipe


@lgda_flow("lgda-retrain", "retrain {name}")
def retrain_flow(
    data: str,
    name: str,
    min_new_rows: int = 0,
    warm_start: bool = False,
    retries: int = 3,
    recipe: Recipe = "default",
    settings: dict[str, Any] | None = None,
    device: str = "auto",
    experiment: str | None = None,
    workspace: str | None = None,
    time_limit: str | float | None = None,
    inherit: bool = True,
    run_name: str | None = None,
    tags: dict[str, str] | None = None,
) -> RetrainResult:
    """Train, register the model, and make it the champion if it clearly beats the present one.

    Args:
        name: The registered model.
        min_new_rows: Train only once this many rows are new or relabelled since the last version.
        warm_start: Start the network from the champion's weights.
        experiment: MLflow's experiment; by default the model's name.
        inherit: Take the champion's `read.*` settings, except those in `settings`.
    """
    check_name(name)
    opened = Workspace(workspace)

    def attempt() -> RetrainResult:
        with ExitStack() as stack:
            # MLflow's run opens first, so that it also records a file that cannot be read.
            live = stack.enter_context(LiveRun(opened, experiment or name, Naming(run_name, tags)))
            heir = stack.enter_context(inheriting(name, workspace, data, settings, inherit))
            request = check_request(data, recipe, heir.settings, device, time_limit=time_limit)
            reading = heir.announce(request.source, request.reading)
            run = stack.enter_context(Run(request, opened, live.experiment, live))
            run.filter()
            with open_challenger(name, opened, run.so_far(), reading) as challenger:
                outcome = challenger.wait_for_rows(min_new_rows) if min_new_rows else None
                if not outcome:
                    run.warm_start = challenger.fetch_warm_start() if warm_start else None
                    run.report()
                    inputs = run.training_data()
                    outcome = challenger.submit(run.so_far(), inputs, live, request.device)
            return {**run.so_far().facts(""), **outcome, "inherited": heir.inherited}

    with counting_time(), alive(opened):
        facts = with_retries(attempt, retries)
        close_dead_runs(opened)
    verdict = "Promoted" if facts["promoted"] else "Not promoted"
    version = f": version {facts['version']}" if facts["version"] else ""
    champion = f"The champion is version {facts['champion']}." if facts["champion"] else ""
    record_summary(f"{verdict}{version}. {facts['reason']} {champion}".strip())
    return facts
