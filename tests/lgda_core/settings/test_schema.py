import re
from dataclasses import fields
from pathlib import Path

from lgda_core.plan.recipes import RECIPES
from lgda_core.settings.schema import Settings

MANUAL = Path(__file__).parents[3] / "docs" / "settings.md"


def show(value):
    value = ",".join(value) if isinstance(value, tuple) else value
    return "none" if value == "" else f"`{str(value).lower()}`"


def expected_rows():
    for section in fields(Settings):
        for setting in fields(section.type):
            name = f"{section.name}.{setting.name}"
            default = show(setting.default)
            if name in RECIPES["default", "multi"]:
                default += f"; MSAPA {show(RECIPES['default', 'multi'][name])}"
            papers = [RECIPES["paper", task].get(name) for task in ("single", "multi")]
            cells = ["" if value is None else show(value) for value in papers]
            meaning = setting.metadata["description"]
            yield f"|`{name}`|{default}|{'|'.join(cells)}|{meaning}|"


def test_the_manual_lists_every_setting_with_its_values_and_meaning():
    rows = re.findall(r"^\|`\w+\.\w+`\|.*$", MANUAL.read_text(), flags=re.MULTILINE)
    assert rows == list(expected_rows())
