"""A comparison's plots. Error bars are one standard deviation over the seeds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lgda_core.evaluation.pictures import save_figure, user_text_style
from lgda_core.evaluation.results import Row
from lgda_core.labels import sort_labels
from lgda_core.models.presets import PRESETS
from lgda_core.settings.objectives import RATING_METRICS

_COSTS = {"training_seconds": "Seconds to train", "texts_per_second": "Texts predicted a second"}
_MARKERS = "os^Dv"
_PANELS_ACROSS = 3


def draw_plots(rows: Sequence[Row], metric: str, out: Path) -> None:
    roles = [PRESETS[row["model"]].role if row["model"] in PRESETS else None for row in rows]
    with rc_context(user_text_style()):
        save_figure(score_against_cost(rows, metric), out / "cost.png")
        for setting in rows[0]["settings"]:
            save_figure(_sweep(rows, metric, setting), out / f"sweep-{setting}.png")
        if "ablation" in roles:
            pairs = zip(rows, roles, strict=True)
            family = [row for row, role in pairs if role in ("model", "ablation")]
            save_figure(_ablations(family), out / "ablations.png")


def score_against_cost(rows: Sequence[Row], metric: str) -> Figure:
    figure = Figure(figsize=(11, max(4.5, 1 + 0.22 * len(rows))), layout="constrained")
    panels = figure.subplots(1, len(_COSTS), sharey=True)
    for axes, (cost, caption) in zip(panels, _COSTS.items(), strict=True):
        axes.set(xlabel=caption, xscale="log")
        # A log axis's own labels are mathtext, which is off so that users' text stays text.
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        for number, row in enumerate(rows):
            style = {"color": colormaps["tab10"](number % 10), "marker": _MARKERS[number // 10 % 5]}
            axes.errorbar(row["cost"][cost], *_point(row, metric), label=row["variant"], **style)
    panels[0].set_ylabel(_caption(metric))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def _sweep(rows: Sequence[Row], metric: str, setting: str) -> Figure:
    values = sort_labels({row["settings"][setting] for row in rows})
    lines: dict[str, dict[int, Row]] = defaultdict(dict)
    for row in rows:
        others = [f"{name}={value}" for name, value in row["settings"].items() if name != setting]
        lines[" ".join([row["model"], *others])][values.index(row["settings"][setting])] = row
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel=setting, ylabel=_caption(metric))
    for name, by_place in lines.items():
        places = sorted(by_place)
        means, spreads = zip(*(_point(by_place[place], metric) for place in places), strict=True)
        axes.errorbar(places, means, spreads, marker="o", capsize=3, label=name)
    axes.set_xticks(range(len(values)), values)
    figure.legend(loc="outside right upper")
    return figure


def _ablations(rows: Sequence[Row]) -> Figure:
    metrics = list(rows[0]["metrics"])
    down = math.ceil(len(metrics) / _PANELS_ACROSS)
    figure = Figure(figsize=(12, down * (1 + 0.3 * len(rows))), layout="constrained")
    panels = figure.subplots(down, _PANELS_ACROSS, sharey=True, squeeze=False).ravel()
    colours = ["navy" if PRESETS[row["model"]].role == "model" else "skyblue" for row in rows]
    for axes, metric in zip(panels, metrics, strict=False):
        means, spreads = zip(*(_point(row, metric) for row in rows), strict=True)
        bars = axes.barh([row["variant"] for row in rows], means, xerr=spreads, color=colours)
        axes.bar_label(bars, fmt="%.3f" if metric in RATING_METRICS else "%.1f", padding=3)
        axes.set_title(_caption(metric))
        axes.margins(x=0.2)
    for unused in panels[len(metrics) :]:
        unused.remove()
    panels[0].invert_yaxis()
    return figure


def _point(row: Row, metric: str) -> tuple[float, float]:
    scale = 1 if metric in RATING_METRICS else 100
    return scale * row["metrics"][metric], scale * row["spread"].get(metric, 0)


def _caption(metric: str) -> str:
    return metric if metric in RATING_METRICS else f"{metric}, %"
