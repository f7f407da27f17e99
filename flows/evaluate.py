"""Score a saved model on a labelled file."""

from typing import Any

from lgda.flows.parameters import lgda_flow
from lgda.tasks.registry.model_runs import ModelRun
from lgda.tasks.tracking.naming import Naming
from lgda_core.evaluation.results import EvaluateResult
from lgda_core.settings.choices import reading_settings


@lgda_flow("lgda-evaluate", "evaluate {data}")
def evaluate_flow(
    model: str,
    data: str,
    against: str | None = None,
    against_column: str | None = None,
    by: str | None = None,
    out: str | None = None,
    settings: dict[str, Any] | None = None,
    device: str = "auto",
    workspace: str | None = None,
    run_name: str | None = None,
    tags: dict[str, str] | None = None,
) -> EvaluateResult:
    """Score the model, and log that to MLflow under the run that trained it.

    Args:
        against: Another model, for a paired test.
        against_column: A column of other answers, such as a vendor's, for a paired test.
        by: A column. The rows of each of its values are also scored apart.
        out: A further place for the page, ending in .html.
        settings: How to read the data, such as {"read.label": "stars"}.
        device: auto, cpu, cuda or cuda:N.
    """
    reading = reading_settings(settings or {})
    run = ModelRun(model, data, reading, out, device, workspace, Naming(run_name, tags))
    return run.evaluate(against, against_column, by)
