"""`lgda models`: the names that --model takes."""

import json

import click

from lgda.commands.options import json_option


@click.command()
@json_option
def models(as_json: bool) -> None:
    """List the models. A model's task is `single` (one label a text), `multi` or `both`."""
    from lgda_core.models.names import list_models

    if as_json:
        click.echo(json.dumps(list_models()))
        return
    header: dict[str, str | None] = {
        name: name.upper() for name in ("name", "task", "paper", "role")
    }
    for row in [header, *list_models()]:
        click.echo(f"{row['name']:<26}{row['task']:<9}{row['paper'] or '-':<8}{row['role']}")
