"""The stages before training. Each makes its key, and so says when it runs again.

A stage imports slow libraries only when it computes: torch alone would double a cached run's time.
"""

from functools import partial
from typing import TYPE_CHECKING

from prefect import State

from lgda.tasks.cache.keys import pick, stage_key
from lgda.tasks.stages.run import Run, stage
from lgda_core.artifacts import Dataset, Descriptions, Splits, Tokens, Words
from lgda_core.console import showing_progress
from lgda_core.dataset.labels.corrections import locate_corrections
from lgda_core.dataset.labels.label_list import read_label_list
from lgda_core.dataset.labels.label_map import read_label_map
from lgda_core.dataset.read import read_dataset
from lgda_core.dataset.source import source_digest
from lgda_core.descriptions.segmenting import SEGMENTER_VERSION
from lgda_core.digests import file_digest, value_digest
from lgda_core.errors import TransientError
from lgda_core.settings.schema import FILE_SETTINGS, Settings
from lgda_core.text.filter import filter_rows
from lgda_core.text.previous_tokens import PreviousTokens
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.text.vocabulary import Vocabulary
from lgda_core.training.costs import Costs, of_quickest_run_after_reading
from lgda_core.training.members.table import is_read, members_of
from lgda_core.training.run_plan import RunPlan
from lgda_core.vectors.embed import embed_words, list_words
from lgda_core.vectors.files import vectors_digest
from lgda_core.vectors.published import locate_vectors

if TYPE_CHECKING:
    from lgda_core.training.warm_start import WarmStart


@stage
def read(run: Run) -> State[Dataset]:
    source, reading = run.request.source, run.request.reading
    inputs = {"the data": source_digest(source)}
    if renames := read_label_map(reading.label_map):
        inputs["the label map"] = value_digest(renames)
    if reading.corrections:
        inputs["the corrections"] = file_digest(locate_corrections(reading.corrections))
    if listed := read_label_list(reading.label_list):
        inputs["the label list"] = value_digest(listed)
    if unlabelled := run.request.unlabelled:
        inputs["the unlabelled texts"] = source_digest(unlabelled)
    own = pick(Settings(read=reading), "read", without=FILE_SETTINGS)
    key = stage_key("read", own, inputs)
    with run.cache.entry(Dataset, key) as draft:
        if draft:
            draft.report = read_dataset(source, reading, draft.out, unlabelled)
            if source_digest(source) != inputs["the data"]:
                message = f"{source} changed while it was read. Run again once it is written."
                raise TransientError(message)
    return run.cache.result(key)


@stage
def tokenize(run: Run, plan: RunPlan, data: Dataset) -> State[Tokens]:
    tokenizer = plan.tokenizer
    settings = _as_settings(tokenizer.identity)
    key = stage_key("tokenize", settings, {"texts": data.digest(data.texts)})
    with run.cache.entry(Tokens, key) as draft:
        if draft:
            run.request.deadline.require(of_quickest_run_after_reading(data))
            previous = run.cache.previous(Tokens, key)
            known = PreviousTokens(previous, draft.scratch) if previous else None
            draft.report = tokenize_texts(data, tokenizer, draft.out, draft.progress, known)
    return run.cache.result(key)


@stage
def filter(run: Run, plan: RunPlan, data: Dataset, tokens: Tokens) -> State[Splits]:
    inputs = {
        "texts": data.digest(data.texts),
        "tokens": tokens.digest(tokens.tokens),
        "the split column": data.digest(data.given_splits),
    }
    inputs |= {file.stem: data.digest(file) for file in (data.dates, data.groups) if file.exists()}
    unused = [] if plan.settings.filter.folds else ["filter.folds"]
    key = stage_key("filter", pick(plan.settings, "filter", without=unused), inputs)
    with run.cache.entry(Splits, key) as draft:
        if draft:
            draft.report = filter_rows(
                data, tokens, plan.settings.filter, draft.out, draft.progress
            )
    return run.cache.result(key)


