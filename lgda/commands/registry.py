"""`lgda versions`, `promote` and `rollback` show and change the model registry by hand."""

import click

from lgda.commands.options import combine, workspace_option
from lgda.commands.output import Output, command
from lgda.commands.terminal import table

_registry_options = combine(click.argument("name"), workspace_option)


@command
@_registry_options
def versions(name: str, workspace: str | None) -> Output:
    """List the versions of the registered model NAME, with the decision on each."""
    from lgda.tasks.registry.versions import list_versions

    listed, rows = list_versions(name, workspace), []
    for each in listed:
        marks = [
            (each["decision"] or "").capitalize(),
            each["cut_short"] and "cut short",
            each["by_hand"],
        ]
        number = f"{each['version']} (champion)" if each["champion"] else each["version"]
        decision = ". ".join(filter(None, [", ".join(filter(None, marks)), each["reason"]]))
        rows.append((number, each["created"][:16].replace("T", " "), decision))
    return listed, [table(["Version", "Created (UTC)", "Decision"], rows)]


@command
@_registry_options
@click.argument("version")
def promote(name: str, version: str, workspace: str | None) -> Output:
    """Make VERSION the champion of NAME, without testing it."""
    from lgda.tasks.registry.versions import promote_by_hand

    return _new_champion(name, promote_by_hand(name, version, workspace))


@command
@_registry_options
def rollback(name: str, workspace: str | None) -> Output:
    """Go back to the champion that NAME had before the present one."""
    from lgda.tasks.registry.versions import roll_back

    return _new_champion(name, roll_back(name, workspace))


def _new_champion(name: str, version: int) -> Output:
    return {"name": name, "champion": version}, [f"{name}@champion is now version {version}."]
