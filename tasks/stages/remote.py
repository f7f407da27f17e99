"""How another process, perhaps on another machine, gets the data to train on."""

from dataclasses import asdict
from typing import TypedDict

from lgda.tasks.cache.store import Store
from lgda_core.artifacts import Dataset, Descriptions, Splits, Words
from lgda_core.plan.resolve import check_choices
from lgda_core.settings.choices import flatten
from lgda_core.text.tokenizer import open_tokenizer
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import locate_encoders


class DataReference(TypedDict):
    artifacts: list[list[str]]
    settings: dict[str, object]


def send_data(data: TrainingData, store: Store) -> DataReference:
    assert data.descriptions
    artifacts = (data.dataset, data.splits, data.words, data.descriptions)
    references = [store.share(artifact) for artifact in artifacts]
    return {"artifacts": references, "settings": flatten(asdict(data.settings))}


def receive_data(reference: DataReference, store: Store) -> TrainingData:
    settings = check_choices("default", reference["settings"])
    dataset, splits, words, descriptions = reference["artifacts"]
    return TrainingData(
        store.fetch(Dataset, dataset),
        store.fetch(Splits, splits),
        store.fetch(Words, words),
        store.fetch(Descriptions, descriptions),
        open_tokenizer(settings.tokenize, device="cpu"),
        settings,
        locate_encoders(settings),
    )
