"""The Python API. Each function imports what is slow only when it is called.

`lgda.options` lists the keyword arguments that the functions share.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from lgda.environment import bypass_proxy_for_loopback, quieten_libraries
from lgda.options import AuditOptions, File, Options, flow_arguments
from lgda.results import CompareResult, RetrainResult, RunResult, TuneResult, for_notebook
from lgda.tasks.tracking.naming import Naming
from lgda_core.auditing.results import AuditResult
from lgda_core.deadline import counting_time
from lgda_core.errors import InputError
from lgda_core.evaluation.results import EvaluateResult
from lgda_core.monitoring.results import MonitorResult, SuggestResult
from lgda_core.settings.schema import ReadSettings
from lgda_core.vectors.kept_states import MOST_BYTES_FOR_SCORING, keeping_states

if TYPE_CHECKING:
    from lgda.tasks.registry.model_runs import ModelRun
    from lgda_core.prediction.classifier import Predictor

# These settings name files, and Python callers may give the contents instead.
_MAY_BE_IN_MEMORY = ("read.label_list", "read.unlabelled")


def run(
    data: Any,
    *,
    until: str = "evaluate",
    redo: str | Sequence[str] = (),
    time_limit: str | float | None = None,
    **options: Unpack[Options],
) -> RunResult:
    """Train, evaluate and log a model, as `lgda run` does, and return what its --json prints.

    `data` is a path, an address, a data set's name, or a polars or pandas frame. The options are
    named as the command's flags are. `settings` takes what --set does, as in {"describe.k": 30}.
    """
    stages: Any = {"until": until, "redo": [redo] if isinstance(redo, str) else list(redo)}
    with _prepare_flow(data, flow_arguments(options), time_limit, **stages) as arguments:
        from lgda.flows.train import train_flow

        return for_notebook(train_flow(**arguments, **stages, time_limit=time_limit))


def tune(data: Any, *, trials: int = 20, **options: Unpack[Options]) -> TuneResult:
    """Search for settings, as `lgda tune` does, and return what its --json prints."""
    if trials < 1:
        raise InputError(f"trials must be 1 or more, and not {trials}.")
    with _prepare_flow(data, flow_arguments(options)) as arguments:
        from lgda.flows.tune import tune_flow

        return tune_flow(**arguments, trials=trials)


def compare(
    data: Any,
    *,
    models: str | Sequence[str] = (),
    seeds: int = 3,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    jobs: int = 0,
    **options: Unpack[Options],
) -> CompareResult:
    """Compare models and settings, as `lgda compare` does, and return what its --json prints.

    `sweep` is as in {"describe.k": [10, 30]}.
    """
    from lgda_core.evaluation.comparison.jobs import check_comparison, split_list

    given = flow_arguments(options)
    named = given["settings"].pop("model.name", "main")
    names = (split_list(models) if isinstance(models, str) else list(models)) or [named]
    sweeps = {name: list(values) for name, values in (sweep or {}).items()}
    in_memory = dict.fromkeys(_MAY_BE_IN_MEMORY, "")
    check_comparison(names, seeds, sweeps, given["recipe"], given["settings"] | in_memory)
    with _prepare_flow(data, given) as arguments:
        from lgda.flows.compare import compare_flow

        return compare_flow(**arguments, models=names, seeds=seeds, sweep=sweeps, jobs=jobs)


def retrain(
    data: Any,
    *,
    name: str,
    min_new_rows: int = 0,
    warm_start: bool = False,
    inherit: bool = True,
    time_limit: str | float | None = None,
    **options: Unpack[Options],
) -> RetrainResult:
    """Train, register and perhaps promote, as `lgda retrain` does, and return its --json."""
    from lgda.tasks.stages.request import check_name

    check_name(name)
    given = flow_arguments(options)
    with _prepare_flow(data, given, time_limit, heir_of=name if inherit else None) as arguments:
        from lgda.flows.retrain import retrain_flow

        own: Any = {"min_new_rows": min_new_rows, "warm_start": warm_start, "inherit": inherit}
        result = retrain_flow(**arguments | own, name=name, retries=0, time_limit=time_limit)
        return for_notebook(result)


def audit(
    data: Any,
    *,
    out: str | Path,
    unlabelled: File = None,
    against: File = None,
    overwrite: bool = False,
    **options: Unpack[AuditOptions],
) -> AuditResult:
    """Check the data, as `lgda audit` does, and return what its --json prints."""
    from lgda_core.formats.writing import check_ending

    check_ending(Path(out))
    given = flow_arguments(options | {"model": "linear"}, AuditOptions)
    with _prepare_flow(data, given) as arguments:
        from lgda.flows.audit import audit_flow

        pool, model = (str(each) if each else None for each in (unlabelled, against))
        shared = {name: arguments[name] for name in ("settings", "workspace")}
        return audit_flow(arguments["data"], str(out), pool, model, **shared, overwrite=overwrite)


def evaluate(
    model: str | Path,
    data: Any,
    *,
    against: File = None,
    against_column: str | None = None,
    by: str | None = None,
    out: File = None,
    device: str = "auto",
    workspace: File = None,
    run_name: str | None = None,
    tags: Mapping[str, object] | None = None,
    **reading: Any,
) -> EvaluateResult:
    """Score a saved model, as `lgda evaluate` does, and return what its --json prints.

    `reading` takes the settings of the section `read`, such as `text`, `label` and `encoding`.
    """
    with _model_run(model, data, reading, out, device, workspace, Naming(run_name, tags)) as job:
        rival = os.fspath(against) if against else None
        return for_notebook(job.evaluate(rival, against_column, by))


def monitor(
    model: str | Path,
    data: Any,
    *,
    out: File = None,
    device: str = "auto",
    workspace: File = None,
    new_only: bool = False,
    run_name: str | None = None,
    tags: Mapping[str, object] | None = None,
    **reading: Any,
) -> MonitorResult:
    """Look for new topics and drift, as `lgda monitor` does. `data` may be a list of texts."""
    if new_only and not isinstance(data, str | os.PathLike):
        raise InputError("new_only works only if data is a path or an address.")
    with _model_run(model, data, reading, out, device, workspace, Naming(run_name, tags)) as job:
        return for_notebook(job.monitor(new_only=new_only))


def suggest(
    model: str | Path,
    data: Any,
    *,
    out: str | Path,
    rows: int = 100,
    overwrite: bool = False,
    device: str = "auto",
    workspace: File = None,
    **reading: Any,
) -> SuggestResult:
    """Write the rows most worth labelling, as `lgda suggest` does. `data` may be a list."""
    from lgda.tasks.cache.sources import locate_data
    from lgda_core.monitoring.suggestion_file import check_request, write_suggestions

    settings = _reading(reading)
    with _as_file(data) as path, _with_kept_states(workspace):
        check_request(source := locate_data(path, settings.query), rows, Path(out))
        classifier = load(model, device=device, workspace=workspace)
        asked = (source, settings, rows, Path(out))
        return write_suggestions(classifier, *asked, overwrite=overwrite)


def load(model: str | Path, *, device: str = "auto", workspace: File = None) -> "Predictor":
    """Open a model folder, or a model in MLflow's registry named as in `reviews@champion`."""
    from lgda.tasks.registry.loading import open_model

    return open_model(model, device, workspace).classifier


