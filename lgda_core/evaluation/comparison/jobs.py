"""The runs that a comparison asks for: each model, at each swept value, with each seed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from lgda_core.errors import InputError, suggestion
from lgda_core.models.names import AUTO, MODEL_NAMES
from lgda_core.models.presets import PRESETS
from lgda_core.plan.resolve import check_choices
from lgda_core.settings.schema import Recipe, Task

MOST_JOBS = 1_000

# A group includes the paper's own model, which the others are compared with.
GROUPS = {
    f"{model}-{role}s": [
        name
        for name, preset in PRESETS.items()
        if preset.paper == PRESETS[model].paper and preset.role in ("model", role)
    ]
    for model in AUTO.values()
    for role in ("baseline", "ablation")
}
_GROUPS_BY_TASK = ("main", "baselines", "ablations", "all")


@dataclass(frozen=True)
class Job:
    model: str
    swept: dict[str, str]
    seed: int

    @property
    def variant(self) -> str:
        """Name the model and its swept values. Jobs that differ only in seed share a variant."""
        return " ".join([self.model, *(f"{name}={value}" for name, value in self.swept.items())])

    @property
    def choices(self) -> dict[str, str | int]:
        return {"model.name": self.model, **self.swept, "train.seed": self.seed}

    def __str__(self) -> str:
        return f"{self.variant} seed {self.seed}"


def parse_sweeps(assignments: Iterable[str]) -> dict[str, list[str]]:
    sweeps: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, values = assignment.partition("=")
        if not equals or not split_list(values):
            raise InputError(f"--sweep takes a list, as in describe.k=10,30, not {assignment!r}.")
        sweeps.setdefault(name.strip(), []).extend(split_list(values))
    return sweeps


def split_list(typed: str) -> list[str]:
    return [item.strip() for item in typed.split(",") if item.strip()]


def check_comparison(
    models: Sequence[str],
    seeds: int,
    sweeps: Mapping[str, Sequence[Any]],
    recipe: Recipe,
    fixed: Mapping[str, Any],
) -> None:
    """Refuse the mistakes that can be found without reading the data."""
    known = [*MODEL_NAMES, *GROUPS, *_GROUPS_BY_TASK]
    for name in models:
        if name not in known:
            raise InputError(f"There is no model or group {name!r}. {suggestion(name, known)}")
    if not models or seeds < 1 or not all(sweeps.values()):
        raise InputError("A comparison needs a model, a seed, and a value for each swept setting.")
    for name, values in sweeps.items():
        if name in ("model.name", "train.seed") or name.startswith("read."):
            raise InputError(
                f"--sweep cannot vary {name}. Use --models to compare models and --seeds for "
                "seeds. To read the data in another way, run a second command."
            )
        for value in values:
            check_choices(recipe, {**fixed, name: value})


def plan_jobs(
    models: Sequence[str], seeds: range, sweeps: Mapping[str, Sequence[Any]], task: Task
) -> list[Job]:
    """List the jobs seed by seed, so that an interrupted comparison has tried each variant."""
    names = dict.fromkeys(name for asked in models for name in _expand(asked, task))
    values = [dict.fromkeys(map(str, each)) for each in sweeps.values()]
    count = len(seeds) * len(names) * math.prod(map(len, values))
    if count > MOST_JOBS:
        raise InputError(
            f"This comparison needs {count:,} runs, and the limit is {MOST_JOBS:,}. "
            "Use fewer models, seeds or swept values."
        )
    return [
        Job(name, dict(zip(sweeps, swept, strict=True)), seed)
        for seed, name, *swept in product(seeds, names, *values)
    ]


def _expand(asked: str, task: Task) -> list[str]:
    main = ["auto", "linear", AUTO[task]]
    if asked == "main":
        return main
    if asked == "all":
        return main + _expand("baselines", task) + _expand("ablations", task)
    if asked in _GROUPS_BY_TASK:
        return GROUPS[f"{AUTO[task]}-{asked}"]
    return GROUPS.get(asked, [asked])
