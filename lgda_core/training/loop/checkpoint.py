"""Checkpoints: weights, optimiser and random state in one file, to resume training exactly."""

import io
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import nn

from lgda_core.training.loop.state import TrainingState


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    networks: nn.ModuleList
    optimizer: torch.optim.Optimizer
    device: torch.device

    def save(self, state: TrainingState) -> None:
        contents = {
            "state": json.dumps(asdict(state)),
            "networks": self.networks.state_dict(),
            "optimizer": self.optimizer.state_dict()["state"],
            "random": {self.device.type: self._generator().get_state()},
        }
        # Through memory, as torch would hide the error of a full disk behind one of its own.
        torch.save(contents, buffer := io.BytesIO())
        unfinished = self.path.with_suffix(".unfinished")
        unfinished.write_bytes(buffer.getbuffer())
        unfinished.replace(self.path)

    def restore(self) -> TrainingState | None:
        """Give the saved state, or None if there is no whole checkpoint."""
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except Exception:  # Each kind of damage raises an error of its own.
            return None
        self.networks.load_state_dict(saved["networks"])
        # The groups' options stay as they are, since they depend on the device.
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": saved["optimizer"]})
        if self.device.type in saved["random"]:
            self._generator().set_state(saved["random"][self.device.type])
        return TrainingState(**json.loads(saved["state"]))

    def _generator(self) -> torch.Generator:
        if self.device.type == "cuda":
            return torch.cuda.default_generators[self.device.index]
        return torch.default_generator