@contextmanager
def _model_run(
    model: str | Path,
    data: Any,
    reading: Mapping[str, Any],
    out: File,
    device: str,
    workspace: File,
    naming: Naming,
) -> Iterator["ModelRun"]:
    quieten_libraries()
    bypass_proxy_for_loopback()
    from lgda.tasks.registry.model_runs import ModelRun

    if not isinstance(model, str | os.PathLike):
        raise InputError("Name the model by its folder, or as in reviews@champion.")
    with _as_file(data) as path, _with_kept_states(workspace):
        yield ModelRun(os.fspath(model), path, _reading(reading), out, device, workspace, naming)


def _with_kept_states(workspace: File) -> AbstractContextManager[None]:
    """Let an encoder reuse the texts that it has read, if there is a workspace to keep them in."""
    from lgda.tasks.runtime.workspace import STATES, workspace_path

    folder = workspace_path(workspace) / STATES
    is_usable = os.access(folder.parent, os.W_OK)
    return keeping_states(folder if is_usable else None, MOST_BYTES_FOR_SCORING)


@contextmanager
def _as_file(data: Any) -> Iterator[str]:
    from lgda.tasks.cache.sources import deleting_copies

    with deleting_copies(), tempfile.TemporaryDirectory() as temporary:
        yield _as_path(_as_frame(data, "text"), Path(temporary, "data-frame.parquet"))


