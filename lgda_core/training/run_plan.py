"""A run's settings for its data. What cannot work is refused here, before any slow stage."""

import shutil
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

from lgda_core.artifacts import Dataset, Descriptions, Splits, Words
from lgda_core.console import say
from lgda_core.dataset.language import is_english
from lgda_core.descriptions.own import match_labels
from lgda_core.errors import InputError, TransientError
from lgda_core.labels import as_ratings, count_labels, require_label_limit, require_learnable
from lgda_core.models.names import needs_summaries
from lgda_core.parquet import count_values
from lgda_core.recipes.plan import Plan
from lgda_core.recipes.sizing import Adjustment, CorpusSize
from lgda_core.recipes.small_data import choose_members, choose_validation
from lgda_core.settings.objectives import RATING_METRICS
from lgda_core.settings.schema import Choices, Recipe
from lgda_core.text.tokenizer import Tokenizer, open_tokenizer
from lgda_core.training.data import TrainingData, is_enough_to_learn_from
from lgda_core.training.members.table import is_read
from lgda_core.vectors.encoders import locate_encoder

_WITHOUT_LABELS: Choices = {
    "filter.folds": 2,  # So that no row is set aside.
    "auto.network": False,
    "auto.characters": True,
    "encoder.name": "",
}


class RunPlan(Plan):
    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        choices: Choices,
        own_descriptions: Mapping[str, list[str]],
        *,
        device: str,
        training_device: str | None,
    ) -> None:
        """`device` is this machine's. `training_device` is None for a run that stops earlier."""
        super().__init__(recipe, choices, data.report["task"])
        self.data = data
        self._device, self._training_device = device, training_device
        labels = data.report["labels"]
        require_label_limit(len(labels))
        self.own_descriptions = match_labels(own_descriptions, labels)
        if needs_summaries(self.settings.model.name) and not data.summaries.exists():
            raise InputError(
                f"The model {self.settings.model.name} also learns to write each text's summary, "
                "and the data has none. Name their column with --summary, or choose a model that "
                "needs none, such as lgda."
            )
        if data.is_labelled:
            self.adjust(choose_validation(data.report, self.recipe, self.choices))
        else:
            is_network = self.settings.model.name not in ("auto", "linear")
            if is_network or self.choices.get("encoder.name"):
                require_labels(data, "A network or a fine-tuned encoder")
            self.adjust([Adjustment("no labelled rows", _WITHOUT_LABELS)], overrule=True)
        needs_encoder = training_device and is_read("the encoder", self.settings)
        self.encoder = locate_encoder(self.settings.encoder.name) if needs_encoder else None
        self.sentence_encoder: Path | None = None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return open_tokenizer(self.settings.tokenize, device=self._device)

    def adjust_to_splits(self, data: Dataset, splits: Splits) -> None:
        train = data.labelling(splits.rows("train")) if data.is_labelled else []
        labels = list(count_labels(train, data.report.get("listed", {})))
        if data.is_labelled:
            held_out = splits.rows("train" if self.settings.filter.folds else "validation")
            require_learnable(labels, data.labelling(held_out), data.report["task"])
        objective = self.settings.train.optimize
        if objective in RATING_METRICS and as_ratings(labels) is None:
            raise InputError(
                f"{objective} needs ratings: three or more numbers, none beyond 10. "
                "For these labels, optimize macro_f1, balanced_accuracy or accuracy."
            )
        size = CorpusSize(len(train), count_values(splits.tokens("train")), len(labels))
        adjustments = choose_members(
            size,
            self.settings,
            self.choices,
            is_fast=self.recipe == "fast",
            is_english=partial(is_english, data.texts),
            has_gpu=self._has_gpu,
        )
        self.adjust(adjustments)
        if self._training_device and is_read("the sentence encoder", self.settings):
            self._locate_sentence_encoder()
        if self.settings.read.unlabelled:
            self._warn_if_unused(data.report.get("unlabelled", 0), len(train))

    def training_data(
        self, data: Dataset, splits: Splits, words: Words, descriptions: Descriptions
    ) -> TrainingData:
        shared = (data, splits, words, descriptions, self.tokenizer, self.settings)
        return TrainingData(*shared, self.encoder, self.sentence_encoder)

    def _locate_sentence_encoder(self) -> None:
        """Without it the settings change, and so does the train stage's key."""
        try:
            self.sentence_encoder = locate_encoder(self.settings.auto.sentence_encoder)
        except TransientError:
            if self.choices.get("auto.sentence_encoder"):
                raise
            self._warn(
                f"The sentence encoder {self.settings.auto.sentence_encoder} could not be "
                "downloaded, and is left out. With few labels that costs much. The next run tries "
                "again, unless it has --recipe fast."
            )
            left_out = Adjustment("no connection", {"auto.sentence_encoder": "none"})
            self.adjust([left_out], overrule=True)

    def _warn_if_unused(self, unlabelled: int, labelled: int) -> None:
        if not is_read("unlabelled texts", self.settings):
            self._warn("Only a sentence encoder learns from unlabelled texts. This run has none.")
        elif not is_enough_to_learn_from(unlabelled, labelled):
            self._warn(f"The {unlabelled:,} unlabelled texts are too few to learn from.")

    def _has_gpu(self) -> bool:
        """A work pool's machines are unknown here, so it does not count."""
        if self._training_device != "auto":
            return str(self._training_device).startswith("cuda")
        if not shutil.which("nvidia-smi"):
            return False
        import torch  # It would double a cached run's time.

        return torch.cuda.is_available()

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        say(f"Warning: {warning}")


def require_labels(data: Dataset, subject: str) -> None:
    if not data.is_labelled:
        raise InputError(
            f"{subject} needs labelled rows, and the data has none. With a label list alone, "
            "use lgda run with the default model."
        )
