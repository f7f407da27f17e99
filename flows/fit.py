"""The train stage alone, as a worker runs it for a flow on another machine."""

from contextlib import closing
from typing import Any

from prefect import flow

from lgda.tasks.runtime.liveness import alive
from lgda.tasks.runtime.pools import FLOW_NAME
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.stages.remote import receive_data
from lgda.tasks.stages.runner import PrefectRunner
from lgda.tasks.tracking.stage_artifacts import StageArtifacts
from lgda_core.deadline import NO_DEADLINE
from lgda_core.pipeline.members import Members, train_step


@flow(name=FLOW_NAME, persist_result=False)
def fit_flow(materials: Any, data_set: str, redo: bool) -> None:
    """Train from artifacts in the shared store, and leave the model there."""
    workspace = Workspace()
    shown = StageArtifacts()
    runner = PrefectRunner(workspace, data_set, ["train"] if redo else [], [shown])
    with alive(workspace), closing(shown), closing(runner):
        data = receive_data(materials, runner.store)
        model = runner.run(train_step(data, Members(runner, "auto", NO_DEADLINE)))
        runner.store.share(model)
