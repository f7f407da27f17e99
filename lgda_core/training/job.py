"""The fitting of one member: what its `fit` function is given, and how it saves its result."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save

from lgda_core.artifacts import TrainedMember
from lgda_core.calibration.holdout import Holdout
from lgda_core.deadline import NO_DEADLINE, Deadline
from lgda_core.label_matrix import Columns
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.names import training_objective
from lgda_core.models.scoring import Scorer
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import WHOLE_TEXT
from lgda_core.stage_reports import MemberReport
from lgda_core.training.data import TrainingData
from lgda_core.training.split import Split


@dataclass(frozen=True)
class FitJob:
    data: TrainingData
    device: torch.device
    out: TrainedMember
    scratch: Path  # It outlives a killed run, and so holds the checkpoint.
    progress: Progress = no_progress
    # Whether all of torchrun's processes train this member together.
    is_distributed: bool = False
    # The report of the first fold. A later fit follows its choices, and makes none of its own.
    first_fold: MemberReport | None = None
    teacher: TrainedMember | None = None  # The member whose guesses this one may learn from.
    # By name, the members that this one must add to. Each call waits while its member trains.
    rivals: Mapping[str, Callable[[], TrainedMember]] = field(default_factory=dict)
    opened: dict[Path, Any] = field(default_factory=dict)  # Encoders, which the folds share.
    keeps_shortlists: bool = False  # Whether to save only each row's likeliest labels' logits.
    deadline: Deadline = NO_DEADLINE  # A member that can stop early does so by then.

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Seed torch. The caller's random numbers go on afterwards as if we had drawn none."""
        is_cuda = self.device.type == "cuda"
        with (
            torch.random.fork_rng(devices=[self.device] if is_cuda else []),
            torch.cuda.device(self.device) if is_cuda else nullcontext(),
        ):
            torch.manual_seed(self.data.settings.train.seed)
            yield

    def encode(self, split: Split, max_tokens: int = WHOLE_TEXT) -> EncodedTexts:
        """Give the split's texts as word ids, on the job's device."""
        file, vocabulary = self.scratch / f"{split.name}.ids", self.data.vocabulary
        most = min(max_tokens, self.data.settings.model.max_tokens)
        return EncodedTexts.from_tokens(split.coded_tokens(), vocabulary, most, file, self.device)

    def holdout(self) -> Holdout:
        data = self.data
        objective = training_objective(data.settings, data.task)
        return Holdout.of(
            data.train.labels, data.validation.labels, data.task, objective, data.label_counts
        )

    def rival_logits(self) -> dict[str, np.ndarray]:
        """Give the rivals' logits for this fit's validation rows."""
        data = self.data
        rows = data.folds == data.fold if data.fold_count else slice(None)
        files = {name: rival().validation_logits for name, rival in self.rivals.items()}
        return {name: load_file(file)["logits"].numpy()[rows] for name, file in files.items()}

    def save(self, scorer: Scorer, validation: EncodedTexts) -> None:
        """Write the weights, and the validation rows' logits from which the blend is chosen."""
        if not self.keeps_shortlists:
            self.save_logits(scorer, scorer.score_texts(validation))
        else:
            logits, columns = scorer.score_shortlists(validation)
            self.save_logits(scorer, logits, columns=columns)

    def save_logits(
        self,
        scorer: Scorer,
        logits: np.ndarray,
        closeness: np.ndarray | None = None,
        columns: Columns = None,
    ) -> None:
        """`closeness` is each validation row's cosine with the nearest training text."""
        given = {"logits": logits, "closeness": closeness, "columns": columns}
        held_out = {name: torch.from_numpy(it) for name, it in given.items() if it is not None}
        self.out.validation_logits.write_bytes(save(held_out))
        if self.data.fold is None:
            weights = {name: tensor.contiguous() for name, tensor in scorer.state_dict().items()}
            self.out.weights.write_bytes(save(weights))

    def write_guesses(self, labels: list[list[str]]) -> None:
        """Teach the other members with these labels for the unlabelled texts."""
        self.out.guesses(self.data.fold).write_text(json.dumps(labels))

    def read_guesses(self) -> list[list[str]]:
        """Give the teacher's guesses, made without the rows that this fit holds out."""
        file = self.teacher and self.teacher.guesses(self.data.fold)
        return json.loads(file.read_bytes()) if file and file.exists() else []
