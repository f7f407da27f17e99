"""The loader that a logged MLflow model names. MLflow calls it; it needs nothing of MLflow."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.routing import Routing


class _FramePredictor:
    def __init__(self, classifier: Predictor) -> None:
        self._classifier = classifier

    def predict(self, frame: Any, params: Mapping[str, Any] | None = None) -> Any:
        """Map a pandas frame with the model's text columns, or `text`, to `lgda predict`'s."""
        routing = Routing(**{name: value for name, value in (params or {}).items() if value})
        if len(frame) == 1 and any(isinstance(cell, list) for cell in frame.iloc[0]):
            # MLflow makes a single row of {"text": [a, b]}.
            frame = type(frame)(frame.iloc[0].to_dict())
        return self._classifier.route(frame, routing).to_pandas()


def _load_pyfunc(data_path: str) -> _FramePredictor:
    return _FramePredictor(Predictor(Path(data_path)))
