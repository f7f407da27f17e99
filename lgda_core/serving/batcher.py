"""Score waiting requests in batches, with a model that can be replaced at any moment.

Small requests have a thread of their own, and never wait for a large one. Large ones share another,
and take turns slice by slice, which also bounds their memory.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby
from queue import SimpleQueue
from threading import Thread
from typing import Any, Protocol, TypeVar

from lgda_core.prediction.answers import Answers
from lgda_core.prediction.card import ModelCard

Result = TypeVar("Result")

# Waiting requests are scored together up to this many texts, which costs far less than one by one.
_TEXTS_IN_BATCH = 64
_CHARACTERS_OF_SMALL, _CHARACTERS_IN_SLICE = 4_000, 50_000


class Servable(Protocol):
    """A `Predictor`, or an export's model."""

    card: ModelCard
    labels: list[str]
    members: dict[str, Any]  # Each has `encode` and `seconds_per_id`.

    def answer_texts(self, texts: Sequence[str]) -> Answers: ...


@dataclass(frozen=True)
class ServedModel:
    classifier: Servable
    name: str
    version: int | None = None


@dataclass(frozen=True)
class _Request:
    model: ServedModel
    texts: Sequence[str]
    describe: Callable[[Answers, Sequence[str]], Any]
    answer: Future[Any] = field(default_factory=Future)


class Batcher:
    def __init__(self, model: ServedModel) -> None:
        # The thread that watches the registry, if there is one, sets both.
        self.model = model
        self.registry_fault: str | None = None
        self._small: SimpleQueue[_Request] = SimpleQueue()
        self._large = ThreadPoolExecutor(1)
        Thread(target=self._work, daemon=True).start()

    async def answer(
        self,
        model: ServedModel,
        texts: Sequence[str],
        describe: Callable[[Answers, Sequence[str]], Result],
    ) -> list[Result]:
        """Score the texts, and give `describe(answers, texts)` for each slice of them."""
        if is_small(texts):
            self._small.put(request := _Request(model, texts, describe))
            return [await asyncio.wrap_future(request.answer)]
        results = []
        while texts:
            size = max(1, _count_that_fit(texts, _CHARACTERS_IN_SLICE))
            request, texts = _Request(model, texts[:size], describe), texts[size:]
            results += await asyncio.wrap_future(self._large.submit(_score, [request]))
        return results

    def _work(self) -> None:
        while True:
            batch = [self._small.get()]
            while not self._small.empty() and _count_texts(batch) < _TEXTS_IN_BATCH:
                batch.append(self._small.get())
            wanted = [each for each in batch if each.answer.set_running_or_notify_cancel()]
            for _, of_one_model in groupby(wanted, lambda request: request.model):
                _answer(list(of_one_model))


def is_small(texts: Sequence[str]) -> bool:
    return _count_that_fit(texts, _CHARACTERS_OF_SMALL) == len(texts)


def _answer(batch: list[_Request]) -> None:
    try:
        results = _score(batch)
    except Exception as error:
        if len(batch) == 1:
            batch[0].answer.set_exception(error)
        else:
            for request in batch:  # One by one, so that only the faulty request fails.
                _answer([request])
        return
    for request, result in zip(batch, results, strict=True):
        request.answer.set_result(result)


def _score(batch: list[_Request]) -> list[Any]:
    texts, results = [text for request in batch for text in request.texts], []
    answers = batch[0].model.classifier.answer_texts(texts)
    for request in batch:
        size = len(request.texts)
        results.append(request.describe(answers.take(slice(size)), request.texts))
        answers = answers.take(slice(size, None))
    return results


def _count_texts(batch: list[_Request]) -> int:
    return sum(len(request.texts) for request in batch)


def _count_that_fit(texts: Sequence[str], characters: int) -> int:
    """Count how many of the first texts fit in one batch of this many characters."""
    for taken, text in enumerate(texts[:_TEXTS_IN_BATCH]):
        characters -= len(text)
        if characters < 0:
            return taken
    return min(len(texts), _TEXTS_IN_BATCH)
