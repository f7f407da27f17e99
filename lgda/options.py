"""The options that the API's functions and the commands share.

A field with a `Flag` is both a keyword argument and a command-line flag, and sets one setting.
The flag's help is that setting's description.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict

from lgda.tasks.tracking.naming import Naming

Column = str | int | None
Columns = Column | Sequence[str | int]
File = str | Path | None


class Flag(NamedTuple):
    setting: str
    metavar: str | None = None


class ReadingOptions(TypedDict, total=False):
    """These say how to read the data. Every command that reads labels takes them."""

    text: Annotated[Columns, Flag("read.text", "COLUMN")]
    label: Annotated[Columns, Flag("read.label", "COLUMN")]
    query: Annotated[str | None, Flag("read.query", "SQL")]
    summary: Annotated[Column, Flag("read.summary", "COLUMN")]
    task: Annotated[str | None, Flag("read.task")]
    date: Annotated[Column, Flag("read.date", "COLUMN")]
    group: Annotated[Column, Flag("read.group", "COLUMN")]
    label_map: Annotated[File, Flag("read.label_map", "FILE")]
    label_list: Annotated[File | Sequence[str] | Mapping[str, str], Flag("read.label_list", "FILE")]
    corrections: Annotated[File, Flag("read.corrections", "FILE")]
    id: Annotated[Column, Flag("read.id", "COLUMN")]
    redact: Annotated[str | Sequence[str] | None, Flag("read.redact", "KINDS")]


class TrainingOptions(TypedDict, total=False):
    """These say what to train. Every command that trains takes them."""

    model: Annotated[str | None, Flag("model.name", "NAME")]
    optimize: Annotated[str | None, Flag("train.optimize", "METRIC")]
    seed: Annotated[int | None, Flag("train.seed")]
    descriptions: Annotated[File, Flag("describe.file", "FILE")]


class AuditOptions(ReadingOptions, TrainingOptions, total=False):
    config: File
    settings: Mapping[str, Any] | None
    workspace: File


class Options(AuditOptions, total=False):
    # A path, a data frame or a list of texts.
    unlabelled: Annotated[Any, Flag("read.unlabelled", "FILE")]
    recipe: str
    device: str
    experiment: str | None
    run_name: str | None
    tags: Mapping[str, object] | None


def flags_of(options: type) -> dict[str, Flag]:
    """Give the flags of one of the classes above, by their keywords."""
    fields = options.__annotations__.items()
    return {name: hint.__metadata__[0] for name, hint in fields if hasattr(hint, "__metadata__")}


def flow_arguments(options: Mapping[str, Any], accepted: type = Options) -> dict[str, Any]:
    """Turn options into the arguments that every training flow takes, except for `data`.

    A keyword overrules `settings`, which overrules the `config` file.
    """
    from lgda_core.settings.choices import flatten, read_config

    if unknown := options.keys() - accepted.__annotations__.keys():
        raise TypeError(f"There is no argument {unknown.pop()!r}")
    settings = read_config(Path(options["config"])) if options.get("config") else {}
    settings |= flatten(options.get("settings") or {})
    for name, flag in flags_of(accepted).items():
        if options.get(name) is not None:
            settings[flag.setting] = options[name]
    naming = Naming(options.get("run_name"), options.get("tags"))
    defaults = {"recipe": "default", "device": "auto", "experiment": None, "workspace": None}
    given = {name: options.get(name, defaults[name]) for name in defaults}
    return given | {"settings": settings, "run_name": naming.run_name, "tags": naming.as_tags()}