@stage
def embed(
    run: Run, plan: RunPlan, splits: Splits, warm_start: "WarmStart | None" = None
) -> State[Words]:
    settings, published = plan.settings.embed, None
    inputs = {"training texts": splits.digest(splits.tokens("train"))}
    of_vocabulary = pick(plan.settings, "embed.vocabulary", "embed.min_count")
    # word2vec's key does not name it, so that older workspaces keep their vectors.
    unnamed = ["embed.vectors"] if settings.vectors == "word2vec" else []
    key = stage_key("embed", pick(plan.settings, "embed", without=unnamed), inputs)
    vocabulary_alone = stage_key("embed", of_vocabulary | {"embed.vectors": "none"}, inputs)
    if not is_read("word vectors", plan.settings) or not _has_time(run, plan, splits, warm_start):
        # An artifact with trained vectors holds the same vocabulary, and serves if it is there.
        key = key if run.cache.has(key) else vocabulary_alone
    elif warm_start:
        from lgda_core.prediction.folder import CARD

        inputs = inputs | {
            "the model to start from": file_digest(warm_start.model / CARD),
            "the rows to learn": value_digest(warm_start.rows_to_learn.tolist()),
        }
        key = stage_key("embed", of_vocabulary, inputs)
    elif settings.is_published:
        with showing_progress("download") as progress:
            published = locate_vectors(settings.vectors, progress)
        inputs = inputs | {"published vectors": vectors_digest(published)}
        key = stage_key("embed", of_vocabulary, inputs)

    with run.cache.entry(Words, key) as draft:
        if draft and key is vocabulary_alone:
            draft.report = list_words(splits, settings, draft.out)
        elif draft and warm_start:
            from lgda_core.training.warm_start import inherit_words

            draft.report = inherit_words(splits, settings, warm_start, draft.out)
        elif draft:
            meanwhile = partial(_start_baseline, run, plan, splits, draft.out)
            places = (draft.out, draft.scratch, draft.progress)
            draft.report = embed_words(splits, settings, published, *places, meanwhile)
    return run.cache.result(key)


def _has_time(run: Run, plan: RunPlan, splits: Splits, warm_start: "WarmStart | None") -> bool:
    """Vectors are trained whole or not at all, so that a later run can go on with its network."""
    if warm_start or plan.settings.embed.is_published:
        return True
    costs, deadline = Costs(plan.data, splits), run.request.deadline
    finishing = costs.of_finishing(members_of(plan.settings))
    return costs.of_vectors(plan.settings.embed) + finishing < deadline.budget()


def _start_baseline(run: Run, plan: RunPlan, splits: Splits, words: Words) -> None:
    if run.reaches("train"):
        unread = Descriptions(words.folder)
        run.members.give_head_start(plan.training_data(plan.data, splits, words, unread))


@stage
def describe(
    run: Run, plan: RunPlan, data: Dataset, splits: Splits, words: Words
) -> State[Descriptions]:
    own = plan.own_descriptions
    inputs = {
        "training texts": splits.digest(splits.tokens("train")),
        # Training labels only, so that changing a test label reruns only evaluate.
        "labels": value_digest(data.labelling(splits.rows("train"))),
        "vocabulary": words.digest(words.vocabulary),
    }
    if listed := data.report.get("listed"):
        inputs["the label list"] = value_digest(sorted(listed))
    if own:
        inputs["your descriptions"] = value_digest(own)
    settings = pick(plan.settings, "describe", without=["describe.file"])
    if Vocabulary.load(words.vocabulary).has_single_characters:
        settings["words from characters"] = SEGMENTER_VERSION
    key = stage_key("describe", settings, inputs)
    with run.cache.entry(Descriptions, key) as draft:
        if draft:
            from lgda_core.descriptions.describe import describe_labels

            draft.report = describe_labels(
                data, splits, words, plan.tokenizer, own, plan.settings.describe, draft.out
            )
    return run.cache.result(key)


def tokenizer_settings(tokenizer: Tokenizer) -> dict[str, object]:
    return _as_settings(tokenizer.identity)


def _as_settings(identity: dict[str, str]) -> dict[str, object]:
    return {f"tokenizer {name}": value for name, value in identity.items()}
