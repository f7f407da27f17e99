"""Lay the user's choices over a recipe.

The recipe depends on the task, which only the data tells, so choices are checked first.
"""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from lgda_core.errors import InputError, suggestion
from lgda_core.models.names import (
    AUTO,
    require_fitting_model,
    require_known_model,
    require_room_for_encoder,
)
from lgda_core.models.presets import PRESETS
from lgda_core.plan.recipes import recipe_for
from lgda_core.settings.choices import build_settings
from lgda_core.settings.objectives import choose_objective, require_known_objective
from lgda_core.settings.schema import Choices, Recipe, Settings, Task


def check_choices(recipe: Recipe, choices: Choices) -> Settings:
    """Refuse what is wrong whatever the task. Returns the choices over the bare defaults."""
    if recipe not in get_args(Recipe):
        raise InputError(f"There is no recipe {recipe!r}. {suggestion(recipe, get_args(Recipe))}")
    settings = build_settings(choices)
    require_known_model(settings.model.name)
    if recipe == "best" or settings.encoder.name:
        require_room_for_encoder(settings.model.name)
    downloads = settings.encoder.name or settings.auto.sentence_encoder not in ("", "none")
    if recipe == "fast" and downloads:
        raise InputError("--recipe fast uses no encoder. Leave out the recipe, or the encoder.")
    require_known_objective(settings.train.optimize)
    return settings


def resolve(recipe: Recipe, choices: Choices, task: Task) -> Settings:
    """Lay the choices over the task's recipe, and name the objective."""
    name = build_settings(choices).model.name
    defining = PRESETS[name].defined_by if name in PRESETS else {}
    settings = build_settings({**recipe_for(recipe, task, name), **choices, **defining})
    model = settings.model
    if recipe == "paper" and model.name == "auto":
        model = replace(model, name=AUTO[task])
    require_fitting_model(model.name, task)
    train = replace(settings.train, optimize=choose_objective(settings.train.optimize, task))
    tokenize = settings.tokenize
    if tokenize.model_folder:
        # A saved model keeps this path, and may be opened from anywhere.
        folder = Path(tokenize.model_folder).expanduser().absolute()
        tokenize = replace(tokenize, model_folder=str(folder))
    return replace(settings, model=model, train=train, tokenize=tokenize)
