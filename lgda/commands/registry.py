"""`lgda versions`, `promote` and `rollback` show and change the model registry by hand."""

import click

from lgda.commands.options import combine, workspace_option
from lgda.commands.output import Output, command, printable

_registry_options = combine(click.argument("name"), workspace_option)


@command
@_registry_options
def versions(name: str, workspace: str | None) -> Output:
    """List the versions of the registered model NAME, with the decision on each."""
    from lgda.tasks.registry.versions import list_versions

    listed, lines = list_versions(name, workspace), []
    for each in listed:
        marks = [each["decision"], each["cut_short"] and "cut short", each["by_hand"]]
        marks.append("CHAMPION" if each["champion"] else None)
        lines.append(f"{each['version']:<4}{each['created']}  {', '.join(filter(None, marks))}")
        if each["reason"]:
            lines.append(printable(f"    {each['reason']}"))
    return listed, lines


@command
@_registry_options
@click.argument("version")
def promote(name: str, version: str, workspace: str | None) -> Output:
    """Make VERSION the champion of NAME, with no test."""
    from lgda.tasks.registry.versions import promote_by_hand

    return _new_champion(name, promote_by_hand(name, version, workspace))


@command
@_registry_options
def rollback(name: str, workspace: str | None) -> Output:
    """Make the champion of NAME the version that the present one replaced."""
    from lgda.tasks.registry.versions import roll_back

    return _new_champion(name, roll_back(name, workspace))


def _new_champion(name: str, version: int) -> Output:
    return {"name": name, "champion": version}, [f"{name}@champion is now version {version}."]
