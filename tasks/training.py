"""The train stage. Each part of a model is a task with an artifact of its own, so that a new seed
keeps the linear part, and a new aim keeps them all. The stage itself then blends and calibrates.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lgda.tasks.runner import StageRunner, Work, stage_task
from lgda.tasks.stages import (
    Report,
    identity,
    labels_of,
    named,
    open_split,
    texts_digest,
    tokenizer_settings,
)
from lgda.tasks.store import Artifact
from lgda_core.digests import value_digest
from lgda_core.labels import Labelling
from lgda_core.machine import peak_memory_mb
from lgda_core.models.names import is_calibrated, parts_of
from lgda_core.parquet import chosen_pieces
from lgda_core.progress import Progress
from lgda_core.settings.schema import Settings
from lgda_core.text.filter import rows_of
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.vectors.encoders import encoder_digest

if TYPE_CHECKING:
    from lgda_core.training.data import TrainingData

# All that a pretrained part takes from the sections `model` and `train`.
_SHARED_WITH_ENCODER = (
    *("model.name", "model.attention", "model.label_softmax", "model.dropout"),
    *("train.seed", "train.precision", "train.optimize", "train.decision"),
)


@dataclass(frozen=True)
class Materials:
    data: Artifact
    rows: Artifact
    words: Artifact
    descriptions: Artifact
    tokenizer: Tokenizer
    encoder: Path | None
    with_summaries: bool

    @cached_property
    def labels(self) -> dict[str, Labelling]:
        return {split: labels_of(self.data, self.rows, split) for split in ("train", "validation")}

    @cached_property
    def inputs_by_part(self) -> dict[str, dict[str, str]]:
        examples = {
            "training texts": self.rows.digests["train.parquet"],
            "labels": value_digest(self.labels["train"]),
            "validation texts": self.rows.digests["validation.parquet"],
            "validation labels": value_digest(self.labels["validation"]),
        }
        described = {"descriptions": self.descriptions.digests["descriptions.parquet"]}
        inputs = {
            "linear": examples | {"vocabulary": self.words.digests["vocabulary.parquet"]},
            "network": examples | {"word vectors": value_digest(self.words.digests)} | described,
        }
        inputs["sparse"] = inputs["linear"]
        if self.with_summaries:
            inputs["network"]["summaries"] = texts_digest(
                self.data, self.rows, "train", "summaries"
            )
        if self.encoder:
            typed = [texts_digest(self.data, self.rows, split) for split in self.labels]
            own = {"the encoder": encoder_digest(self.encoder), "texts as typed": "".join(typed)}
            inputs["pretrained"] = examples | described | own
        return inputs

    def open(self) -> "TrainingData":
        from lgda_core.training.data import TrainingData

        return TrainingData(
            task=self.data.report["task"],
            train=open_split(self.data, self.rows, "train", self.labels["train"]),
            validation=open_split(self.data, self.rows, "validation", self.labels["validation"]),
            vocabulary=self.words.folder / "vocabulary.parquet",
            vectors=self.words.folder / "vectors.safetensors",
            descriptions=self.descriptions.folder / "descriptions.parquet",
            tokenizer_identity=self.tokenizer.identity,
            summaries=self._summaries if self.with_summaries else None,
        )

    def _summaries(self) -> Iterator[list[str]]:
        numbers = rows_of(self.rows.folder / "rows.parquet", "train")
        for piece in chosen_pieces(self.data.folder / "summaries.parquet", "text", numbers):
            yield from self.tokenizer.tokenize(piece.to_pylist())


@stage_task
def linear(materials: Materials, settings: Settings, device: str) -> Work:
    return _part_work("linear", {}, materials, settings, device)


@stage_task
def network(materials: Materials, settings: Settings, device: str) -> Work:
    return _part_work("network", _network_settings(settings), materials, settings, device)


@stage_task
def pretrained(materials: Materials, settings: Settings, device: str) -> Work:
    shared = _network_settings(settings).items()
    own = {name: value for name, value in shared if name in _SHARED_WITH_ENCODER}
    own |= named("encoder", settings.encoder, without=["name"])
    return _part_work("pretrained", own, materials, settings, device)


@stage_task
def sparse(materials: Materials, settings: Settings, device: str) -> Work:
    return _part_work("sparse", _network_settings(settings), materials, settings, device)


_PARTS = {"linear": linear, "network": network, "pretrained": pretrained, "sparse": sparse}


@stage_task
def train(parts_runner: StageRunner, materials: Materials, settings: Settings, device: str) -> Work:
    names = parts_of(settings)

    def compute(out: Path, scratch: Path, progress: Progress) -> Report:
        from lgda_core.selection.assemble import assemble_model

        parts = {name: _PARTS[name](parts_runner, materials, settings, device) for name in names}
        folders = {name: part.folder for name, part in parts.items()}
        report = assemble_model(materials.open(), settings, folders, out)
        return report | _report_parts(parts)

    # The model folder holds these two, whichever parts it has.
    inputs = {
        "vocabulary": materials.words.digests["vocabulary.parquet"],
        "descriptions": materials.descriptions.digests["descriptions.parquet"],
    }
    for name in names:
        inputs |= materials.inputs_by_part[name]
    own = {
        **named("model", settings.model),
        **named("encoder", settings.encoder, without=["name"]),
        **named("train", settings.train),
        # The model folder keeps these, to read new texts as it read its own.
        **tokenizer_settings(materials.tokenizer),
        "read.text": settings.read.text,
    }
    return Work(identity("train", own, inputs), compute)


def _part_work(
    part: str, own: dict[str, Any], materials: Materials, settings: Settings, device: str
) -> Work:
    def compute(out: Path, scratch: Path, progress: Progress) -> Report:
        from lgda_core.fitting import train_part
        from lgda_core.training.hardware import choose_device

        data, chosen = materials.open(), choose_device(device)
        report = train_part(part, data, settings, chosen, out, scratch, progress, materials.encoder)
        return report | {"peak_memory_mb": peak_memory_mb()}

    return Work(identity(part, own, materials.inputs_by_part[part]), compute)


def _network_settings(settings: Settings) -> dict[str, Any]:
    later: Collection[str] = ("optimize", "decision") if is_calibrated(settings.model.name) else ()
    return named("model", settings.model) | named("train", settings.train, without=later)


def _report_parts(parts: dict[str, Artifact]) -> Report:
    """A cached train stage asks for no part, and its run must still be logged in full."""
    reports = {
        name: part.report | {"seconds": part.seconds_to_compute} for name, part in parts.items()
    }
    warnings = [line for part in parts.values() for line in part.report.get("warnings", [])]
    return {"parts": reports, "warnings": warnings}
