"""Each stage as a step: its key, which says when it runs again, and the function that computes it.

A step imports slow libraries only when it computes: torch alone would double a cached run's time.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from lgda_core.artifacts import (
    Dataset,
    Descriptions,
    Encoded,
    Evaluation,
    Splits,
    Tokens,
    TrainedMember,
    TrainedModel,
    Words,
)
from lgda_core.dataset.labels.corrections import locate_corrections
from lgda_core.dataset.labels.label_list import read_label_list
from lgda_core.dataset.labels.label_map import read_label_map
from lgda_core.dataset.read import read_dataset
from lgda_core.dataset.source import source_digest
from lgda_core.deadline import Deadline, OutOfTimeError
from lgda_core.descriptions.segmenting import SEGMENTER_VERSION
from lgda_core.digests import file_digest, value_digest
from lgda_core.errors import TransientError
from lgda_core.pipeline.keys import encode_key, pick, stage_key, tokenizer_settings
from lgda_core.pipeline.runner import Draft, Step
from lgda_core.plan.costs import of_quickest_run_after_reading
from lgda_core.progress import Check
from lgda_core.settings.schema import SOURCE_SETTINGS, ReadSettings, Settings
from lgda_core.stage_reports import Report
from lgda_core.text.filter import filter_rows
from lgda_core.text.previous_tokens import PreviousTokens
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.training.data import TrainingData
from lgda_core.training.split import scored_rows
from lgda_core.vectors.embed import embed_words, list_words
from lgda_core.vectors.files import vectors_digest

if TYPE_CHECKING:
    from lgda_core.training.warm_start import WarmStart

_OF_VOCABULARY = ("embed.vocabulary", "embed.min_count")


def read(source: Path, reading: ReadSettings, unlabelled: Path | None = None) -> Step[Dataset]:
    inputs = {"the data": source_digest(source)}
    if renames := read_label_map(reading.label_map):
        inputs["the label map"] = value_digest(renames)
    if reading.corrections:
        inputs["the corrections"] = file_digest(locate_corrections(reading.corrections))
    if listed := read_label_list(reading.label_list, reading.label_language):
        inputs["the label list"] = value_digest(listed)
    if unlabelled:
        inputs["the unlabelled texts"] = source_digest(unlabelled)

    def fill(draft: Draft[Dataset]) -> Report:
        report = read_dataset(source, reading, draft.out, unlabelled)
        if source_digest(source) != inputs["the data"]:
            raise TransientError(
                f"{source} changed while it was read. Run again once it is written."
            )
        return report

    settings = pick(Settings(read=reading), "read", without=SOURCE_SETTINGS)
    return Step(Dataset, stage_key("read", settings, inputs), fill)


def tokenize(data: Dataset, tokenizer: Tokenizer, deadline: Deadline) -> Step[Tokens]:
    def fill(draft: Draft[Tokens]) -> Report:
        deadline.require(of_quickest_run_after_reading(data.report))
        previous = draft.previous()
        known = PreviousTokens(previous, draft.scratch) if previous else None
        return tokenize_texts(data, tokenizer, draft.out, draft.progress, known)

    key = stage_key("tokenize", tokenizer_settings(tokenizer), {"texts": data.digest(data.texts)})
    return Step(Tokens, key, fill)


def filter(data: Dataset, tokens: Tokens, settings: Settings) -> Step[Splits]:
    inputs = {
        "texts": data.digest(data.texts),
        "tokens": tokens.digest(tokens.tokens),
        "the split column": data.digest(data.given_splits),
    }
    inputs |= {file.stem: data.digest(file) for file in (data.dates, data.groups) if file.exists()}

    def fill(draft: Draft[Splits]) -> Report:
        return filter_rows(data, tokens, settings.filter, draft.out, draft.progress)

    return Step(Splits, stage_key("filter", pick(settings, "filter"), inputs), fill)


def list_vocabulary(splits: Splits, settings: Settings, stage: str) -> Step[Words]:
    own = pick(settings, *_OF_VOCABULARY) | {"embed.vectors": "none"}
    key = stage_key(stage, own, _training_texts(splits))
    return Step(Words, key, lambda draft: list_words(splits, settings.embed, draft.out))


def embed(splits: Splits, settings: Settings, published: Path | None = None) -> Step[Words]:
    """Train word vectors, or take them from a file of published ones."""
    own, inputs = pick(settings, "embed"), _training_texts(splits)
    if published:
        own = pick(settings, *_OF_VOCABULARY)
        inputs["published vectors"] = vectors_digest(published)

    def fill(draft: Draft[Words]) -> Report:
        places = draft.out, draft.scratch
        return embed_words(splits, settings.embed, published, *places, draft.progress)

    return Step(Words, stage_key("embed", own, inputs), fill)


def inherit_vectors(splits: Splits, settings: Settings, start: "WarmStart") -> Step[Words]:
    from lgda_core.prediction.folder import CARD
    from lgda_core.training.warm_start import inherit_words

    inputs = _training_texts(splits) | {
        "the model to start from": file_digest(start.model / CARD),
        "the rows to learn": value_digest(start.rows_to_learn.tolist()),
    }
    key = stage_key("embed", pick(settings, *_OF_VOCABULARY), inputs)
    return Step(Words, key, lambda draft: inherit_words(splits, settings.embed, start, draft.out))


def describe(data: TrainingData, own: Mapping[str, list[str]]) -> Step[Descriptions]:
    inputs = _training_texts(data.splits) | {
        # Training labels only, so that changing a test label reruns only evaluate.
        "labels": value_digest(data.train.labels),
        "vocabulary": data.words.digest(data.words.vocabulary),
    }
    if listed := data.dataset.report.get("listed"):
        inputs["the label list"] = value_digest([sorted(listed), data.scheme.names])
    if own:
        inputs["your descriptions"] = value_digest(own)
    settings = pick(data.settings, "describe", without=["describe.file"])
    if data.vocabulary.has_single_characters:
        settings["words from characters"] = SEGMENTER_VERSION

    def fill(draft: Draft[Descriptions]) -> Report:
        from lgda_core.descriptions.describe import describe_labels

        rows = data.dataset, data.splits, data.words
        return describe_labels(*rows, data.tokenizer, own, data.settings.describe, draft.out)

    return Step(Descriptions, stage_key("describe", settings, inputs), fill)


def encode(data: TrainingData, device: str, deadline: Deadline) -> Step[Encoded]:
    """Fill the cache of the encoder's states, through which its training then reads."""

    def fill(draft: Draft[Encoded]) -> Report:
        from lgda_core.models.hardware import choose_device
        from lgda_core.training.job import FitJob
        from lgda_core.training.members.encoder import encode_texts, within_budget

        def progress(done: int, total: int, note: str, check: Check | None = None) -> None:
            deadline.require(0)
            draft.progress(done, total, note)

        job = FitJob(data, choose_device(device), TrainedMember(draft.scratch), draft.scratch)
        try:
            encode_texts(within_budget(job), progress)
        except OutOfTimeError:  # What it did is kept, so a later run goes on from there.
            return {"cut_short": "did not finish"}
        return {}

    return Step(Encoded, encode_key(data), fill)


def evaluate(data: Dataset, splits: Splits, model: TrainedModel, device: str) -> Step[Evaluation]:
    test = scored_rows(data, splits)
    near_copies = [splits.row_keys()[test.rows].tolist(), splits.digest(splits.leaks)]
    inputs = {
        "the model": model.digest(),
        "test texts": test.tokens_digest(),
        "test labels": value_digest(test.labels),
        "test texts as typed": test.texts_digest(),
        "near-copies": value_digest(near_copies),
    }

    def fill(draft: Draft[Evaluation]) -> Report:
        from lgda_core.evaluation.evaluate import evaluate_model

        return evaluate_model(model, test, device, draft.out, draft.progress)

    return Step(Evaluation, stage_key("evaluate", {}, inputs), fill)


def _training_texts(splits: Splits) -> dict[str, str]:
    return {"training texts": splits.digest(splits.tokens("train"))}
