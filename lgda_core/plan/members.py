"""What the data's size decides: cross-validation, and which members `auto` trains."""

from lgda_core.plan.facts import Adjustment, CorpusSize, Facts
from lgda_core.plan.network import size_network
from lgda_core.settings.schema import Choices, Settings
from lgda_core.stage_reports import ReadReport
from lgda_core.vectors.encoders import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

# A file is small where a tenth of it is too little to judge by.
SMALL_ROWS, _SMALL_ROWS_A_LABEL, _NEVER_SMALL = 3_000, 30, 10_000
# Each fit of three folds has two thirds of the rows, which understates a score that is still
# rising steeply. Five cost two thirds more.
_ROWS_FOR_THREE_FOLDS, _ROWS_A_LABEL_FOR_THREE_FOLDS = 1_000, 50
# With fewer, a network that starts from the file's own words adds nothing to a blend.
_ROWS_A_LABEL_FOR_NETWORK = 80
# The most training tokens that are worth an encoder's time.
_ENCODER_TOKENS_ON_CPU, _ENCODER_TOKENS_ON_GPU = 500_000, 50_000_000
_SHARED_SETTINGS = ("model.name", "train.seed", "train.optimize", "train.decision")
_FEWEST_UNLABELLED = 20
_WITHOUT_LABELS: Choices = {
    "filter.folds": 2,  # So that no row is set aside.
    "auto.network": False,
    "auto.characters": True,
    "encoder.name": "",
}


def is_enough_to_learn_from(unlabelled: int, labelled: int) -> bool:
    return unlabelled >= max(_FEWEST_UNLABELLED, labelled / 2)


def is_small(rows: int, labels: int) -> bool:
    return rows < max(SMALL_ROWS, min(_SMALL_ROWS_A_LABEL * labels, _NEVER_SMALL))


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
    adjustments = [Adjustment("few rows", {"auto.characters": True})] if small else []
    if settings.model.name == "linear":
        return adjustments
    is_starved = small and size.rows < _ROWS_A_LABEL_FOR_NETWORK * size.labels
    # Each fold would train a network of its own, which is most of a small run's time.
    is_slow = fast and settings.filter.folds > 0
    if (is_starved or is_slow) and not _sets_up_network(choices):
        why = "few rows a label" if is_starved else "the fast recipe on a small file"
        adjustments.append(Adjustment(why, {"auto.network": False}))
    elif settings.auto.network:
        adjustments += size_network(size, choices, fast=fast)
    if not settings.auto.sentence_encoder and (small or _can_afford_encoder(size, settings, facts)):
        name, why = "none", "no connection"
        if facts.can_download and facts.is_english():
            name, why = ENGLISH_ENCODER, "English texts"
        elif facts.can_download:
            name, why = MULTILINGUAL_ENCODER, "texts that are not all English"
        adjustments.append(Adjustment(why, {"auto.sentence_encoder": name}))
    return adjustments


def _sets_up_network(choices: Choices) -> bool:
    sections = ("embed.", "describe.", "model.", "train.", "auto.network")
    return any(name.startswith(sections) and name not in _SHARED_SETTINGS for name in choices)


def _can_afford_encoder(size: CorpusSize, settings: Settings, facts: Facts) -> bool:
    if settings.encoder.name:  # With this many rows, a fine-tuned one leaves it nothing to add.
        return False
    if size.tokens <= _ENCODER_TOKENS_ON_CPU:
        return True
    return size.tokens <= _ENCODER_TOKENS_ON_GPU and facts.has_gpu()
