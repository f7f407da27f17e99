"""From a file of labelled texts to a tracked, explainable classifier.

The public API is the names in `__all__`. Everything else may change.
"""

from typing import TYPE_CHECKING

from lgda.api import audit, compare, evaluate, load, monitor, retrain, run, suggest, tune
from lgda.environment import set_defaults
from lgda.results import CompareResult, RetrainResult, RunResult, TuneResult
from lgda_core.auditing.results import AuditResult
from lgda_core.errors import InputError, RunError
from lgda_core.evaluation.results import EvaluateResult
from lgda_core.monitoring.results import MonitorResult, SuggestResult

if TYPE_CHECKING:
    from lgda.estimator import Classifier

__all__ = [
    "AuditResult",
    "Classifier",
    "CompareResult",
    "EvaluateResult",
    "InputError",
    "MonitorResult",
    "RetrainResult",
    "RunError",
    "RunResult",
    "SuggestResult",
    "TuneResult",
    "audit",
    "compare",
    "evaluate",
    "load",
    "monitor",
    "retrain",
    "run",
    "suggest",
    "tune",
]

set_defaults()


def __getattr__(name: str) -> object:
    if name != "Classifier":
        raise AttributeError(f"module 'lgda' has no attribute {name!r}")
    from lgda.estimator import Classifier  # It imports torch and scikit-learn, which are slow.

    return Classifier
