"""An Optuna study, stored in the workspace so that a stopped search resumes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import TPESampler
from optuna.study import Study
from optuna.trial import FrozenTrial, Trial, TrialState

from lgda.tasks.runtime.workspace import Workspace
from lgda_core.digests import value_digest
from lgda_core.settings.objectives import sign_of

_RANDOM_TRIALS = 5


def finished_trials(study: Study) -> list[FrozenTrial]:
    return study.get_trials(states=[TrialState.COMPLETE])


def next_trial(study: Study, space: Mapping[str, BaseDistribution], seed: int) -> Trial:
    """The first trial changes nothing, so the result is never worse than no tuning."""
    # A stopped trial is taken up again, and its training goes on from its checkpoint.
    for stopped in study.get_trials(states=[TrialState.RUNNING]):
        study.enqueue_trial(stopped.params)
        study.tell(stopped.number, state=TrialState.FAIL)
    done = len(finished_trials(study))
    # Seeded by the trial's number, so that a resumed search repeats no earlier trial.
    study.sampler = TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=(seed + done) % 2**32)
    return study.ask(dict(space) if done else {})


@contextmanager
def open_study(
    workspace: Workspace, subject: Mapping[str, object], objective: str
) -> Iterator[tuple[Study, Path]]:
    """Give the study and its folder. `subject` is the data and settings that its trials share."""
    key = value_digest(subject)[:16]
    folder = workspace.folder("tuning", key)
    waiting = "Waiting for another lgda tune, which is running the same search."
    with workspace.holding(f"tuning-{key}", waiting):
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with workspace.setting_up(folder / "study.db"):
            study = optuna.create_study(
                storage=f"sqlite:///{folder / 'study.db'}",
                study_name="lgda",
                direction="maximize" if sign_of(objective) > 0 else "minimize",
                load_if_exists=True,
            )
        yield study, folder


def changes_of(trial: Trial | FrozenTrial) -> dict[str, object]:
    """Return a trial's settings, with floats rounded to two significant digits."""
    return {
        name: float(f"{value:.2g}") if isinstance(value, float) else value
        for name, value in trial.params.items()
    }
