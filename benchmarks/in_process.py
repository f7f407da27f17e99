"""All the stages of `lgda run` on a file, without Prefect or MLflow, and the time they take."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lgda_core.artifacts import TrainedModel
from lgda_core.pipeline import steps
from lgda_core.pipeline.pipeline import Pipeline, Request
from lgda_core.pipeline.runner import DirectRunner
from lgda_core.plan.resolve import check_choices
from lgda_core.settings.schema import Recipe
from lgda_core.stage_reports import EvaluateReport
from lgda_core.vectors.kept_states import KEEPING


@dataclass(frozen=True)
class Trained:
    model: TrainedModel
    scores: EvaluateReport | None
    processor_seconds: float


def run_stages(
    source: Path, choices: dict[str, object], device: str, folder: Path, recipe: Recipe = "default"
) -> Trained:
    started, reading = time.process_time(), check_choices(recipe, choices).read
    step = steps.read(source, reading, Path(reading.unlabelled) if reading.unlabelled else None)
    with closing(DirectRunner(folder, KEEPING.get().folder)) as runner:
        pipeline = Pipeline(Request(recipe=recipe, choices=choices, device=device), runner, step)
        model, evaluation = pipeline.train(), pipeline.evaluate()
    return Trained(model, evaluation.report if evaluation else None, time.process_time() - started)
