"""The options that the API's functions and the commands share.

A field with a `Flag` is both a keyword argument and a command-line flag, and sets one setting.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict

Column = str | int | None
Columns = Column | Sequence[str | int]
File = str | Path | None


class Flag(NamedTuple):
    setting: str
    metavar: str | None
    help: str


class ReadingOptions(TypedDict, total=False):
    """These say how to read the data. Every command that reads labels takes them."""

    text: Annotated[
        Columns, Flag("read.text", "COLUMN", "The text column, by name or number from 1.")
    ]
    label: Annotated[
        Columns, Flag("read.label", "COLUMN", "The label or tag column, by name or number from 1.")
    ]
    summary: Annotated[
        Column,
        Flag("read.summary", "COLUMN", "Summaries, for models that use them.  [default: summary]"),
    ]
    task: Annotated[
        str | None,
        Flag("read.task", None, "One label a text, or any number. By default the data decides."),
    ]
    date: Annotated[
        Column, Flag("read.date", "COLUMN", "Dates. The newest rows become the test rows.")
    ]
    group: Annotated[
        Column, Flag("read.group", "COLUMN", "Keep each group, such as a customer, in one split.")
    ]
    label_map: Annotated[
        File, Flag("read.label_map", "FILE", "Rename and merge labels, by columns `from` and `to`.")
    ]
    label_list: Annotated[
        File | Sequence[str] | Mapping[str, str],
        Flag("read.label_list", "FILE", "All the labels: one a line, or `label`, `description`."),
    ]
    corrections: Annotated[
        File, Flag("read.corrections", "FILE", "Corrected labels, such as an audit's file.")
    ]
    id: Annotated[Column, Flag("read.id", "COLUMN", "Row ids, by which corrections are matched.")]
    redact: Annotated[
        str | Sequence[str] | None,
        Flag(
            "read.redact",
            "KINDS",
            "Personal data to replace: all, none, or any of email,phone,card,iban.  [default: all]",
        ),
    ]


class TrainingOptions(TypedDict, total=False):
    """These say what to train. Every command that trains takes them."""

    model: Annotated[
        str | None, Flag("model.name", "NAME", "A name from `lgda models`.  [default: auto]")
    ]
    optimize: Annotated[
        str | None,
        Flag("train.optimize", "METRIC", "What to optimise.  [default: macro_f1 or ndcg_at_5]"),
    ]
    seed: Annotated[int | None, Flag("train.seed", None, "The seed of training.  [default: 0]")]
    descriptions: Annotated[
        File, Flag("describe.file", "FILE", "Your own descriptions of the labels.")
    ]


class AuditOptions(ReadingOptions, TrainingOptions, total=False):
    config: File
    settings: Mapping[str, Any] | None
    workspace: File


class Options(AuditOptions, total=False):
    # A path, a data frame or a list of texts.
    unlabelled: Annotated[Any, Flag("read.unlabelled", "FILE", "More texts to learn from.")]
    recipe: str
    device: str
    experiment: str | None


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
    defaults = {"recipe": "default", "device": "auto", "experiment": None, "workspace": None}
    return {name: options.get(name, defaults[name]) for name in defaults} | {"settings": settings}
