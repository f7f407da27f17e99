"""The model folder. It stands alone, and holds only data: JSON, safetensors and Parquet."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from lgda_core.artifacts import TrainedMember
from lgda_core.digests import file_digest, value_digest
from lgda_core.errors import InputError
from lgda_core.labels import label_shares
from lgda_core.models.members.base import Member, SavedModel, member_class
from lgda_core.models.names import MODEL_NAMES
from lgda_core.models.presets import PRESETS
from lgda_core.prediction.card import ModelCard, parse_card
from lgda_core.prediction.decision import plain_decision
from lgda_core.prediction.profile import TextProfile
from lgda_core.text.vocabulary import Vocabulary

MODEL_FORMAT = 5
CARD = "model.json"
WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.parquet"
DESCRIPTIONS = "descriptions.parquet"
# What the model keeps of its rows: each label's word centroid, and each text's digest.
TRAINING_ROWS = "training-rows.safetensors"
_MEMBER_OF_FORMAT_1 = "network"  # Format 1 held one member, and did not name it.


def save_model(
    folder: Path, card: ModelCard, members: Mapping[str, TrainedMember], files: list[Path]
) -> None:
    """Write the members that the card's blend names. `files` are copied in."""
    folder.mkdir()
    weights: dict[str, torch.Tensor] = {}
    for name in card.blend.weights:
        member = members[name]
        weights |= {f"{name}/{key}": tensor for key, tensor in load_file(member.weights).items()}
        files = files + [member.folder / file for file in member_class(name).files]
    (folder / WEIGHTS).write_bytes(save(weights))
    for path in files:
        shutil.copyfile(path, folder / path.name)
    fields = card.as_json()
    checksums = {name: file_digest(folder / name) for name in _files_of(card)}
    checksums[CARD] = value_digest(fields)
    document = {"format": MODEL_FORMAT, "card": fields, "sha256": checksums}
    (folder / CARD).write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def read_card(folder: Path) -> ModelCard:
    """Read the card, once every file has matched its checksum."""
    if not (folder / CARD).is_file():
        raise InputError(f"{folder} is not a model folder, as it has no {CARD}. Check the path.")
    try:
        document = json.loads((folder / CARD).read_bytes())
        if document["format"] > MODEL_FORMAT:
            raise InputError(
                f"The model in {folder} has format {document['format']}, which is newer than "
                f"this lgda reads ({MODEL_FORMAT}). Upgrade lgda."
            )
        fields, checksums = document["card"], dict(document["sha256"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(folder, f"{CARD} cannot be read") from None

    if value_digest(fields) != checksums.get(CARD):
        raise _damaged(folder, f"{CARD} was changed after training")
    if (name := fields["model"]["name"]) not in MODEL_NAMES:
        raise InputError(f"The model in {folder} is of the unknown kind {name!r}. Upgrade lgda.")
    profile = fields.get("profile") and TextProfile(**fields["profile"])
    card = parse_card(fields if "blend" in fields else _from_format_1(fields), profile)
    for name in _files_of(card):
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if file_digest(folder / name) != checksums.get(name):
            raise _damaged(folder, f"{name} was changed or cut short")
    return card


def load_members(
    folder: Path,
    card: ModelCard,
    vocabulary: Vocabulary,
    words: Mapping[str, list[str]],
    device: torch.device,
) -> dict[str, Member]:
    weights: dict[str, dict[str, torch.Tensor]] = {name: {} for name in card.blend.weights}
    for full_name, tensor in load_file(folder / WEIGHTS).items():
        member, _, name = full_name.rpartition("/")
        weights[member or _MEMBER_OF_FORMAT_1][name] = tensor
    descriptions = [words.get(label, []) for label in card.label_counts]
    shares = label_shares(card.label_counts, card.training_rows)
    saved = SavedModel(folder, card.model, card.task, vocabulary, descriptions, shares)
    # Building draws starting weights, which should not disturb the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        return {name: member_class(name)(own, saved, device) for name, own in weights.items()}


def _files_of(card: ModelCard) -> list[str]:
    of_members = [file for name in card.blend.weights for file in member_class(name).files]
    of_rows = [TRAINING_ROWS] if card.familiarity else []
    return [WEIGHTS, VOCABULARY, DESCRIPTIONS, *of_rows, *of_members]


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Upgrade a card of format 1: one network, with logit offsets as its single-label rule."""
    task, labels = PRESETS[fields["model"]["name"]].task, len(fields["label_counts"])
    decision, offsets = fields["decision"], [0.0] * labels
    if task == "single":
        decision, offsets = asdict(plain_decision(task, labels)), decision["offsets"]
    blend = {"weights": {_MEMBER_OF_FORMAT_1: 1.0}, "offsets": offsets}
    return fields | {"task": task, "blend": blend, "decision": decision, "acceptance": None}


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged: {cause}. Copy or train it again.")
