"""The click options that several commands share. Most are made from `lgda.options`."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from lgda.options import Flag, Options, ReadingOptions, TrainingOptions, flags_of
from lgda_core.errors import InputError
from lgda_core.models.names import MODEL_NAMES
from lgda_core.settings.schema import ReadSettings, Recipe, Settings

Decorator = Callable[[Any], Any]

_READING_FLAGS = flags_of(ReadingOptions) | {
    # The Python API takes these three only through `settings`.
    "label_separator": Flag("read.label_separator", "S"),
    "encoding": Flag("read.encoding", "NAME"),
    "sheet": Flag("read.sheet", "SHEET"),
}
# Any other flag takes one string.
_TYPES = {"task": click.Choice(["auto", "single", "multi"]), "seed": click.INT}
_REPEATABLE = ("text", "label")


def combine(*options: Decorator) -> Decorator:
    """Make one decorator of several. --help lists them in this order."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def out_option(metavar: str, help: str, *, required: bool = False, **checks: Any) -> Decorator:
    path = click.Path(path_type=Path, **checks)
    return click.option("--out", type=path, metavar=metavar, help=help, required=required)


def number_option(name: str, default: int, help: str | None = None, **more: Any) -> Decorator:
    return click.option(name, default=default, show_default=True, help=help, **more)


port_option = partial(number_option, type=click.IntRange(0, 65535))
count_option = partial(number_option, type=click.IntRange(min=1))
count_or_zero_option = partial(number_option, type=click.IntRange(min=0), metavar="N")


def _described_argument(name: str, meaning: str) -> Decorator:
    """click gives arguments no help, so the meaning goes at the end of the command's docstring."""

    def decorate(function: Any) -> Any:
        function.__doc__ = f"{inspect.cleandoc(function.__doc__)}\n\n{name.upper()} is {meaning}"
        # As a Path, the shell completes the names of files for it.
        return click.argument(name, type=click.Path(readable=False))(function)

    return decorate


def _completing(words: Iterable[str]) -> Callable[..., list[str]]:
    """For the shell's completion."""
    return lambda context, option, typed: [word for word in words if word.startswith(typed)]


def _setting_names() -> list[str]:
    sections = asdict(Settings())
    return [f"{section}.{name}=" for section in sections for name in sections[section]]


def _option(name: str, flag: Flag, **extra: Any) -> Decorator:
    section, _, key = flag.setting.partition(".")
    setting = getattr(Settings(), section).__dataclass_fields__[key]
    help = setting.metadata["description"]
    if name in _REPEATABLE:
        help += " Repeat it for several columns."
    elif setting.default != "":
        default = ",".join(setting.default) if name == "redact" else setting.default
        help += f"  [default: {default}]"
    extra |= {"type": _TYPES.get(name), "metavar": flag.metavar, "multiple": name in _REPEATABLE}
    if name == "model":
        extra["shell_complete"] = _completing(MODEL_NAMES)
    return click.option(f"--{name.replace('_', '-')}", help=help, **extra)


def options_for_reading(*names: str) -> Decorator:
    """The command gets those of the flags that were given as one dictionary, `reading`."""

    def collect(context: click.Context, option: click.Parameter, value: object) -> None:
        # An empty value is a choice too: it drops the one that a retraining would inherit.
        is_given = value or value == "" == getattr(ReadSettings, str(option.name))
        context.params.setdefault("reading", {}).update({option.name: value} if is_given else {})

    extra = {"callback": collect, "expose_value": False}
    return combine(*(_option(name, _READING_FLAGS[name], **extra) for name in names))


def _parse_tags(context: click.Context, option: click.Parameter, given: list[str]) -> object:
    if wrong := [each for each in given if "=" not in each]:
        raise InputError(f"--tag takes KEY=VALUE, as in team=search, and not {wrong[0]!r}.")
    return dict(each.split("=", 1) for each in given)


naming_options = combine(
    click.option("--run-name", metavar="NAME", help="The run's name in MLflow."),
    click.option(
        "--tag",
        "tags",
        multiple=True,
        callback=_parse_tags,
        metavar="KEY=VALUE",
        help="A tag for the run in MLflow. Repeat it for several.",
    ),
)
new_only_options = combine(
    click.option("--new-only", is_flag=True, help="Skip the rows that this job has done before."),
    options_for_reading("id"),
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace the output even if a person has typed in it."
)
workspace_option = click.option(
    "--workspace",
    metavar="DIR",
    help="The folder for all runs and models.  [default: $LGDA_WORKSPACE, or ./lgda-workspace]",
)
device_option = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N."
)
model_options = combine(device_option, workspace_option)
model_argument = _described_argument(
    "model", "a model folder, the word latest, or a registered name such as reviews@champion."
)
data_argument = _described_argument(
    "data", "a file, a folder, a pattern, an address or the name of a data set, such as sample."
)
text_options = options_for_reading("text", "query", "encoding", "sheet")
reading_options = options_for_reading(*_READING_FLAGS)
settings_options = combine(
    click.option("--config", metavar="FILE.toml", help="Read settings from this file."),
    click.option(
        "--set",
        multiple=True,
        metavar="SECTION.NAME=VALUE",
        help="Change one setting. Repeat it for several.",
        shell_complete=_completing(_setting_names()),
    ),
    reading_options,
)
training_options = combine(
    *(_option(name, flag) for name, flag in flags_of(TrainingOptions).items()),
    _option("unlabelled", flags_of(Options)["unlabelled"]),
    click.option(
        "--recipe",
        default="default",
        metavar="NAME",
        shell_complete=_completing(get_args(Recipe)),
        help="A ready-made group of settings. `fast` downloads nothing, `best` fine-tunes a large "
        "encoder and needs a GPU, and `paper` is the papers' own set-up.",
    ),
    settings_options,
    click.option(
        "--experiment", metavar="NAME", help="MLflow's experiment.  [default: DATA's name]"
    ),
    naming_options,
    click.option(
        "--device",
        default="auto",
        show_default=True,
        help="auto, cpu, cuda, cuda:N, or pool:NAME to train on a Prefect work pool.",
    ),
    workspace_option,
)


def api_keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """Turn a command's flags into the API's keywords: --set and `reading` become `settings`."""
    from lgda_core.settings.choices import flatten, parse_assignments

    keywords = dict(flags)
    settings = parse_assignments(keywords.pop("set")) | flatten({"read": keywords.pop("reading")})
    return keywords | {"settings": settings}