def _reading(keywords: Mapping[str, Any]) -> ReadSettings:
    from lgda_core.settings.choices import reading_settings

    return reading_settings({"read": {name: it for name, it in keywords.items() if it is not None}})


@contextmanager
def _prepare_flow(
    data: Any,
    given: dict[str, Any],
    time_limit: str | float | None = None,
    until: Any = "evaluate",
    redo: Sequence[str] = (),
    heir_of: str | None = None,
) -> Iterator[dict[str, Any]]:
    """Check the request, start Prefect and MLflow, and yield the flow's complete arguments.

    `heir_of` names the registered model whose champion's settings the flow will inherit.
    """
    quieten_libraries()
    bypass_proxy_for_loopback()
    from lgda.tasks.cache.sources import deleting_copies

    with counting_time(), deleting_copies(), tempfile.TemporaryDirectory() as temporary:
        from lgda.tasks.stages.first_rows import check_first_rows
        from lgda.tasks.stages.request import check_request
        from lgda_core.plan import costs

        path = _as_path(data, Path(temporary, "data-frame.parquet"))
        for name in _MAY_BE_IN_MEMORY:
            if (value := given["settings"].get(name)) is not None:
                file = Path(temporary, f"{name.removeprefix('read.')}.parquet")
                given["settings"][name] = _as_path(_as_frame(value, name), file)
        # The flow checks this again, but a mistake should not wait for Prefect to start.
        with ExitStack() as stack:
            settings = given["settings"]
            if heir_of:
                from lgda.tasks.registry.inheritance import inheriting

                heir = inheriting(heir_of, given["workspace"], path, settings)
                settings = stack.enter_context(heir).settings
            asked = (given["recipe"], settings, given["device"], until, redo)
            request = check_request(path, *asked, time_limit)
            request.deadline.require(costs.STARTING_SERVERS + costs.of_quickest_run(request.source))
            check_first_rows(request)

        from lgda.tasks.runtime.prefect_server import prefect_for_run
        from lgda.tasks.runtime.workspace import Workspace

        opened = Workspace(given["workspace"])

        def while_prefect_starts() -> None:
            from lgda.tasks.runtime.mlflow_store import prepare_mlflow

            prepare_mlflow(opened)
            if until in ("train", "evaluate") and not (opened.root / "store").exists():
                import_module("torch")  # With nothing cached it will be needed, and a core is free.

        with opened.noticing_full_disk(), prefect_for_run(opened, meanwhile=while_prefect_starts):
            yield given | {"data": path, "workspace": str(opened.root)}


def _as_path(data: Any, file: Path) -> str:
    """Give a path as it is, and save a data frame as `file`."""
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    from lgda_core.formats.parquet import save_frame

    save_frame(data, file)
    return str(file)


def _as_frame(value: Any, setting: str) -> Any:
    """Turn a list of texts or labels, or labels with their descriptions, into a data frame."""
    if isinstance(value, str | os.PathLike) or hasattr(value, "columns"):
        return value
    import pandas

    if isinstance(value, Mapping):
        return pandas.DataFrame(list(value.items()), columns=["label", "description"])
    return pandas.DataFrame({"label" if setting == "read.label_list" else "text": list(value)})
