"""The types that users see, held to what the functions really return."""

import subprocess
import sys
from typing import get_type_hints, is_typeddict

import pytest

import lgda
from tests.results import assert_has_type

FUNCTIONS = ["run", "retrain", "compare", "tune", "audit", "evaluate", "monitor", "suggest"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_returns_a_public_type(name):
    kind = get_type_hints(getattr(lgda, name))["return"]
    assert is_typeddict(kind)
    assert kind is getattr(lgda, f"{name.title()}Result")


def test_the_types_cost_no_slow_import():
    slow = "{'numpy', 'polars', 'pydantic', 'mlflow', 'prefect', 'torch'}"
    code = f"import sys, lgda; print(sorted({slow} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_run_and_its_models_uses_have_their_types(first_run, workspace, tmp_path):
    folder, facts = first_run
    given = {"model": facts["model"], "data": folder / "reviews.csv", "workspace": workspace}
    assert_has_type(facts, lgda.RunResult)
    assert_has_type(lgda.evaluate(**given, by="split"), lgda.EvaluateResult)
    assert_has_type(lgda.monitor(**given), lgda.MonitorResult)
    assert_has_type(lgda.suggest(**given, out=tmp_path / "next.csv"), lgda.SuggestResult)
    with pytest.raises(AssertionError):
        assert_has_type(facts | {"surplus": 1}, lgda.RunResult)
