"""The interface of a member: one of the models whose logits an ensemble blends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from lgda_core.errors import InputError
from lgda_core.models import members
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.scoring import Scorer
from lgda_core.settings.schema import ModelSettings, Task
from lgda_core.text.vocabulary import UNKNOWN, Vocabulary

Weights = Mapping[str, Tensor]

# Multiplications in a second, on one typical core and on a small GPU.
_OPERATIONS_PER_SECOND = {"cpu": 25e9, "cuda": 1e12}


@dataclass(frozen=True)
class SavedModel:
    """What a model folder holds for all of its members."""

    folder: Path
    settings: ModelSettings
    task: Task
    vocabulary: Vocabulary
    # These two are in the order of the labels.
    descriptions: list[list[str]]
    label_shares: list[float]


@dataclass(frozen=True)
class TokenizedText:
    text: str
    tokens: list[str]
    spans: list[tuple[int, int]]  # Where each token is in the text.


@dataclass(frozen=True)
class Scores:
    logits: np.ndarray
    # From a member that embeds texts: the embeddings, and the cosine to the nearest training text.
    vectors: np.ndarray | None = None
    closeness: np.ndarray | None = None


class Member:
    """A subclass defines `build`. By default it reads word ids, and is explained by occlusion."""

    # What it needs in the model folder beside its weights. Its training writes these.
    files: ClassVar[tuple[str, ...]] = ()
    # The name of its input in an ONNX export.
    input_name = "ids"
    ngram_kind = 0  # Of the hashed n-grams that it reads, if any.
    # Whether it defines `evidence`.
    has_gradients = False
    # On a text of up to this many tokens, occlusion explains it better than gradients, and as fast.
    occlusion_suits = 0

    def __init__(self, weights: Weights, saved: SavedModel, device: torch.device) -> None:
        self.saved = saved
        self.device = device
        self.scorer = self.build(weights).to(device).eval()

    def build(self, weights: Weights) -> Scorer:
        """Make the torch module from the weights that training saved."""
        raise NotImplementedError

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> list[list[int]]:
        """Give each text as the ids that the module reads."""
        most = self.saved.settings.max_tokens
        return [self.saved.vocabulary.encode(text[:most]) for text in tokens]

    def seconds_per_id(self) -> float:
        """Estimate the time to score each id that `encode` gives. The server bounds work by it."""
        return self.scorer.operations_per_token() / _OPERATIONS_PER_SECOND[self.device.type]

    def logits(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> np.ndarray:
        encoded = EncodedTexts.from_lists(self.encode(texts, tokens), self.device)
        return self.scorer.score_texts(encoded)

    def score(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> Scores:
        return Scores(self.logits(texts, tokens))

    def evidence(self, text: TokenizedText, directions: Tensor, steps: int) -> np.ndarray:
        """Give (directions, tokens): how far each token moves the logits along each direction.

        `directions` is (directions, labels), and `steps` is for integrated gradients.
        """
        raise NotImplementedError

    def attention(self, text: TokenizedText, labels: list[int]) -> dict[str, np.ndarray]:
        """Give each attention map by name, as (labels, tokens)."""
        return {}

    def export_files(self, folder: Path) -> None:
        """Write what an export needs to prepare this member's input."""

    def onnx_functions(self) -> list[Any]:
        """Define any nodes of its own that the member's part of an export has."""
        return []

    def ids_of(self, text: TokenizedText) -> Tensor:
        (ids,) = self.encode([text.text], [text.tokens])
        return torch.tensor([ids or [UNKNOWN]], device=self.device)


def member_class(name: str) -> type[Member]:
    # The name comes from a model folder, so it must not be able to import any other module.
    if name not in (module.name for module in iter_modules(members.__path__)):
        raise InputError(f"The model has a member {name!r:.60}, which needs a newer lgda.")
    return import_module(f"{members.__name__}.{name}").MEMBER
