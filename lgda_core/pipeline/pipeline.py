"""The one pipeline: which stage needs which. Each method runs what it still lacks, once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar

from lgda_core.artifacts import (
    Dataset,
    Descriptions,
    Encoded,
    Evaluation,
    Splits,
    Tokens,
    TrainedModel,
    Words,
)
from lgda_core.console import showing_progress, warn
from lgda_core.dataset.language import is_english
from lgda_core.deadline import NO_DEADLINE, Deadline
from lgda_core.descriptions.own import match_labels
from lgda_core.errors import TransientError
from lgda_core.machine import has_gpu
from lgda_core.pipeline import checks, steps
from lgda_core.pipeline.members import Members, train_step
from lgda_core.pipeline.runner import Runner, Step, has_room_for_two
from lgda_core.plan.costs import deadline_for_member, has_time_for_vectors
from lgda_core.plan.facts import CorpusSize, Facts
from lgda_core.plan.plan import Plan, make_plan
from lgda_core.settings.schema import Choices, Recipe
from lgda_core.text.tokenizer import open_tokenizer
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import is_read, locate_encoders, members_of
from lgda_core.vectors.published import locate_vectors

if TYPE_CHECKING:
    from lgda_core.training.warm_start import WarmStart

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asks of the pipeline."""

    recipe: Recipe = "default"
    choices: Choices = field(default_factory=dict)
    own_descriptions: Mapping[str, list[str]] = field(default_factory=dict)
    device: str = "auto"  # This machine's.
    pool: str | None = None  # A work pool, on one of whose machines to train.
    until: str = "evaluate"
    deadline: Deadline = NO_DEADLINE

    @property
    def needs_encoders(self) -> bool:
        return self.until in ("encode", "train", "evaluate")


def _once(stage: Callable[[Any], Result]) -> Callable[[Any], Result]:
    @wraps(stage)
    def run_once(pipeline: Any) -> Result:
        if stage not in pipeline.results:
            pipeline.results[stage] = stage(pipeline)
        return pipeline.results[stage]

    return run_once


class Pipeline:
    plan: Plan  # `read` makes the one that splits the rows, and `filter` the one that trains.

    def __init__(self, request: Request, runner: Runner, reading: Step[Dataset]) -> None:
        self.request, self.runner, self._reading = request, runner, reading
        self.results: dict[object, Any] = {}
        self.warnings: list[str] = []
        self.warm_start: WarmStart | None = None  # A caller may set it before `embed`.
        self._members = Members(runner, request.device, request.deadline)

    @_once
    def read(self) -> Dataset:
        data, request = self.runner.run(self._reading), self.request
        self.plan = make_plan(request.recipe, request.choices, Facts(data.report))
        checks.check_data(data, self.plan)
        self._own_descriptions = match_labels(request.own_descriptions, data.report["labels"])
        self._tokenizer = open_tokenizer(self.plan.settings.tokenize, device=request.device)
        return data

    @_once
    def tokenize(self) -> Tokens:
        return self.runner.run(steps.tokenize(self.read(), self._tokenizer, self.request.deadline))

    @_once
    def filter(self) -> Splits:
        data, tokens = self.read(), self.tokenize()
        splits = self.runner.run(steps.filter(data, tokens, self.plan.settings))
        labels = checks.check_labels(data, splits, self.plan.settings)
        self._size = CorpusSize.of(data, splits, len(labels))
        self.plan = self._plan_training(data)
        if warning := checks.why_texts_are_cut(data, splits, self.plan.settings):
            self._warn(warning)
        return splits

    @_once
    def embed(self) -> Words:
        splits, settings = self.filter(), self.plan.settings
        if not self._wants_vectors():
            # An artifact with trained vectors holds the same vocabulary, and serves if it is there.
            if self.runner.has((with_vectors := steps.embed(splits, settings)).key):
                return self.runner.run(with_vectors)
            return self.runner.run(steps.list_vocabulary(splits, settings, "embed"))
        if self.warm_start:
            return self.runner.run(steps.inherit_vectors(splits, settings, self.warm_start))
        with showing_progress("download") as progress:
            is_published = settings.embed.is_published
            published = locate_vectors(settings.embed.vectors, progress) if is_published else None
        step = steps.embed(splits, settings, published)
        trains_here = self.request.until in ("train", "evaluate") and not self.request.pool
        if trains_here and has_room_for_two() and not self.runner.has(step.key):
            # Vectors take long, so the members that need only the vocabulary start now.
            vocabulary = self.runner.run(steps.list_vocabulary(splits, settings, "vocabulary"))
            self._members.start_ready(self._training_data(vocabulary), {"word vectors"})
        return self.runner.run(step)

    @_once
    def describe(self) -> Descriptions:
        data = self._training_data(self.embed())
        return self.runner.run(steps.describe(data, self._own_descriptions))

    @_once
    def training_data(self) -> TrainingData:
        return replace(self._training_data(self.embed()), descriptions=self.describe())

    @_once
    def encode(self) -> Encoded | None:
        """Only an encoder with frozen layers has this stage. A work pool encodes as it trains."""
        data, request = self.training_data(), self.request
        has_frozen_layers = data.settings.encoder.tuning != "all"
        if "the sentence encoder" not in data.encoders or not has_frozen_layers or request.pool:
            return None
        deadline = deadline_for_member(self._size, ["sentence_encoder"], request.deadline)
        return self.runner.run(steps.encode(data, request.device, deadline))

    @_once
    def train(self) -> TrainedModel:
        self.encode()
        data = self.training_data()
        return self.runner.train(train_step(data, self._members), data)

    @_once
    def evaluate(self) -> Evaluation | None:
        """There is nothing to score where no row has a label."""
        model, data = self.train(), self.read()
        if not data.is_labelled:
            return None
        return self.runner.run(steps.evaluate(data, self.filter(), model, self.request.device))

    def _plan_training(self, data: Dataset) -> Plan:
        request = self.request
        facts = Facts(
            data.report,
            self._size,
            is_english=cache(partial(is_english, data.texts)),
            # A work pool's machines are unknown here.
            has_gpu=lambda: not request.pool and has_gpu(request.device),
            time_limit=request.deadline.limit,
        )
        plan = make_plan(request.recipe, request.choices, facts)
        try:
            self._encoders = locate_encoders(plan.settings) if request.needs_encoders else {}
        except TransientError:
            if plan.requested.auto.sentence_encoder == plan.settings.auto.sentence_encoder:
                raise  # The user asked for it.
            self._warn(checks.NO_ENCODER)
            plan = make_plan(request.recipe, request.choices, replace(facts, can_download=False))
            self._encoders = locate_encoders(plan.settings)
        if warning := checks.why_unlabelled_are_unused(data, self._size, plan.settings):
            self._warn(warning)
        return plan

    def _wants_vectors(self) -> bool:
        """Vectors are trained whole or not at all, so that a later run can go on from them."""
        settings, deadline = self.plan.settings, self.request.deadline
        if not is_read("word vectors", settings):
            return False
        members = [kind.name for kind in members_of(settings)]
        are_ready_made = bool(self.warm_start) or settings.embed.is_published
        return are_ready_made or has_time_for_vectors(self._size, settings.embed, members, deadline)

    def _training_data(self, words: Words) -> TrainingData:
        data, splits, settings = self.read(), self.filter(), self.plan.settings
        return TrainingData(data, splits, words, None, self._tokenizer, settings, self._encoders)

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        warn(warning)
