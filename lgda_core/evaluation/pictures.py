"""The confusion matrix as a PNG picture, for MLflow's page."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from lgda_core.evaluation.fonts import find_fonts
from lgda_core.label_matrix import LabelMatrix
from lgda_core.label_scheme import LabelScheme

_MOST_LABELS = 30
_LONGEST_NAME = 28


def draw_confusion(
    truth: LabelMatrix, chosen: LabelMatrix, labels: Sequence[str], scheme: LabelScheme, path: Path
) -> None:
    shown = np.sort(np.argsort(-truth.label_sizes, kind="stable")[:_MOST_LABELS])
    true, given = (each.dense(shown[None]).astype(float) for each in (truth, chosen))
    counts, rows = true.T @ given, truth.label_sizes[shown]
    shares, has_rows = counts / np.maximum(rows, 1)[:, None], rows > 0
    names, note = _drawable_names(labels, shown, scheme)
    which = "" if len(shown) == len(labels) else f": the {len(shown)} commonest labels"
    with rc_context(user_text_style(names)):
        side = 4 + 0.3 * len(shown)
        figure = Figure(figsize=(side + 1, side), layout="constrained")
        axes = figure.add_subplot(xlabel="Predicted", ylabel="True")
        axes.set_title(f"Held-out rows{which}{note}")
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        figure.colorbar(image, label="Share of the true label's rows", shrink=0.8)
        slant: Any = {"rotation": 45, "ha": "right"} if max(map(len, names)) > 3 else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            count = f"{counts[row, column]:.0f}"
            axes.text(column, row, count, ha="center", va="center", color=colour, size=9)
        for row in np.flatnonzero(~has_rows).tolist():
            axes.text(-0.4, row, "no held-out row", va="center", color="grey", size=9)
        save_figure(figure, path)


def user_text_style(texts: Sequence[str] = ()) -> dict[Any, Any]:
    fonts, _ = find_fonts("".join(texts))
    # Labels are the user's text, in which $ starts no formula.
    return {"font.family": fonts, "text.parse_math": False}


def _drawable_names(
    labels: Sequence[str], shown: np.ndarray, scheme: LabelScheme
) -> tuple[list[str], str]:
    """Give the names to draw, and a note for the title. One with no font becomes a number."""
    names = scheme.titles([labels[index] for index in shown], _LONGEST_NAME)
    _, missing = find_fonts("".join(names))
    drawable = [
        name if missing.isdisjoint(name) else f"#{index + 1}"
        for index, name in zip(shown, names, strict=True)
    ]
    note = "\nThere is no font for the labels marked #: see label_scores.json"
    return drawable, note if missing else ""


def save_figure(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        # The titles of a comparison may be in a script that has no font here.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(path, dpi=110)
