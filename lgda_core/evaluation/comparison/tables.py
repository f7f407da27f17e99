"""A comparison's table: for a terminal, and as Markdown, LaTeX and CSV."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from lgda_core.console import printable
from lgda_core.evaluation.results import Row
from lgda_core.settings.objectives import METRIC_NAMES, RATING_METRICS

_COSTS = {
    "parameters": "Parameters",
    "training_seconds": "Training (s)",
    "peak_memory_mb": "Memory (MB)",
    "texts_per_second": "Texts a second",
}
_MARKDOWN_MARKS = re.compile(r"[\\|*`<>\[\]&]")
_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"${mark}$" for mark in "<>|"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\textasciitilde{}", "±": r"$\pm$"}
)


def score_cells(rows: Sequence[Row], metric: str) -> list[list[str]]:
    """Give the headings, and then each row's scores in % ± their deviation."""
    others = [name for name in rows[0]["metrics"] if name not in (metric, *RATING_METRICS)]
    lines = [["Model", "Seeds", METRIC_NAMES[metric], "p", *(METRIC_NAMES[it] for it in others)]]
    for row in rows:
        p_value = "" if row["p_value"] is None else f"{row['p_value']:.3f}"
        scores = [_score(row, metric), "best" if row is rows[0] else p_value]
        scores += [_score(row, name) for name in others]
        lines.append([printable(row["variant"]), str(row["seeds"]), *scores])
    return lines


def cost_cells(rows: Sequence[Row]) -> list[list[str]]:
    costs = ([row["variant"], *(f"{row['cost'][name]:,.0f}" for name in _COSTS)] for row in rows)
    return [["Model", *_COSTS.values()], *costs]


def as_markdown(rows: Sequence[Row], metric: str) -> str:
    header, *body = _cells(rows, metric)
    lines = [header, [":--", *["--:"] * (len(header) - 1)]]
    lines += [[_MARKDOWN_MARKS.sub(r"\\\g<0>", cell) for cell in line] for line in body]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(rows: Sequence[Row], metric: str) -> str:
    """The table needs the package booktabs."""
    cells = _cells(rows, metric)
    header, *body = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in line) + r" \\" for line in cells
    )
    start = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
    lines = [start, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def write_tables(rows: Sequence[Row], metric: str, out: Path) -> None:
    (out / "table.md").write_text(as_markdown(rows, metric), encoding="utf-8")
    (out / "table.tex").write_text(as_latex(rows, metric), encoding="utf-8")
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


def _cells(rows: Sequence[Row], metric: str) -> list[list[str]]:
    both = zip(score_cells(rows, metric), cost_cells(rows), strict=True)
    return [scores + costs[1:] for scores, costs in both]


def _score(row: Row, name: str) -> str:
    scale, style = (1, ".3f") if name in RATING_METRICS else (100, ".1f")
    mean = format(scale * row["metrics"][name], style)
    return f"{mean} ± {scale * row['spread'][name]:{style}}" if row["spread"] else mean
