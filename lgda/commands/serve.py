"""`lgda serve` answers requests for predictions over HTTP."""

from importlib.metadata import version
from typing import Any

import click

from lgda.commands.options import model_argument, model_options
from lgda_core.serving.launch import SERVER_OPTIONS, run_server


@click.command(params=list(SERVER_OPTIONS))
@model_argument
@model_options
def serve(model: str, max_work: float, device: str, workspace: str | None, **flags: Any) -> None:
    """Answer predictions over HTTP, until Ctrl-C. The routes are described at /docs.

    With a registered name, a newly promoted version takes over, and no request is lost.
    """

    def build_app(token: str) -> Any:
        from lgda.tasks.registry.loading import model_folder
        from lgda_core.models.hardware import limit_kernel_caches
        from lgda_core.prediction.classifier import Predictor
        from lgda_core.serving.app import create_app
        from lgda_core.serving.batcher import Batcher, ServedModel
        from lgda_core.serving.explanations import explain_route

        limit_kernel_caches()
        if folder := model_folder(model, workspace):
            batcher = Batcher(ServedModel(Predictor(folder, device), folder.resolve().name))
        else:
            from lgda.tasks.registry.follower import Follower

            batcher = Follower(model, device, workspace).served
        further = [explain_route(batcher, max_work)]
        return create_app(batcher, token, max_work, version("lgda"), not folder, further)

    run_server(model, build_app, **flags)
