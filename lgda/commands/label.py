"""`lgda label` serves a page on which a person labels texts."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from lgda.commands.options import (
    data_argument,
    options_for_reading,
    out_option,
    port_option,
    workspace_option,
)
from lgda.commands.output import command_line
from lgda_core.console import warn
from lgda_core.serving.launch import listen

_SECONDS_TO_STOP = 10


@click.command()
@data_argument
@out_option("FILE", "Save the labelled rows here. Give the same file to resume.", required=True)
@options_for_reading("label_list", "task", "text", "query", "encoding", "sheet")
@port_option("--port", 8100)
@click.option("--encoder", default="", help="The encoder: a Hugging Face name, a folder, or none.")
@workspace_option
def label(
    data: str, out: Path, reading: Any, port: int, encoder: str, workspace: str | None
) -> None:
    """Label the texts of DATA in a browser, while a model learns which to show next."""
    import uvicorn

    from lgda.tasks.cache.sources import locate_data
    from lgda.tasks.runtime.workspace import STATES, Workspace
    from lgda_core.dataset.inputs import Inputs
    from lgda_core.dataset.predictions import check_output
    from lgda_core.labelling.app import create_app
    from lgda_core.labelling.label_file import LabelFile
    from lgda_core.labelling.learner import Learner
    from lgda_core.labelling.pool import read_pool, save_texts
    from lgda_core.labelling.session import Session
    from lgda_core.serving.sites import HOSTS_VARIABLE, RefuseOtherSites
    from lgda_core.settings.schema import ReadSettings

    settings = ReadSettings(**reading)
    check_output(source := locate_data(data, settings.query), out)
    pool = read_pool(Inputs(source, settings))
    file = LabelFile(out, pool.text_columns, settings)
    warn(*pool.warnings)
    # A run would apply these flags to its labelled rows too, so it gets a plain copy of the texts.
    unlabelled = save_texts(pool, out) if reading.keys() & {"query", "encoding", "sheet"} else data

    def command() -> str:
        return command_line(
            "run",
            str(out),
            label_list=file.label_list(),
            task=file.task,
            text=settings.text and pool.text_columns,
            unlabelled=unlabelled,
            set=encoder and f"auto.sentence_encoder={encoder}",
            workspace=workspace,
        )

    def stop() -> None:
        server.should_exit = True

    learner = Learner(pool, file, encoder, Workspace(workspace).root / STATES)
    routes = create_app(Session(pool, file, learner), command, stop)
    app = RefuseOtherSites(routes, os.environ.get(HOSTS_VARIABLE, ""))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    listener = listen("127.0.0.1", port)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    click.echo(f"Open {address} to label. To stop, press Finish there or Ctrl-C here.")
    sys.setswitchinterval(0.0005)  # So that the learner's thread hands over to a request at once.
    learner.start()
    try:
        server.run([listener])
    except KeyboardInterrupt:
        pass
    finally:
        learner.stopping.set()
        learner.join(_SECONDS_TO_STOP)  # An exit in the middle of torch's work would abort.
        file.close()
        if file.answers:
            click.echo(f"{out} has {len(file.answers):,} labelled rows. Train on them with:")
            click.echo(f"  {command()}")
