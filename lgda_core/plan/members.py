"""What the data's size decides: cross-validation, and which members `auto` trains."""

from lgda_core.label_matrix import MOST_LABELS_IN_FULL
from lgda_core.plan.encoder import plan_encoder
from lgda_core.plan.facts import Adjustment, CorpusSize, Facts
from lgda_core.plan.network import size_network
from lgda_core.settings.schema import WHOLE_TEXT, Choices, Settings, TrainSettings
from lgda_core.stage_reports import ReadReport

# A file is small where a tenth of it is too little to judge by.
_SMALL_ROWS, _SMALL_ROWS_A_LABEL, _NEVER_SMALL = 3_000, 30, 10_000
# Each fit of three folds has two thirds of the rows, which understates a score that is still
# rising steeply. Five cost two thirds more.
_ROWS_FOR_THREE_FOLDS, _ROWS_A_LABEL_FOR_THREE_FOLDS = 1_000, 50
# With fewer, a network that starts from the file's own words adds nothing to a blend.
_ROWS_A_LABEL_FOR_NETWORK = 80
_SHARED_SETTINGS = ("model.name", "train.seed", "train.optimize", "train.decision")
_FEWEST_UNLABELLED = 20
# With more labels the linear model has sparse weights, and a network adds too little for its time.
_MANY_LABELS = 200
# Each label attends to each token, so time and memory grow with their product.
MOST_LABELS_OF_NETWORK = 5_000
_WORDS_FOR_VERY_MANY_LABELS = 10
# In longer texts, the linear model's pairs and triples of words would be mostly noise.
_TOKENS_OF_DOCUMENT = 1_500
_WITHOUT_LABELS: Choices = {
    "filter.folds": 2,  # So that no row is set aside.
    "auto.network": False,
    "auto.characters": True,
    "encoder.name": "",
}


def is_enough_to_learn_from(unlabelled: int, labelled: int) -> bool:
    return unlabelled >= max(_FEWEST_UNLABELLED, labelled / 2)


def is_small(rows: int, labels: int) -> bool:
    return rows < max(_SMALL_ROWS, min(_SMALL_ROWS_A_LABEL * labels, _NEVER_SMALL))


def has_sparse_weights(labels: int) -> bool:
    return labels > _MANY_LABELS


def has_long_texts(size: CorpusSize) -> bool:
    """Whether a network's usual cut in training would lose a large part of the words."""
    return size.tokens > TrainSettings.max_tokens * size.rows > 0


def has_documents(size: CorpusSize) -> bool:
    return size.tokens > _TOKENS_OF_DOCUMENT * size.rows > 0


def choose_validation(data: ReadReport, recipe: str, choices: Choices) -> list[Adjustment]:
    if not any(data["labels"].values()):
        return [Adjustment("no labelled rows", _WITHOUT_LABELS, overrules_user=True)]
    rows, labels = data["rows"]["usable"], len(data["labels"])
    is_split = "validation" in data["splits"] or {"filter.test", "filter.validation"} & set(choices)
    if recipe == "paper" or is_split or not is_small(rows - data["splits"].get("test", 0), labels):
        return []
    folds = 3 if rows >= min(_ROWS_FOR_THREE_FOLDS, _ROWS_A_LABEL_FOR_THREE_FOLDS * labels) else 5
    return [Adjustment("a small file", {"filter.folds": folds})]


def choose_members(
    facts: Facts, settings: Settings, choices: Choices, *, fast: bool
) -> list[Adjustment]:
    size = facts.size
    assert size
    if settings.model.name not in ("auto", "linear"):
        return []
    small = is_small(size.rows, size.labels)
    adjustments = []
    if small and not has_documents(size):
        adjustments.append(Adjustment("few rows", {"auto.characters": True}))
    if size.labels > MOST_LABELS_IN_FULL:
        adjustments.append(
            Adjustment("very many labels", {"describe.k": _WORDS_FOR_VERY_MANY_LABELS})
        )
    if settings.model.name == "linear":
        return adjustments
    encoder = _plan_sentence_encoder(facts, size, settings, choices)
    why_not = _why_no_network(facts, size, settings, encoder, fast=fast)
    if why_not and (size.labels > MOST_LABELS_OF_NETWORK or not _sets_up_network(choices)):
        adjustments.append(Adjustment(why_not, {"auto.network": False}))
    elif settings.auto.network:
        adjustments += size_network(size, choices, fast=fast)
    return adjustments + encoder


def _plan_sentence_encoder(
    facts: Facts, size: CorpusSize, settings: Settings, choices: Choices
) -> list[Adjustment]:
    name, small = settings.auto.sentence_encoder, is_small(size.rows, size.labels)
    # With many rows, a fully fine-tuned encoder leaves it nothing to add.
    if name == "none" or (not name and settings.encoder.name and not small):
        return []
    if size.labels > MOST_LABELS_OF_NETWORK:
        return [Adjustment("very many labels", {"auto.sentence_encoder": "none"})]
    if not facts.can_download:
        return [Adjustment("no connection", {"auto.sentence_encoder": "none"})]
    adjustments = plan_encoder(facts, size, choices, small=small, folds=settings.filter.folds)
    if settings.encoder.name:  # That encoder reads `encoder.epochs` too, and keeps its own default.
        adjustments.append(Adjustment("a second encoder", {"encoder.epochs": "auto"}))
    return adjustments


def _why_no_network(
    facts: Facts, size: CorpusSize, settings: Settings, encoder: list[Adjustment], *, fast: bool
) -> str | None:
    if is_small(size.rows, size.labels) and size.rows < _ROWS_A_LABEL_FOR_NETWORK * size.labels:
        return "few rows a label"
    # Each fold would train a network of its own, which is most of a small run's time.
    if fast and settings.filter.folds:
        return "the fast recipe on a small file"
    if has_sparse_weights(size.labels):
        return "very many labels"
    if has_long_texts(size) and not facts.has_gpu():
        return "long documents, and no GPU"
    planned = {name: value for each in encoder for name, value in each.settings.items()}
    if planned.get("encoder.tuning") in ("top", "all") and "encoder.rows" not in planned:
        return "an encoder that is fine-tuned on all the rows"
    return None


def read_long_texts(size: CorpusSize, recipe: str) -> list[Adjustment]:
    if recipe == "paper" or not has_long_texts(size):
        return []
    return [Adjustment("long documents", {"train.max_tokens": WHOLE_TEXT})]


def _sets_up_network(choices: Choices) -> bool:
    sections = ("embed.", "describe.", "model.", "train.", "auto.network")
    return any(name.startswith(sections) and name not in _SHARED_SETTINGS for name in choices)
