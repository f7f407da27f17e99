"""The table of members. Nothing outside it asks which kind of member it has.

It imports no torch: cache keys are made from it, and a cached run should start quickly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lgda_core.label_matrix import MOST_LABELS_IN_FULL
from lgda_core.models.names import is_sparse
from lgda_core.settings.schema import Settings
from lgda_core.stage_reports import MemberReport
from lgda_core.training.data import TrainingData
from lgda_core.vectors.encoders import BY_PROBE, PROBED, locate_encoder

if TYPE_CHECKING:
    from lgda_core.training.job import FitJob

# What a member may read beside the training and validation rows' tokens and labels.
Input = Literal[
    "vocabulary",
    "word vectors",
    "descriptions",
    "the encoder",
    "texts as typed",
    "the sentence encoder",
    "the labels' words",
    "unlabelled texts",
    "a teacher's guesses",
]


@dataclass(frozen=True)
class MemberKind:
    name: str  # Its module's name in models/members. Model folders store it.
    title: str  # As messages call it.
    version: int  # Raise it when the same inputs would give other weights.
    joins: Callable[[Settings], bool]  # Whether a run with these settings trains it.
    # These two make its cache key. A setting is named in full, or by its section.
    inputs: tuple[Input, ...]
    settings: tuple[str, ...] = ()
    tunable: tuple[str, ...] = ()  # The settings that `lgda tune` searches.
    packages: tuple[str, ...] = ()  # What it imports to predict, beside torch.
    can_distribute: bool = False  # Whether torchrun's processes train it together.
    curve: str = "epoch"  # MLflow's group for its training curves.
    usual_weight: float = 1.0  # Its share of a blend, until held-out rows say otherwise.
    teaches: bool = False  # Whether it guesses labels for unlabelled texts, for others to learn.
    adds_to_baseline: bool = False  # Whether it stops early if a blend would gain nothing by it.
    # Whether it may run beside other work: it keeps to one thread, and draws nothing from torch.
    runs_in_background: bool = False
    is_encoder: bool = False  # If so, encoder.py fits it. The others have a module each.

    @property
    def fit(self) -> Callable[["FitJob"], MemberReport]:
        if self.is_encoder:
            return getattr(import_module(f"{__package__}.encoder"), f"fit_{self.name}")
        return import_module(f"{__package__}.{self.name}").fit


def _has_network(settings: Settings) -> bool:
    """In a named model, a pretrained encoder takes the place of the word vectors."""
    name = settings.model.name
    if name == "auto":
        return settings.auto.network
    return not (name == "linear" or is_sparse(name) or settings.encoder.name)


def _has_sentence_encoder(settings: Settings) -> bool:
    return settings.model.name == "auto" and settings.auto.sentence_encoder not in ("", "none")


_OF_ENCODERS = (
    *("model.name", "model.attention", "model.label_softmax", "model.dropout"),
    *("train.seed", "train.precision", "train.optimize", "train.decision", "encoder"),
)
MEMBERS = (
    MemberKind(
        "linear",
        "the linear model",
        version=6,
        joins=lambda settings: settings.model.name in ("auto", "linear"),
        inputs=("vocabulary", "the labels' words", "a teacher's guesses"),
        settings=("auto.characters", "model.max_tokens"),
        packages=("scipy",),
        runs_in_background=True,
    ),
    MemberKind(
        "network",
        "the network",
        version=3,
        joins=_has_network,
        inputs=("word vectors", "descriptions"),
        settings=("model", "train"),
        tunable=(
            *("train.learning_rate", "train.adversarial", "model.hidden"),
            *("model.embedding_dropout", "model.word_dropout"),
        ),
        can_distribute=True,
        adds_to_baseline=True,
    ),
    MemberKind(
        "pretrained",
        "the pretrained encoder",
        version=2,
        joins=lambda settings: bool(settings.encoder.name) and settings.model.name != "linear",
        inputs=("descriptions", "the encoder", "texts as typed"),
        settings=_OF_ENCODERS,
        tunable=("encoder.learning_rate", "encoder.epochs"),
        packages=("transformers",),
        can_distribute=True,
        curve="encoder_epoch",
        is_encoder=True,
    ),
    MemberKind(
        "sparse",
        "the model",
        version=2,
        joins=lambda settings: is_sparse(settings.model.name),
        inputs=("vocabulary",),
        settings=("model", "train"),
    ),
    MemberKind(
        "sentence_encoder",
        "the sentence encoder",
        version=5,
        joins=_has_sentence_encoder,
        inputs=(
            *("the sentence encoder", "texts as typed", "descriptions"),
            *("the labels' words", "unlabelled texts"),
        ),
        settings=_OF_ENCODERS,
        packages=("transformers", "onnx", "onnxruntime"),
        curve="sentence_encoder_epoch",
        is_encoder=True,
        usual_weight=3.0,
        teaches=True,
    ),
)
MEMBER_BY_NAME = {member.name: member for member in MEMBERS}
# It needs the fewest rows, so an ensemble starts from it and is reported beside it.
BASELINE = MEMBERS[0]


def members_of(settings: Settings) -> list[MemberKind]:
    return [member for member in MEMBERS if member.joins(settings)]


def is_read(name: Input, settings: Settings) -> bool:
    """Tell whether any member of a run reads this input."""
    return any(name in member.inputs for member in members_of(settings))


def keeps_shortlists(data: TrainingData) -> bool:
    """A member that is blended with no other need not save the logits of very many labels."""
    return len(data.label_counts) > MOST_LABELS_IN_FULL and len(members_of(data.settings)) == 1


def teacher_of(data: TrainingData) -> MemberKind | None:
    """The member that guesses labels for the unlabelled texts, for the others to learn."""
    teachers = [kind for kind in members_of(data.settings) if kind.teaches]
    return teachers[0] if teachers and data.unlabelled else None


def locate_encoders(settings: Settings) -> dict[str, list[Path]]:
    """Give the folders of the pretrained encoders that a member reads, or chooses among."""
    name = settings.auto.sentence_encoder
    names: dict[Input, Sequence[str]] = {
        "the encoder": [settings.encoder.name],
        "the sentence encoder": PROBED if name == BY_PROBE else [name],
    }
    read = [role for role in names if is_read(role, settings)]
    return {role: list(map(locate_encoder, names[role])) for role in read}
