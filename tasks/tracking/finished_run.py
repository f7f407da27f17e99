"""A run's artifacts and outcomes, from which its result and its MLflow entry are made."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import cast

from lgda.results import RunResult
from lgda.tasks.cache.stage_cache import Outcome
from lgda.tasks.cache.store import Output
from lgda_core.artifacts import (
    Dataset,
    Descriptions,
    Evaluation,
    ReportPage,
    Splits,
    TrainedModel,
    Words,
)
from lgda_core.plan.plan import Plan
from lgda_core.settings.choices import flatten
from lgda_core.settings.objectives import RATING_METRICS
from lgda_core.settings.schema import STAGES

_LONGEST_NAME, _LONGEST_WORD = 200, 60


@dataclass(frozen=True)
class FinishedRun:
    experiment: str
    source: Path
    plan: Plan
    # By name: each stage, each member that was trained or looked up, and the report.
    outcomes: Mapping[str, Outcome]
    started: float
    until: str
    plan_warnings: list[str]

    @property
    def stages(self) -> dict[str, Outcome]:
        return {name: outcome for name, outcome in self.outcomes.items() if name in STAGES}

    def find(self, kind: type[Output]) -> Output | None:
        """Give the artifact of this kind, or None if the run stopped before its stage."""
        artifacts = (outcome.artifact for outcome in self.outcomes.values())
        return next((each for each in artifacts if isinstance(each, kind)), None)

    def get(self, kind: type[Output]) -> Output:
        artifact = self.find(kind)
        assert artifact
        return artifact

    def parameters(self) -> dict[str, str]:
        """Every setting, as text."""
        return {
            name: "+".join(value) if isinstance(value, tuple) else str(value)
            for name, value in flatten(asdict(self.plan.settings)).items()
        }

    def name(self) -> str:
        return " ".join(self.name_words())[:_LONGEST_NAME]

    def name_words(self) -> list[str]:
        """The model and the recipe, then whatever the user chose: `auto default describe.k=30`."""
        values, chosen = self.parameters(), self.plan.choices
        words = [values["model.name"], self.plan.recipe]
        words += [f"{name}={Path(values[name]).name}" for name in chosen if name != "model.name"]
        if self.until != "evaluate":
            words.append(f"until {self.until}")
        return [word[:_LONGEST_WORD] for word in words]

    def cost(self) -> dict[str, float]:
        """As measured when the stages ran, so these stay comparable when they are cached."""
        if not (model := self.find(TrainedModel)):
            return {}
        members = model.report["parts"]
        cost = {
            "parameters": sum(members[name]["parameters"] for name in model.report["used"]),
            "training_seconds": sum(member["seconds"] for member in members.values()),
            "peak_memory_mb": max(member["peak_memory_mb"] for member in members.values()),
        }
        if evaluation := self.find(Evaluation):
            cost["texts_per_second"] = evaluation.report["texts_per_second"]
        return cost

    def warnings(self) -> list[str]:
        reports = (outcome.artifact.report for outcome in self.stages.values())
        of_stages = [line for report in reports for line in report.get("warnings", [])]
        return self.plan_warnings + of_stages

    def facts(self, run_id: str) -> RunResult:
        """What `lgda run --json` prints. What the run did not reach is left out."""
        data = self.get(Dataset)
        facts: dict[str, object] = {"run_id": run_id, "task": data.report["task"]}
        facts["unlabelled"] = data.report.get("unlabelled")
        if splits := self.find(Splits):
            facts |= _public_keys(splits.report)
            if not data.is_labelled:
                facts |= {"rows": dict.fromkeys(splits.report["rows"], 0), "folds": None}
        if words := self.find(Words):
            facts["vector_coverage"] = words.report.get("coverage")
        if descriptions := self.find(Descriptions):
            facts["descriptions"] = str(descriptions.table)
        if model := self.find(TrainedModel):
            ran = {name for name, outcome in self.outcomes.items() if outcome.reason}
            members = {name: "ran" if name in ran else "cached" for name in model.report["parts"]}
            facts |= _public_keys(model.report) | {"model": str(model.model), "parts": members}
            if model.report.get("needs_no_encoder"):
                facts["fast_model"] = str(model.without_encoder)
            if not data.is_labelled:
                facts["descriptions"] = str(model.descriptions)
        if evaluation := self.find(Evaluation):
            facts |= _public_keys(evaluation.report) | {"predictions": str(evaluation.predictions)}
            metrics = dict(evaluation.report["metrics"])
            # Kept apart, so that `metrics` holds only fractions, of which more is better.
            ratings = {name: metrics.pop(name) for name in RATING_METRICS if name in metrics}
            facts |= {"metrics": metrics, "rating_metrics": ratings}
            if scored := evaluation.report.get("scored_rows"):
                facts["rows"] = self.get(Splits).report["rows"] | {"test": scored}
            if lighter := evaluation.report.get("without_encoder"):
                folder = self.get(TrainedModel).without_encoder
                facts["without_encoder"] = {**lighter, "model": str(folder)}
        if page := self.find(ReportPage):
            facts["report"] = str(page.page)
        facts |= {"cost": self.cost(), "sized": self.plan.sized}
        facts = {name: value for name, value in facts.items() if value}
        if not data.is_labelled:
            facts["measured_on"] = None
        outcomes = self.stages.items()
        facts["stages"] = {stage: outcome.status for stage, outcome in outcomes}
        facts["reasons"] = {stage: outcome.reason for stage, outcome in outcomes if outcome.reason}
        return cast(RunResult, facts | {"warnings": self.warnings()})


def _public_keys(report: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in report.items() if name in RunResult.__optional_keys__}
