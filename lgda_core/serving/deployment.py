"""Make an export a folder that can be deployed as it is: a server, its image, and a model card."""

import json
import shutil
import sys
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from safetensors.torch import save

from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.exporting.export import copy_script, export_model
from lgda_core.serving import sites
from lgda_core.serving.model_card import Origin, write_model_card

_PACKAGES = [
    *("click", "fastapi", "fastapi-offline", "pydantic", "starlette", "uvicorn"),
    *("prometheus-client", "safetensors"),
]
_DOCKERFILE = """\
FROM python:{0.major}.{0.minor}-slim
WORKDIR /model
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY --chown=65534 . .
USER 65534
EXPOSE 8000
# The server wants LGDA_TOKEN in its environment, or the argument --no-token.
ENTRYPOINT ["python", "serve.py", "--host", "0.0.0.0"]
"""


def export_deployable(model: Predictor, origin: Origin, out: Path) -> None:
    export_model(model, out, partial(_add_files, model, origin))


def _add_files(model: Predictor, origin: Origin, folder: Path) -> None:
    # A model that needs Stanza's tokens has no predict.py, since Stanza needs torch.
    if has_server := (folder / "predict.py").exists():
        _add_server(model, origin, folder)
    write_model_card(model, origin, has_server, folder / "README.md")


def _add_server(model: Predictor, origin: Origin, folder: Path) -> None:
    copy_script(Path(__file__).with_name("export_server.py"), folder / "serve.py")
    shutil.copy(sites.__file__, folder / "lgda_core" / "serving")  # It is imported late.
    facts = {
        "lgda": version("lgda"),
        "name": origin.name,
        "version": origin.version,
        "card": replace(model.card, profile=None).as_json(),
        "members": {
            name: {"input_name": member.input_name, "rate": member.seconds_per_id()}
            for name, member in model.members.items()
        },
    }
    (folder / "serve.json").write_text(json.dumps(facts) + "\n", encoding="utf-8")
    if model.card.familiarity:
        (folder / "familiarity.safetensors").write_bytes(save(vars(model.words)))
    packages = json.loads((folder / "export.json").read_bytes())["packages"] + _PACKAGES
    lines = [f"{name}=={version(name)}\n" for name in sorted(packages)]
    (folder / "requirements.txt").write_text("".join(lines), encoding="utf-8")
    (folder / "Dockerfile").write_text(_DOCKERFILE.format(sys.version_info), encoding="utf-8")
