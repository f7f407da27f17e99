"""The small PNG plots of a report. They are narrow enough for a phone."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

_BLUE, _ORANGE = "#2172c7", "#d96c0c"
_CURVES = {"confidence": ("Predictions", _BLUE), "tags": ("Single tags", _ORANGE)}
_POINTS = 200


def plot_losses(checks: Sequence[Mapping[str, float]], kept: float) -> bytes:
    axes, epochs = _axes("Epoch", "Loss"), [check["epoch"] for check in checks]
    training, validation = ([check[key] for check in checks] for key in ("training_loss", "loss"))
    axes.plot(epochs, training, ".-", color=_ORANGE, label="Training")
    axes.plot(epochs, validation, ".-", color=_BLUE, label="Validation")
    axes.axvline(kept, color="grey", linestyle=":", label="Weights kept")
    axes.legend(frameon=False)
    return _as_png(axes)


def plot_reliability(curves: Mapping[str, Mapping[str, np.ndarray]]) -> bytes:
    """The error bars are the 95% sampling interval of a perfectly calibrated model."""
    axes = _axes("Stated confidence", "Share that is right")
    axes.plot([0, 1], [0, 1], "--", color="grey", label="Perfect")
    for name, bins in curves.items():
        legend, colour = _CURVES[name]
        margin = 1.96 * np.sqrt(bins["stated"] * (1 - bins["stated"]) / bins["cases"])
        axes.errorbar(bins["stated"], bins["observed"], margin, fmt="o", color=colour, label=legend)
    axes.set_ylim(-0.03, 1.03)
    axes.legend(frameon=False, loc="lower right")
    return _as_png(_in_percent(axes))


def plot_acceptance(confidence: np.ndarray, is_right: np.ndarray) -> bytes:
    axes = _axes("Texts accepted, the most confident first", "Share that is right")
    right_so_far = is_right[np.argsort(-confidence, kind="stable")].cumsum()
    taken = np.unique(np.ceil(np.linspace(0.02, 1, _POINTS) * len(is_right)).astype(int))
    axes.plot(taken / len(is_right), right_so_far[taken - 1] / taken, color=_BLUE)
    axes.set_ylim(min(axes.get_ylim()[0], 0.88), 1.005)
    axes.grid(axis="y", alpha=0.3)
    return _as_png(_in_percent(axes))


def _axes(xlabel: str, ylabel: str) -> Axes:
    figure = Figure(figsize=(4.2, 3.1))
    axes = figure.add_axes((0.18, 0.15, 0.75, 0.82), xlabel=xlabel, ylabel=ylabel)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _in_percent(axes: Axes) -> Axes:
    axes.set_xlim(0, 1.02)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def _as_png(axes: Axes) -> bytes:
    file, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(file, format="png", dpi=200)
    return file.getvalue()
