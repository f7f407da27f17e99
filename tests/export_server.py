"""An export's own server, in a Python that can import only what its requirements.txt installs."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import distribution

import httpx
from packaging.requirements import Requirement

from lgda_core.serving.deployment import export_deployable
from lgda_core.serving.model_card import Origin


def link_requirements(lines, folder):
    for requirement in map(Requirement, lines):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            package = distribution(requirement.name)
            assert requirement.specifier.contains(package.version)
            for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (folder / name).exists():
                    (folder / name).symlink_to(package.locate_file(name))
            link_requirements(package.requires or [], folder)


@contextmanager
def serving(model, folder):
    export_deployable(model, Origin("reviews", 3), export := folder / "export")
    (libraries := folder / "libraries").mkdir()
    link_requirements((export / "requirements.txt").read_text().split(), libraries)
    assert not {"torch", "pyarrow"} & {path.name for path in libraries.iterdir()}
    environment = os.environ | {"PYTHONPATH": str(libraries), "LGDA_TOKEN": "secret"}
    command = [sys.executable, "-S", export / "serve.py", "--port", "0", "--max-work", "0.5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            found = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())
            assert found, server.stderr.read()
            headers = {"Authorization": "Bearer secret"}
            with httpx.Client(base_url=found[0], headers=headers, timeout=60) as client:
                yield client
        finally:
            server.terminate()
