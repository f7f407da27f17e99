"""The search for settings: the main flow up to `train`, once for each trial."""

from typing import Any

from lgda.flows.parameters import lgda_flow
from lgda.flows.train import train_flow
from lgda.results import Trial, TuneResult
from lgda.tasks.runtime.liveness import alive
from lgda.tasks.runtime.tuning_study import changes_of, finished_trials, next_trial, open_study
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.stages.request import check_request
from lgda.tasks.stages.run import Run
from lgda.tasks.tracking.naming import Naming
from lgda.tasks.tracking.parent_run import parent_run
from lgda_core.console import showing_progress, status
from lgda_core.pipeline.checks import require_labels
from lgda_core.pipeline.keys import VERSIONS, settings_digest
from lgda_core.plan.members import is_small
from lgda_core.plan.resolve import resolve
from lgda_core.selection.search_space import search_space
from lgda_core.settings.choices import write_config
from lgda_core.settings.schema import Recipe

_PARENT = "parent_run"


@lgda_flow("lgda-tune", "tune {data}")
def tune_flow(
    data: str = "sample",
    trials: int = 20,
    recipe: Recipe = "default",
    settings: dict[str, Any] | None = None,
    device: str = "auto",
    experiment: str | None = None,
    workspace: str | None = None,
    run_name: str | None = None,
    tags: dict[str, str] | None = None,
) -> TuneResult:
    """Search for the settings that score best on the validation rows. No test row is scored.

    Args:
        trials: How many in all, with those of earlier searches on the same data and settings.
    """
    request = check_request(data, recipe, settings, device, "train")
    opened, experiment = Workspace(workspace), experiment or request.data_set
    with Run(request, opened, experiment) as run:
        dataset = run.read()
    require_labels(dataset, "A search")
    fixed = dict(request.choices)
    if is_small(dataset.report["rows"]["usable"], len(dataset.report["labels"])):
        fixed.setdefault("auto.network", True)  # Or `auto` might leave out what is searched.
    resolved = resolve(recipe, fixed, dataset.report["task"])
    space, objective = search_space(resolved, fixed), resolved.train.optimize
    subject = {
        "data": dataset.digests,
        "settings": settings_digest(resolved),
        "chosen": sorted(fixed),
        "descriptions": request.own_descriptions,
        "versions": VERSIONS,
    }
    naming = Naming(run_name or f"tune {recipe}", tags)

    with (
        alive(opened),
        open_study(opened, subject, objective) as (study, folder),
        parent_run(opened, experiment, naming, study.user_attrs.get(_PARENT)) as parent,
        showing_progress("tune") as progress,
    ):
        study.set_user_attr(_PARENT, parent.run_id)
        for number in range(len(finished_trials(study)) + 1, trials + 1):
            trial = next_trial(study, space, resolved.train.seed)
            status(f"Trial {number} of {trials}")
            progress(number - 1, trials, f"trial {number} of {trials}")
            choices = fixed | changes_of(trial)
            facts = train_flow(data, recipe, choices, device, "train", [], experiment, workspace)
            parent.adopt(facts["run_id"], f"trial {number}")
            trial.set_user_attr("run_id", facts["run_id"])
            study.tell(trial, facts["validation"]["score"])
            parent.log_point(f"validation/{objective}", study.best_value, step=number)

        best, file = changes_of(study.best_trial), folder / "settings.toml"
        write_config(file, fixed | best)
        parent.log_result({"best": best or "no change"}, file)
    tried: list[Trial] = [
        {
            "settings": changes_of(trial),
            "score": trial.values[0],
            "run_id": trial.user_attrs["run_id"],
        }
        for trial in finished_trials(study)
    ]
    winner, run_id = tried[finished_trials(study).index(study.best_trial)], parent.run_id
    return TuneResult(
        run_id=run_id, settings=str(file), metric=objective, trials=tried, best=winner
    )
