"""The evaluate stage, and the task that draws its report, which is cached like a stage."""

from dataclasses import asdict

from prefect import State

from lgda.tasks.cache.keys import stage_key
from lgda.tasks.runtime.pools import local_device
from lgda.tasks.stages.run import Run, stage
from lgda_core.artifacts import Dataset, Evaluation, ReportPage, Splits, TrainedModel
from lgda_core.digests import value_digest
from lgda_core.evaluation.reports.about import RunFacts
from lgda_core.training.run_plan import RunPlan
from lgda_core.training.split import scored_rows


@stage
def evaluate(run: Run, data: Dataset, splits: Splits, model: TrainedModel) -> State[Evaluation]:
    test = scored_rows(data, splits)
    inputs = {
        "the model": model.digest(),
        "test texts": test.tokens_digest(),
        "test labels": value_digest(test.labels),
        "test texts as typed": test.texts_digest(),
        "near-copies": value_digest(
            [splits.row_keys()[test.rows].tolist(), splits.digest(splits.leaks)]
        ),
    }
    key = stage_key("evaluate", {}, inputs)
    with run.cache.entry(Evaluation, key) as draft:
        if draft:
            from lgda_core.evaluation.evaluate import evaluate_model

            device = local_device(run.request.device)
            draft.report = evaluate_model(model, test, device, draft.out, draft.progress)
    return run.cache.result(key)


@stage
def report(
    run: Run, plan: RunPlan, model: TrainedModel, evaluation: Evaluation | None
) -> State[ReportPage]:
    """There is no evaluation where no row has a label."""
    done = run.so_far(plan)
    data, scores = done.get(Dataset), evaluation.report if evaluation else None
    reports = data.report, done.get(Splits).report, model.report, scores
    facts = RunFacts(run.experiment, done.name(), *reports, done.warnings())
    files = [model.digests, (evaluation or data).digests]
    inputs = {"the run": value_digest([asdict(facts), *files])}
    key = stage_key("report", {}, inputs)
    with run.cache.entry(ReportPage, key) as draft:
        if draft:
            from lgda_core.evaluation.reports.page import write_page
            from lgda_core.evaluation.reports.run_report import run_report
            from lgda_core.evaluation.reports.unmeasured import unmeasured_report

            if evaluation:
                page = run_report(facts, model, evaluation, local_device(run.request.device))
            else:
                page = unmeasured_report(facts, model, data)
            write_page(draft.out.page, page)
    return run.cache.result(key)
