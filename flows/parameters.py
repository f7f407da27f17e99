"""What the flows' shared parameters mean. Prefect shows these in its forms."""

import inspect
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, ParamSpec, TypeVar

from prefect import Flow

from lgda.tasks.cache.credentials import conceal_all
from lgda.tasks.cache.sources import deleting_copies

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_MEANINGS = {
    "data": "A file, folder, pattern, address or data set's name. Write a secret as ${NAME}.",
    "model": "A model folder, or a registered name such as reviews@champion.",
    "recipe": "`fast` downloads nothing, `best` fine-tunes an encoder, `paper` is as published.",
    "settings": 'Settings by name, such as {"describe.k": 30}.',
    "device": "auto, cpu, cuda, cuda:N, or pool:NAME for a Prefect work pool.",
    "time_limit": "Seconds, or a time such as 5m or 2h: the best model that fits in it.",
    "experiment": "MLflow's experiment; by default the data's name.",
    "run_name": "The run's name in MLflow.",
    "tags": 'Tags for the run in MLflow, such as {"team": "search"}.',
    "new_only": "Take only the rows that this job has not done yet.",
    "retries": "How often to try again after a transient fault, such as a source that is down.",
    "workspace": "The folder of all state; by default LGDA_WORKSPACE, or ./lgda-workspace.",
}


class _ConcealingFlow(Flow[Parameters, Result]):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Take the secrets out of addresses before Prefect records the parameters."""
        return super().__call__(*map(conceal_all, arguments), **conceal_all(keywords))


def lgda_flow(
    name: str, run_name: str
) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    """Make a flow. Its docstring must end with `Args:`, which gets the shared parameters."""

    def decorate(function: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
        docstring = inspect.cleandoc(function.__doc__ or "")
        for parameter in inspect.signature(function).parameters:
            if parameter in _MEANINGS and f" {parameter}: " not in docstring:
                docstring += f"\n    {parameter}: {_MEANINGS[parameter]}"
        function.__doc__ = docstring
        return _ConcealingFlow(
            deleting_copies()(function), name, version("lgda"), run_name, persist_result=False
        )

    return decorate
