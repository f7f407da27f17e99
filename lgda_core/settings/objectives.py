"""The metrics that a run can optimise."""

from collections.abc import Mapping

from lgda_core.errors import InputError, suggestion
from lgda_core.settings.schema import Task

RATING_METRICS = ("mean_absolute_error", "quadratic_kappa")
RANKING_METRICS = ("ndcg_at_5", "ndcg_at_3", "p_at_1", "p_at_3", "p_at_5")
# Each task's default comes first.
OBJECTIVES: Mapping[Task, tuple[str, ...]] = {
    "single": ("macro_f1", "balanced_accuracy", "accuracy", *RATING_METRICS),
    "multi": (*RANKING_METRICS, "micro_f1", "macro_f1"),
}
METRIC_NAMES = {
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "mean_absolute_error": "Mean error in the rating",
    "quadratic_kappa": "Quadratic kappa",
    "hierarchical_f1": "Hierarchical F1",
    "psp_at_5": "Precision at 5, weighted for rare tags",
    **{f"p_at_{k}": f"Precision at {k}" for k in (1, 3, 5)},
    **{f"ndcg_at_{k}": f"nDCG at {k}" for k in (3, 5)},
}


def require_known_objective(name: str) -> None:
    names = ["auto", *OBJECTIVES["single"], *OBJECTIVES["multi"]]
    if name not in names:
        raise InputError(f"There is no metric {name!r} to optimize. {suggestion(name, names)}")


def choose_objective(name: str, task: Task) -> str:
    if name == "auto":
        return OBJECTIVES[task][0]
    if name not in OBJECTIVES[task]:
        kind = "one label" if task == "single" else "many labels"
        raise InputError(
            f"{name} is no metric for {kind} a text, as the data has. "
            f"--optimize takes {', '.join(OBJECTIVES[task])}."
        )
    return name


def sign_of(objective: str) -> int:
    """Return 1 if higher is better, and -1 if lower is."""
    return -1 if objective == "mean_absolute_error" else 1


def metric_style(metric: str) -> str:
    return "z.3f" if metric in RATING_METRICS else "z.1%"


def describe_score(metric: str, score: float) -> str:
    """Give words for the middle of a sentence, such as "macro-F1 is 61.2%"."""
    name = METRIC_NAMES[metric]
    return f"{name[0].lower()}{name[1:]} is {score:{metric_style(metric)}}"
