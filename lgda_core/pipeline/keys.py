"""Cache keys: a hash of a stage's name, version, settings and the content that it reads."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from lgda_core.artifacts import TrainedMember
from lgda_core.digests import value_digest
from lgda_core.models.names import is_calibrated, needs_summaries
from lgda_core.personal_data import redaction
from lgda_core.settings.choices import flatten
from lgda_core.settings.schema import SOURCE_SETTINGS, Choices, Settings
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import MEMBERS, MemberKind, keeps_shortlists, members_of
from lgda_core.vectors.encoders import encoder_digest

_MEMBER_VERSIONS = {member.name: member.version for member in MEMBERS}
# Raise a stage's version when the same inputs would give another output.
VERSIONS = {
    "read": 6,
    "tokenize": 2,
    "filter": 3,
    "vocabulary": 1,
    "embed": 1,
    "describe": 2,
    "encode": 1,
    # It rises by itself with a new member, or a new version of one. Raise the constant otherwise.
    "train": sum(_MEMBER_VERSIONS.values()),
    "evaluate": 8,
    "report": 6,
    # Of an audit.
    "folds": 3,
    "findings": 4,
    **_MEMBER_VERSIONS,
}
_ENCODERS = ("encoder.name", "auto.sentence_encoder")  # They count by their contents.


@dataclass(frozen=True)
class StageKey:
    """All that decides a stage's output, and so no path and no time."""

    stage: str
    version: int
    settings: Choices
    # Content digests, under the names by which a change is reported.
    inputs: dict[str, str]

    @property
    def name(self) -> str:
        """The artifact's place in a store."""
        return f"{self.stage}/{value_digest(asdict(self))[:24]}"


def stage_key(stage: str, settings: Choices, inputs: dict[str, str]) -> StageKey:
    return StageKey(stage, VERSIONS[stage], settings, inputs)


def pick(settings: Settings, *names: str, without: Collection[str] = ()) -> dict[str, object]:
    """Give the settings with these full names, or in these sections."""
    return {
        name: value
        for name, value in flatten(asdict(settings)).items()
        if (name in names or name.partition(".")[0] in names) and name not in without
    }


def settings_digest(settings: Settings) -> str:
    """Of all the settings but the paths of the data's further files, which may be temporary."""
    values = flatten(asdict(settings))
    return value_digest({name: values[name] for name in values if name not in SOURCE_SETTINGS})


def tokenizer_settings(tokenizer: Tokenizer) -> dict[str, object]:
    return {f"tokenizer {name}": value for name, value in tokenizer.identity.items()}


def train_key(data: TrainingData) -> StageKey:
    assert data.descriptions
    # The model folder holds these two, whichever members it has.
    inputs = {
        "vocabulary": data.words.digest(data.words.vocabulary),
        "descriptions": data.descriptions.digest(data.descriptions.table),
    }
    for kind in members_of(data.settings):
        inputs |= _inputs_of(kind, data)
    unused = [*_ENCODERS] if data.settings.model.name == "auto" else [*_ENCODERS, "auto.network"]
    settings = pick(data.settings, "model", "auto", "encoder", "train", without=unused)
    # The model folder keeps these, to read new texts as it read its own.
    settings |= tokenizer_settings(data.tokenizer) | {"read.text": data.text_columns}
    if data.redacted_kinds:
        settings |= {"read.redact": data.redacted_kinds, "redaction rules": redaction.RULES}
    return stage_key("train", settings, inputs)


def encode_key(data: TrainingData) -> StageKey:
    folders = data.encoders["the sentence encoder"]
    inputs = {
        "texts as typed": data.train.texts_digest() + data.validation.texts_digest(),
        "the sentence encoder": value_digest(list(map(encoder_digest, folders))),
    }
    if len(folders) > 1:  # The labels choose among them.
        inputs["labels"] = value_digest(data.train.labels)
    if data.unlabelled:
        inputs["unlabelled texts"] = data.unlabelled.tokens_digest()
    names = (f"encoder.{name}" for name in ("chunks", "subwords", "rows", "tuning"))
    return stage_key("encode", pick(data.settings, *names), inputs)


def member_key(
    kind: MemberKind,
    data: TrainingData,
    teacher: TrainedMember | None,
    rivals: Collection[MemberKind] = (),
) -> StageKey:
    """A member stops if it adds nothing to its rivals, and so depends on them."""
    inputs = _inputs_of(kind, data)
    if teacher and "a teacher's guesses" in kind.inputs:
        inputs["the teacher"] = teacher.digest()
    inputs |= {rival.title: member_key(rival, data, teacher).name for rival in rivals}
    if keeps_shortlists(data):
        inputs["the blend"] = "none"
    unused = list(_ENCODERS)
    if is_calibrated(data.settings.model.name):
        unused += ["train.optimize", "train.decision"]  # These apply only after the blend.
    return stage_key(kind.name, pick(data.settings, *kind.settings, without=unused), inputs)


def _inputs_of(kind: MemberKind, data: TrainingData) -> dict[str, str]:
    inputs = {
        "training texts": data.train.tokens_digest(),
        "labels": value_digest(data.train.labels),
        "validation texts": data.validation.tokens_digest(),
        "validation labels": value_digest(data.validation.labels),
    }
    if data.fold_count:
        inputs["the folds"] = value_digest(data.folds.tolist())
    if "listed" in data.dataset.report:
        inputs["the label list"] = value_digest([list(data.label_counts), vars(data.scheme)])
    for name in kind.inputs:
        match name:
            case "vocabulary":
                inputs[name] = data.words.digest(data.words.vocabulary)
            case "word vectors":
                inputs[name] = data.words.digest()
            case "descriptions" if data.descriptions:
                inputs[name] = data.descriptions.digest(data.descriptions.table)
            case "texts as typed":
                inputs[name] = data.train.texts_digest() + data.validation.texts_digest()
            case "the encoder" | "the sentence encoder":
                inputs[name] = value_digest(list(map(encoder_digest, data.encoders[name])))
            case "the labels' words":
                inputs[name] = value_digest(data.label_texts())
            case "unlabelled texts" if data.unlabelled:
                inputs[name] = data.unlabelled.tokens_digest()
    if needs_summaries(data.settings.model.name):
        inputs["summaries"] = data.train.texts_digest(data.dataset.summaries)
    return inputs
