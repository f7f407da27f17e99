"""What the flows' shared parameters mean. Prefect shows these in its forms."""

import inspect
from collections.abc import Callable
from importlib.metadata import version
from typing import ParamSpec, TypeVar

from prefect import Flow, flow

from lgda.tasks.cache.sources import deleting_copies

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_MEANINGS = {
    "data": "A file, a folder, an s3:// address, or the name of a data set.",
    "model": "A model folder, or a registered name such as reviews@champion.",
    "recipe": "`fast` downloads nothing, `best` fine-tunes an encoder, `paper` is as published.",
    "settings": 'Settings by name, such as {"describe.k": 30}.',
    "device": "auto, cpu, cuda, cuda:N, or pool:NAME for a Prefect work pool.",
    "time_limit": "Seconds, or a time such as 5m or 2h: the best model that fits in it.",
    "experiment": "MLflow's experiment; by default the data's name.",
    "workspace": "The folder of all state; by default LGDA_WORKSPACE, or ./lgda-workspace.",
}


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
        as_flow = flow(
            name=name, flow_run_name=run_name, version=version("lgda"), persist_result=False
        )
        return as_flow(deleting_copies()(function))

    return decorate
