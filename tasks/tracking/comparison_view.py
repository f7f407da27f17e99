"""MLflow's first screen: which run is best, and what differs between the runs.

Its page reads saved views from an experiment's tags. Their format is not documented, so
tests/tasks/tracking/test_comparison_view.py holds it to the installed page's script.
"""

import json
import time
from collections import Counter

from mlflow import MlflowClient
from mlflow.entities import Run

from lgda_core.settings.objectives import sign_of

VIEW = "lgda"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
# The words of a run's name, the name that we last gave it, and a retraining's verdict.
WORDS_TAG, NAME_TAG, VERDICT_TAG = "lgda.name_words", "lgda.name", "lgda.verdict"
_OBJECTIVE = "train.optimize"
_MOST_RUNS, _MOST_SETTINGS, _LONGEST_NAME = 50, 8, 200
_EVERY_CHART = {"metricSectionId": VIEW, "lineSmoothness": 0}


def update_view(client: MlflowClient, experiment_id: str) -> bool:
    """Go by the experiment's latest trainings. Tell whether it has any, and so a view."""
    trained = f"params.`{_OBJECTIVE}` LIKE '%'"
    if not (runs := client.search_runs([experiment_id], trained, max_results=_MOST_RUNS)):
        return False
    _rename(client, runs)
    now, state = round(time.time() * 1000), json.dumps(_view_of(runs))
    saved = {"name": "Best run, and what differs", "createdAt": now, "state": state}
    client.set_experiment_tag(experiment_id, VIEW_TAG, json.dumps(saved))
    return True


def _words(run: Run) -> list[str]:
    return json.loads(run.data.tags.get(WORDS_TAG, "[]"))


def _rename(client: MlflowClient, runs: list[Run]) -> None:
    """Start each name with its rarest words. A name that someone else has given stays."""
    named = [_words(run) for run in runs]
    sizes = [run.data.metrics.get("rows/train") for run in runs]
    if len(set(sizes) - {None}) > 1:
        for words, size in zip(named, sizes, strict=True):
            words += [f"{size:,.0f} rows"] if size else []
    counts = Counter(word for words in named for word in words)
    for run, words in zip(runs, named, strict=True):
        tags = run.data.tags
        words.sort(key=counts.__getitem__)
        verdict = f"{tags[VERDICT_TAG]}: " if VERDICT_TAG in tags else ""
        name = (verdict + " ".join(words))[:_LONGEST_NAME]
        if run.info.run_name == tags.get(NAME_TAG) and name != run.info.run_name:
            client.update_run(run.info.run_id, name=name)
            client.set_tag(run.info.run_id, NAME_TAG, name)


def _differing_settings(runs: list[Run]) -> list[str]:
    """Those with the most values come first. Those that only follow from a choice are left out."""
    chosen = [word.partition("=")[0] for run in runs for word in _words(run)]
    names = ["model.name", "recipe", *chosen, "data.digest"]
    if not all(map(_words, runs)):  # Runs of an earlier lgda do not say what was chosen.
        names += runs[0].data.params
    values = {name: {run.data.params.get(name) for run in runs} - {None} for name in names}
    differing = [name for name in values if len(values[name]) > 1]
    return sorted(differing, key=lambda name: -len(values[name]))[:_MOST_SETTINGS]


def _view_of(runs: list[Run]) -> dict[str, object]:
    objective = runs[0].data.params[_OBJECTIVE]
    logged = {name for run in runs for name in run.data.metrics}
    columns = [f"metrics.`{name}`" for name in (objective, "rows/train")]
    columns += [f"params.`{name}`" for name in _differing_settings(runs)]
    curves = [f"{group}/validation_{objective}" for group in ("epoch", "encoder_epoch")]
    curves += ["epoch/training_loss", "epoch/validation_loss"]
    kinds = {objective: "BAR", **dict.fromkeys(curves, "LINE"), "cost/training_seconds": "BAR"}
    charts = [
        {"uuid": name, "type": kind, "metricKey": name, **_EVERY_CHART}
        for name, kind in kinds.items()
        if name in logged
    ]
    return {
        "orderByKey": columns[0],
        "orderByAsc": sign_of(objective) < 0,
        "selectedColumns": columns,
        "columnOrder": columns,
        "compareRunCharts": charts,
        "compareRunSections": [
            {"uuid": VIEW, "name": "Main", "display": True, "isReordered": True}
        ],
        "isAccordionReordered": True,
    }
