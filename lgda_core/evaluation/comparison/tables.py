"""A comparison's table: for a terminal, and as Markdown, LaTeX and CSV."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from tabulate import tabulate

from lgda_core.evaluation.results import Row
from lgda_core.settings.objectives import RATING_METRICS

_COSTS = {
    "parameters": "Parameters",
    "training_seconds": "Training s",
    "peak_memory_mb": "Peak MB",
    "texts_per_second": "Texts/s",
}
_MARKDOWN_MARKS = re.compile(r"[\\|*`<>\[\]&]")


def render(rows: Sequence[Row], metric: str, style: str) -> str:
    """Lay out the table in one of tabulate's styles, with scores in % ± their deviation."""
    others = [name for name in rows[0]["metrics"] if name not in (metric, *RATING_METRICS)]
    lines = []
    for row in rows:
        variant = "".join(each if each.isprintable() else " " for each in row["variant"])
        if style == "pipe":
            variant = _MARKDOWN_MARKS.sub(r"\\\g<0>", variant)
        p_value = "" if row["p_value"] is None else f"{row['p_value']:.3f}"
        scores = [_score(row, metric), "best" if row is rows[0] else p_value]
        scores += [_score(row, name) for name in others]
        lines.append([variant, row["seeds"], *scores, *(f"{row['cost'][n]:,.0f}" for n in _COSTS)])
    header = ["Model", "Seeds", metric, "p", *others, *_COSTS.values()]
    alignment = ["left"] + ["right"] * (len(header) - 1)
    return tabulate(lines, header, style, disable_numparse=True, colalign=alignment)


def write_tables(rows: Sequence[Row], metric: str, out: Path) -> None:
    (out / "table.md").write_text(render(rows, metric, "pipe") + "\n", encoding="utf-8")
    latex = render(rows, metric, "latex_booktabs").replace("±", r"$\pm$")
    (out / "table.tex").write_text(latex + "\n", encoding="utf-8")
    # Each text cell starts with a model's name, so a spreadsheet takes none for a formula.
    records = [
        {
            **{name: row.get(name) for name in ("variant", "model", "seeds", "p_value")},
            **row["metrics"],
            **{f"{name}_spread": row["spread"].get(name) for name in row["metrics"]},
            **row["cost"],
        }
        for row in rows
    ]
    pl.DataFrame(records, infer_schema_length=None).write_csv(out / "table.csv")


def _score(row: Row, name: str) -> str:
    scale, style = (1, ".3f") if name in RATING_METRICS else (100, ".1f")
    mean = format(scale * row["metrics"][name], style)
    return f"{mean} ± {scale * row['spread'][name]:{style}}" if row["spread"] else mean
