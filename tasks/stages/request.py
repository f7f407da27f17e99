"""Check what a user asks for, as far as that can be done before any stage runs."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lgda.tasks.cache.bucket import STORE_VARIABLE, Bucket
from lgda.tasks.cache.credentials import conceal_all
from lgda.tasks.cache.sources import locate_data
from lgda.tasks.runtime.pools import local_device, pool_of
from lgda_core.dataset.labels.corrections import locate_corrections
from lgda_core.dataset.labels.label_list import read_label_list
from lgda_core.dataset.labels.label_map import read_label_map
from lgda_core.dataset.read import preview_dataset
from lgda_core.dataset.source import data_set_name
from lgda_core.deadline import NO_DEADLINE, Deadline, parse_duration
from lgda_core.descriptions.own import read_own_descriptions
from lgda_core.errors import InputError, suggestion
from lgda_core.pipeline import pipeline
from lgda_core.plan.costs import of_quickest_run
from lgda_core.plan.resolve import check_choices
from lgda_core.settings.choices import flatten
from lgda_core.settings.schema import STAGES, Choices, ReadSettings, Recipe


@dataclass(frozen=True, kw_only=True)
class Request(pipeline.Request):
    source: Path
    reading: ReadSettings
    unlabelled: Path | None
    redo: Sequence[str]

    @property
    def data_set(self) -> str:
        return data_set_name(self.source)


def check_name(name: str) -> None:
    """It goes into MLflow's addresses and searches, and into the name of a Prefect deployment."""
    if not re.fullmatch(r"\w([\w .-]{0,98}\w)?", name):
        raise InputError(
            f"A model cannot be named {name!r:.120}. Use up to 100 letters and digits, with any "
            "of - _ . and spaces between them."
        )


def check_request(
    data: str,
    recipe: Recipe,
    settings: Choices | None,
    device: str,
    until: str = "evaluate",
    redo: Sequence[str] = (),
    time_limit: str | float | None = None,
) -> Request:
    for stage in (until, *redo):
        if stage not in STAGES:
            raise InputError(f"There is no stage {stage!r}. {suggestion(stage, STAGES)}")
        if STAGES.index(stage) > STAGES.index(until):
            raise InputError(f"--redo {stage} would never be reached with --until {until}.")
    choices = conceal_all(flatten(settings or {}))
    chosen = check_choices(recipe, choices)
    if pool_of(device) is not None:
        _require_shared_store(device)
    elif device not in ("auto", "cpu"):
        from lgda_core.models.hardware import choose_device  # torch is slow to import.

        choose_device(device)
    source = locate_data(data, chosen.read.query, sort=True)
    preview_dataset(source, chosen.read)
    read_label_map(chosen.read.label_map)
    read_label_list(chosen.read.label_list, chosen.read.label_language)
    unlabelled = locate_data(chosen.read.unlabelled) if chosen.read.unlabelled else None
    if chosen.read.corrections:
        locate_corrections(chosen.read.corrections)
    own = read_own_descriptions(Path(chosen.describe.file)) if chosen.describe.file else {}
    deadline = NO_DEADLINE if time_limit is None else _check_time_limit(time_limit, device)
    deadline.require(of_quickest_run(source))
    return Request(
        source=source,
        reading=chosen.read,
        unlabelled=unlabelled,
        recipe=recipe,
        choices=choices,
        own_descriptions=own,
        device=local_device(device),
        pool=pool_of(device),
        until=until,
        redo=redo,
        deadline=deadline,
    )


def _check_time_limit(time_limit: str | float, device: str) -> Deadline:
    if pool_of(device) is not None or "TORCHELASTIC_RESTART_COUNT" in os.environ:
        raise InputError("--time-limit cannot be used with a work pool or with torchrun.")
    return Deadline.after(parse_duration(time_limit))


def _require_shared_store(device: str) -> None:
    if not pool_of(device):
        raise InputError("Name the work pool, as in --device pool:gpu.")
    if not Bucket.of_store():
        raise InputError(
            f"--device {device} needs a store that the workers share. "
            f"Set {STORE_VARIABLE} to an address such as s3://bucket/store, both on this "
            "machine and on the workers."
        )
