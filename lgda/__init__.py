"""From a file of labelled texts to a tracked, explainable classifier.

The public API is the names in `__all__`. Everything else may change.
"""

from lgda.api import audit, compare, load, retrain, run, tune
from lgda.environment import set_defaults
from lgda_core.errors import InputError, RunError

__all__ = ["InputError", "RunError", "audit", "compare", "load", "retrain", "run", "tune"]

set_defaults()
