"""What the data's size decides for the sentence encoder: which, on how many rows, and how deep."""

from dataclasses import replace

from lgda_core.labels import as_ratings
from lgda_core.plan.costs import of_reading
from lgda_core.plan.facts import Adjustment, CorpusSize, Facts
from lgda_core.settings.schema import Choices, EncoderSettings
from lgda_core.vectors.encoders import BY_PROBE, E5, MULTILINGUAL

FEWEST_TEXTS_TO_TEACH = 1_000
# The tokens that it may read in a run, of all three splits. A GPU is allowed far more.
_BUDGET_ON_CPU, _BUDGET_ON_GPU = 1_600_000, 50_000_000
_SHARE_OF_TIME_LIMIT = 0.7
_COST_OF_OTHER_LANGUAGES = 2  # Their words may split into twice as many subwords.
# However many rows are held out, this much of the budget is for training rows.
_LEAST_SHARE_FOR_TRAINING = 0.25
_TOKENS_IN_CHUNK, _FEWEST_CHUNKS = 200, 2
# Its linear layer is dense in rows times labels, and its attention in tokens times labels.
_MOST_TARGETS, _MOST_LABELS_FOR_ATTENTION = 50_000_000, 200
# On fewer rows, tuning undoes more of what the labels' names know than it teaches.
_ROWS_A_LABEL_TO_TUNE, _FEWEST_ROWS_TO_TUNE_TAGS = 5, 50
# The attention joins the contrastive tuning from the first, and replaces it from the second.
_ROWS_A_LABEL_FOR_ATTENTION, _ROWS_A_LABEL_TO_TUNE_BY_ATTENTION = 100, 200
# The tokens that a CPU trains the top layers on, over all epochs and folds.
_TOKENS_FOR_TUNING, _MOST_TUNING_EPOCHS = 450_000, 4
_FROZEN_STEPS, _FEWEST_FROZEN_EPOCHS, _MOST_FROZEN_EPOCHS = 1_200, 3, 8
_LEFT_OUT: Choices = {"auto.sentence_encoder": "none"}


def plan_encoder(
    facts: Facts, size: CorpusSize, choices: Choices, *, small: bool, folds: int
) -> list[Adjustment]:
    is_named = bool(choices.get("auto.sentence_encoder"))
    if not is_named and size.rows * size.labels > _MOST_TARGETS:
        return [Adjustment("very many rows and labels", _LEFT_OUT)]
    on_gpu, adjustments = facts.has_gpu(), []
    budget = _BUDGET_ON_GPU if on_gpu else _BUDGET_ON_CPU
    if facts.time_limit:
        budget = round(_SHARE_OF_TIME_LIMIT * facts.time_limit / of_reading("encoder", 1, on_gpu))
    if not facts.is_english():
        budget //= _COST_OF_OTHER_LANGUAGES

    # Of a text that is longer than its chunks, only a share is read.
    mean_length, chunks = size.tokens / max(1, size.rows), EncoderSettings.chunks
    affordable = int(budget / max(1, size.rows + size.held_out_rows) / _TOKENS_IN_CHUNK)
    if size.rows and mean_length > _FEWEST_CHUNKS * _TOKENS_IN_CHUNK and affordable < chunks:
        chunks = max(_FEWEST_CHUNKS, affordable)
        adjustments.append(Adjustment("long texts", {"encoder.chunks": chunks}))
    share_read = min(1.0, chunks * _TOKENS_IN_CHUNK / max(1, mean_length))
    held_out = share_read * (size.validation_tokens + size.test_tokens)
    # It would learn from so small a share of the rows that it adds next to nothing.
    if not (small or is_named) and held_out > budget:
        return [Adjustment("more held-out rows than its budget can score", _LEFT_OUT)]

    for_training = max(budget - held_out, _LEAST_SHARE_FOR_TRAINING * budget)
    rows, tokens = size.rows, share_read * size.tokens
    if rows and tokens > for_training and not folds:
        rows, tokens = max(1, round(rows * for_training / tokens)), for_training
        adjustments.append(Adjustment("the encoder's budget", {"encoder.rows": rows}))
    if not is_named:
        adjustments.append(_choose_by_language(facts, size, small=small))
    trained = CorpusSize(rows, round(tokens), size.labels)
    return [*adjustments, _choose_depth(trained, facts.data["task"], folds, on_gpu=on_gpu)]


def for_full_tuning(settings: EncoderSettings) -> EncoderSettings:
    """The settings of the encoder that `encoder.name` names."""
    return replace(settings, tuning="all", attention=True, contrastive=False, rows=0, subwords=512)


def _choose_by_language(facts: Facts, size: CorpusSize, *, small: bool) -> Adjustment:
    if not facts.is_english():
        name, why = MULTILINGUAL.name, "texts that are not all English"
    # On ratings e5 is always far ahead, so the probe would only cost time and a download.
    elif small and size.rows and as_ratings(list(facts.data["labels"])) is None:
        name, why = BY_PROBE, "few English texts"
    else:
        name, why = E5.name, "English texts"
    return Adjustment(why, {"auto.sentence_encoder": name})


def _choose_depth(size: CorpusSize, task: str, folds: int, *, on_gpu: bool) -> Adjustment:
    rows_a_label, deepest = size.rows / size.labels, "all" if on_gpu else "top"
    fewest = _FEWEST_ROWS_TO_TUNE_TAGS if task == "multi" else _ROWS_A_LABEL_TO_TUNE * size.labels
    if size.rows < fewest:
        return Adjustment("very few rows", {"encoder.tuning": "none", "encoder.attention": False})
    has_attention = size.labels <= _MOST_LABELS_FOR_ATTENTION
    steps_in_epoch = size.rows / 32
    frozen_epochs = round(_FROZEN_STEPS / steps_in_epoch)
    frozen_epochs = min(max(frozen_epochs, _FEWEST_FROZEN_EPOCHS), _MOST_FROZEN_EPOCHS)
    epochs = min(_TOKENS_FOR_TUNING // max(1, size.tokens * max(1, folds)), _MOST_TUNING_EPOCHS)

    can_tune = on_gpu or folds or (epochs and has_attention)
    if rows_a_label < _ROWS_A_LABEL_TO_TUNE_BY_ATTENTION and can_tune:
        why = "few rows a label"
        has_attention &= rows_a_label >= _ROWS_A_LABEL_FOR_ATTENTION
        settings = {"tuning": deepest, "contrastive": True, "epochs": frozen_epochs}
    elif on_gpu and has_attention:
        why, settings = "a GPU", {"tuning": "all"}
    elif epochs and has_attention:
        why, settings = "a small corpus", {"tuning": "top", "epochs": epochs}
    else:
        why, settings = "a large corpus", {"tuning": "none", "epochs": frozen_epochs}
    settings["attention"] = has_attention
    return Adjustment(why, {f"encoder.{name}": value for name, value in settings.items()})
