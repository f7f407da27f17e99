"""The main flow: from a file of labelled texts to a model that MLflow knows."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from prefect import flow
from prefect.runtime import flow_run

from lgda.tasks import stages
from lgda.tasks.facts import FinishedRun
from lgda.tasks.liveness import alive, close_dead_runs
from lgda.tasks.preconditions import (
    check_labels,
    check_splits,
    check_summaries,
    find_encoder,
    find_published_vectors,
)
from lgda.tasks.request import Request, check_request
from lgda.tasks.runner import StageRunner
from lgda.tasks.store import Artifact
from lgda.tasks.tracking import log_run
from lgda.tasks.training import Materials, train
from lgda.tasks.workspace import Workspace
from lgda_core.settings.plan import Plan
from lgda_core.settings.resolve import flatten
from lgda_core.settings.schema import Recipe, Stage
from lgda_core.text.tokenizer import open_tokenizer


@flow(name="lgda-train", flow_run_name="{data} ({recipe})", persist_result=False)
def train_flow(
    data: str = "sample",
    recipe: Recipe = "default",
    settings: dict[str, Any] | None = None,
    device: str = "auto",
    until: Stage = "evaluate",
    redo: list[Stage] | None = None,
    experiment: str | None = None,
    workspace: str | None = None,
) -> dict[str, Any]:
    """Train, evaluate and log a model. Only the stages whose inputs changed run again.

    Args:
        data: A file, a folder, or the name of a data set.
        recipe: `best` adds a pretrained encoder; `paper` is the papers' own set-up.
        settings: Settings by name, such as {"describe.k": 30}.
        device: auto, cpu, cuda or cuda:N.
        until: The last stage to run.
        redo: Stages to compute again even if they are cached.
        experiment: MLflow's experiment; by default the data's name.
        workspace: The folder of all state; by default LGDA_WORKSPACE, or ./lgda-workspace.
    """
    started, choices = time.time(), flatten(settings or {})
    request = check_request(data, recipe, choices, device, until, redo or [])
    opened, experiment = Workspace(workspace), experiment or request.data_set

    runner = StageRunner(opened, experiment, redo or [])
    with alive(opened, flow_run.id), closing(runner):
        dataset = stages.read(runner, request.source, request.reading)
        plan = Plan(recipe, choices, dataset.report["task"])
        for finished in _stages_after_read(runner, request, dataset, plan, device, until):
            if finished == until:
                break
        run = FinishedRun(
            experiment=experiment,
            source=request.source,
            plan=plan,
            outcomes=runner.outcomes,
            flow_run_id=flow_run.id,
            started=started,
        )
        facts = run.facts(log_run(opened, run))
        close_dead_runs(opened)
    return facts


def _stages_after_read(
    runner: StageRunner, request: Request, data: Artifact, plan: Plan, device: str, until: Stage
) -> Iterator[Stage]:
    """Yield each stage's name as it ends, so that the caller can stop there."""
    own_descriptions = check_labels(data, request.own_descriptions)
    with_summaries = check_summaries(data, plan.settings.model.name)
    encoder = find_encoder(plan.settings) if until in ("train", "evaluate") else None
    yield "read"
    tokenizer = open_tokenizer(plan.settings.tokenize, device=device)
    tokens = stages.tokenize(runner, data, tokenizer)
    yield "tokenize"
    rows = stages.filter(runner, data, tokens, plan.settings)
    plan.fit_to(check_splits(data, rows, plan.settings.train.optimize))
    settings = plan.settings
    yield "filter"
    words = stages.embed(runner, rows, find_published_vectors(settings), None, settings)
    yield "embed"
    descriptions = stages.describe(runner, data, rows, words, tokenizer, own_descriptions, settings)
    yield "describe"
    materials = Materials(data, rows, words, descriptions, tokenizer, encoder, with_summaries)
    model = train(runner, runner, materials, settings, device)
    yield "train"
    stages.evaluate(runner, data, rows, model, device)
    yield "evaluate"
