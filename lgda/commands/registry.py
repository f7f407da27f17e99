"""`lgda versions`, `promote` and `rollback` show and change the model registry by hand."""

import click

from lgda.commands.options import combine, json_option, workspace_option
from lgda.commands.output import printable, show

_registry_options = combine(click.argument("name"), workspace_option, json_option)


@click.command()
@_registry_options
def versions(name: str, workspace: str | None, as_json: bool) -> None:
    """List the versions of the registered model NAME, with the decision on each."""
    from lgda.tasks.registry.registered import open_registered
    from lgda.tasks.registry.versions import list_versions

    with open_registered(name, workspace, to_read=True) as registered:
        listed = list_versions(registered)
    lines = []
    for each in listed:
        marks = [each["decision"], each["cut_short"] and "cut short", each["by_hand"]]
        marks.append("CHAMPION" if each["champion"] else None)
        lines.append(f"{each['version']:<4}{each['created']}  {', '.join(filter(None, marks))}")
        if each["reason"]:
            lines.append(printable(f"    {each['reason']}"))
    show(listed, lines, as_json)


@click.command()
@_registry_options
@click.argument("version")
def promote(name: str, version: str, workspace: str | None, as_json: bool) -> None:
    """Make VERSION the champion of NAME, with no test."""
    from lgda.tasks.registry.registered import open_registered
    from lgda.tasks.registry.versions import promote_by_hand

    with open_registered(name, workspace) as registered:
        _show_champion(name, int(promote_by_hand(registered, version).version), as_json)


@click.command()
@_registry_options
def rollback(name: str, workspace: str | None, as_json: bool) -> None:
    """Make the champion of NAME the version that the present one replaced."""
    from lgda.tasks.registry.registered import open_registered
    from lgda.tasks.registry.versions import roll_back

    with open_registered(name, workspace) as registered:
        _show_champion(name, int(roll_back(registered).version), as_json)


def _show_champion(name: str, version: int, as_json: bool) -> None:
    facts = {"name": name, "champion": version}
    show(facts, [f"{name}@champion is now version {version}."], as_json)
