"""The stages from texts to a model, called in this process: no cache, no Prefect and no MLflow."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lgda_core import artifacts
from lgda_core.descriptions.describe import describe_labels
from lgda_core.models.hardware import choose_device
from lgda_core.selection.assemble import assemble_model
from lgda_core.settings.schema import Choices, Recipe
from lgda_core.text.filter import filter_rows
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.training.cross_validation import fit_with_folds
from lgda_core.training.job import FitJob
from lgda_core.training.members.table import MemberKind, is_read, members_of
from lgda_core.training.run_plan import RunPlan
from lgda_core.vectors.embed import embed_words, list_words
from lgda_core.vectors.published import locate_vectors

Output = TypeVar("Output", bound=artifacts.Artifact)


def run_stage(kind: type[Output], folder: Path, fill: Callable[[Output], Any]) -> Output:
    """`fill` writes the artifact's files, and gives its report."""
    folder.mkdir(parents=True)
    out = kind(folder)
    return replace(out, report=fill(out))


def train_in_process(
    data: artifacts.Dataset, recipe: Recipe, choices: Choices, device: str, folder: Path
) -> tuple[artifacts.TrainedModel, artifacts.Splits]:
    def stage(kind: type[Output], fill: Callable[[Output], Any], name: str = "") -> Output:
        return run_stage(kind, folder / (name or kind.__name__), fill)

    plan = RunPlan(data, recipe, choices, {}, device=device, training_device=device)
    tokens = stage(artifacts.Tokens, partial(tokenize_texts, data, plan.tokenizer))
    splits = stage(artifacts.Splits, partial(filter_rows, data, tokens, plan.settings.filter))
    plan.adjust_to_splits(data, splits)
    settings = plan.settings

    def embed(out: artifacts.Words) -> object:
        if not is_read("word vectors", settings):
            return list_words(splits, settings.embed, out)
        published = locate_vectors(settings.embed.vectors) if settings.embed.is_published else None
        return embed_words(splits, settings.embed, published, out, out.folder)

    words = stage(artifacts.Words, embed)
    describe = partial(describe_labels, data, splits, words, plan.tokenizer, {}, settings.describe)
    inputs = plan.training_data(data, splits, words, stage(artifacts.Descriptions, describe))

    members, teacher = {}, None

    def fit(kind: MemberKind, out: artifacts.TrainedMember) -> object:
        job = FitJob(inputs, choose_device(device), out, out.folder, teacher=teacher)
        return fit_with_folds(kind.fit, job)

    for kind in sorted(members_of(settings), key=lambda kind: not kind.teaches):
        members[kind.name] = stage(artifacts.TrainedMember, partial(fit, kind), kind.name)
        teacher = members[kind.name] if kind.teaches else teacher
    in_order = {kind.name: members[kind.name] for kind in members_of(settings)}
    return stage(artifacts.TrainedModel, partial(assemble_model, inputs, in_order)), splits
