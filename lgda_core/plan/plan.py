"""The plan: a run's settings for its data and machine, each with its reason."""

from collections.abc import Mapping
from dataclasses import dataclass

from lgda_core.plan.facts import Adjustment, Facts
from lgda_core.plan.members import choose_members, choose_validation, read_long_texts
from lgda_core.plan.resolve import resolve
from lgda_core.settings.schema import Choices, Recipe, Settings


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    choices: Choices
    requested: Settings  # Before the data adjusts any.
    settings: Settings
    # For each setting that the data decided: its value, and what in the data did.
    sized: Mapping[str, Mapping[str, object]]


def make_plan(recipe: Recipe, choices: Choices, facts: Facts) -> Plan:
    """Later adjustments overrule earlier ones, and the user's own choices stand.

    How the rows are split never depends on `facts.size`, so a plan without it serves until then.
    """
    task = facts.data["task"]
    sized: dict[str, dict[str, object]] = {}

    def settings_with(adjustments: list[Adjustment]) -> Settings:
        for adjustment in adjustments:
            for name, value in adjustment.settings.items():
                if adjustment.overrules_user or name not in choices:
                    sized[name] = {"value": value, "why": adjustment.why}
        values = {name: each["value"] for name, each in sized.items()}
        return resolve(recipe, dict(choices) | values, task)

    settings = settings_with(choose_validation(facts.data, recipe, choices))
    if facts.size:
        members = choose_members(facts, settings, choices, fast=recipe == "fast")
        settings = settings_with(members + read_long_texts(facts.size, recipe))
    return Plan(recipe, choices, resolve(recipe, choices, task), settings, sized)
