"""Refuse data that cannot work with its settings, before any slow stage."""

from lgda_core.artifacts import Dataset, Splits
from lgda_core.dataset.splits import SPLITS
from lgda_core.errors import InputError
from lgda_core.labels import as_ratings, count_labels, require_label_limit, require_learnable
from lgda_core.models.names import needs_summaries
from lgda_core.parquet import coded_batches
from lgda_core.plan.facts import CorpusSize
from lgda_core.plan.members import MOST_LABELS_OF_NETWORK, is_enough_to_learn_from
from lgda_core.plan.plan import Plan
from lgda_core.settings.objectives import RATING_METRICS
from lgda_core.settings.schema import Settings
from lgda_core.training.members.table import is_read

NO_ENCODER = (
    "The sentence encoder could not be downloaded, and is left out. With few labels that costs "
    "much. The next run tries again, unless it has --recipe fast."
)


def check_data(data: Dataset, plan: Plan) -> None:
    require_label_limit(labels := data.report["labels"])
    model = plan.settings.model.name
    if needs_summaries(model) and not data.summaries.exists():
        raise InputError(
            f"The model {model} also learns to write each text's summary, and the data has none. "
            "Name their column with --summary, or choose a model that needs none, such as lgda."
        )
    if model not in ("auto", "linear") or plan.choices.get("encoder.name"):
        require_labels(data, "A network or a fine-tuned encoder")
    asks_for_network = plan.choices.get("auto.network") and plan.settings.auto.network
    is_heavy = model not in ("auto", "linear") or plan.settings.encoder.name or asks_for_network
    if is_heavy and len(labels) > MOST_LABELS_OF_NETWORK:
        raise InputError(
            f"There are {len(labels):,} labels, and a network, an encoder or a paper's baseline "
            f"takes at most {MOST_LABELS_OF_NETWORK:,}. Use the default model and recipe."
        )


def require_labels(data: Dataset, subject: str) -> None:
    if not data.is_labelled:
        raise InputError(
            f"{subject} needs labelled rows, and the data has none. With a label list alone, "
            "use lgda run with the default model."
        )


def check_labels(data: Dataset, splits: Splits, settings: Settings) -> list[str]:
    """Give the labels that the model will have."""
    train = data.labelling(splits.rows("train")) if data.is_labelled else []
    labels = list(count_labels(train, data.report.get("listed", {})))
    if data.is_labelled:
        held_out = splits.rows("train" if settings.filter.folds else "validation")
        require_learnable(labels, data.labelling(held_out), data.report["task"])
    objective = settings.train.optimize
    if objective in RATING_METRICS and as_ratings(labels) is None:
        raise InputError(
            f"{objective} needs ratings: three or more numbers, none beyond 10. "
            "For these labels, optimize macro_f1, balanced_accuracy or accuracy."
        )
    return labels


def why_texts_are_cut(data: Dataset, splits: Splits, settings: Settings) -> str | None:
    most = settings.model.max_tokens
    if data.report["characters"]["longest"] <= most:
        return None
    batches = (batch for split in SPLITS for batch in coded_batches(splits.tokens(split)))
    if cut := sum(int((batch.value_lengths().to_numpy() > most).sum()) for batch in batches):
        return f"This model reads the first {most:,} tokens of a text. Longer texts: {cut:,}."
    return None


def why_unlabelled_are_unused(data: Dataset, size: CorpusSize, settings: Settings) -> str | None:
    unlabelled = data.report.get("unlabelled", 0)
    if not settings.read.unlabelled:
        return None
    if not is_read("unlabelled texts", settings):
        return "Only a sentence encoder learns from unlabelled texts. This run has none."
    if not is_enough_to_learn_from(unlabelled, size.rows):
        return f"The {unlabelled:,} unlabelled texts are too few to learn from."
    return None
