"""A package that comes only with another may be gone from that one's next version."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
OURS = ("lgda", "lgda_core", "flows", "tasks", "data")
# These are an export's predict.py and serve.py, and run on the packages that the export names.
NOT_IMPORTED = set(ROOT.glob("lgda_core/*/export_*.py"))


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = [*project["dependencies"], *extras["cluster"], *extras["stanza"]]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    files = {path for folder in OURS for path in (ROOT / folder).rglob("*.py")} - NOT_IMPORTED
    imported = {name for path in files for name in imports_of(path)}
    providers = packages_distributions()
    undeclared = [
        name
        for name in sorted(imported - sys.stdlib_module_names - set(OURS))
        if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    ]
    assert undeclared == []
