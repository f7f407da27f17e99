"""An audit's two cached tasks. Both follow a run of the linear model."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from lgda_core.artifacts import Doubts, Findings, Tokens, TrainedModel
from lgda_core.digests import value_digest
from lgda_core.labels import count_labels
from lgda_core.parquet import column_batches
from lgda_core.pipeline.keys import stage_key
from lgda_core.pipeline.runner import Draft, Step
from lgda_core.settings.schema import WHOLE_TEXT
from lgda_core.stage_reports import FindingsReport, Report
from lgda_core.training.data import TrainingData

if TYPE_CHECKING:
    from lgda_core.models.encoded_texts import EncodedTexts


def folds_step(data: TrainingData, tokens: Tokens) -> Step[Doubts]:
    # Near-copies share a fold, and so does a group, or each row would vouch for the rest.
    groups = data.splits.row_keys()

    def fill(draft: Draft[Doubts]) -> Report:
        from lgda_core.auditing.folds import out_of_fold
        from lgda_core.auditing.label_review import LabelReview, review_labels

        labelling, texts = data.dataset.labelling(), _encode(data, tokens, draft.scratch)
        labels = list(count_labels(labelling))
        reviews: dict[int, LabelReview] = {}
        scored = out_of_fold(texts, labelling, data.task, groups)
        for rows, probabilities in scored:
            own = review_labels(probabilities, [labelling[row] for row in rows], labels, data.task)
            reviews.update(zip(rows.tolist(), own, strict=True))
            draft.progress(len(reviews), len(labelling), "")
        in_order = [reviews[row]._asdict() for row in sorted(reviews)]
        pl.DataFrame(in_order, infer_schema_length=None).write_parquet(draft.out.table)
        return {}

    inputs = _shared_inputs(data, tokens) | {"groups": value_digest(groups.tolist())}
    return Step(Doubts, stage_key("folds", {"task": data.task}, inputs), fill)


def findings_step(data: TrainingData, tokens: Tokens, model: TrainedModel) -> Step[Findings]:
    def fill(draft: Draft[Findings]) -> FindingsReport:
        from lgda_core.auditing.leaks import find_leaks
        from lgda_core.prediction.classifier import Predictor

        texts, labelling = _encode(data, tokens, draft.scratch), data.dataset.labelling()
        return {"leaks": find_leaks(texts, labelling, Predictor(model.model, "cpu"))}

    inputs = _shared_inputs(data, tokens) | {"the model": model.digest()}
    return Step(Findings, stage_key("findings", {}, inputs), fill)


def _shared_inputs(data: TrainingData, tokens: Tokens) -> dict[str, str]:
    return {
        "tokens": tokens.digest(tokens.tokens),
        "labels": data.dataset.digest(data.dataset.labels),
        "vocabulary": data.words.digest(data.words.vocabulary),
    }


def _encode(data: TrainingData, tokens: Tokens, scratch: Path) -> "EncodedTexts":
    import torch

    from lgda_core.models.encoded_texts import EncodedTexts

    batches, cpu = column_batches(tokens.tokens, "tokens"), torch.device("cpu")
    return EncodedTexts.from_tokens(batches, data.vocabulary, WHOLE_TEXT, scratch / "ids", cpu)
