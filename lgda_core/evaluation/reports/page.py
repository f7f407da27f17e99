"""What the pages share: templates, and the escaping and shortening of users' text."""

import re
from base64 import b64encode
from collections.abc import Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from lgda_core.errors import InputError
from lgda_core.formats.rows import counted
from lgda_core.label_scheme import LabelScheme, shorten
from lgda_core.prediction.explaining.shading import Word, as_html, excerpt
from lgda_core.settings.objectives import METRIC_NAMES, metric_style

_MOST_TAGS, _LONGEST_LABEL = 8, 100
# Users' text is escaped, so only a template's own headings can match.
_SECTION = re.compile(r'<h2 id="(\w+)">(.*?)</h2>')
_IN_STORE = re.compile(r"/train/(?P<key>[0-9a-f]{8})[0-9a-f]+/(?P<part>[\w-]+)/?$")


def render(template: str, **values: Any) -> str:
    today = date.today()
    shared = {"scheme": LabelScheme(), "today": f"{today.day} {today:%B %Y}"}
    return _templates().get_template(template).render(shared | values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("lgda_core.evaluation.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "clip": clip,
        "data_url": lambda png: f"data:image/png;base64,{b64encode(png).decode()}",
        "labels": name_labels,
        "metric": lambda metric: METRIC_NAMES[metric],
        "score": lambda value, metric: format(value, metric_style(metric)),
        "percent": "{:.1%}".format,
        "share": share_in_words,
        "count": "{:,}".format,
        "counted": counted,
        "model": name_model,
        "sections": lambda page: [(id, Markup(title)) for id, title in _SECTION.findall(page)],
    }
    return templates


def check_page_name(out: Path) -> None:
    """A page goes only to an HTML file, so that a mistyped --out cannot overwrite the data."""
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(
            f"The page cannot be written to {out}. Give --out a name that ends in .html."
        )


def write_page(out: Path, page: str) -> None:
    check_page_name(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8", errors="replace")


def clip(text: str, most_bytes: int = 80) -> str:
    """Shorten a text by its size as escaped UTF-8, since a page's limit is in bytes."""
    kept = text[:most_bytes]
    while (size := len(escape(kept).encode(errors="replace"))) > most_bytes:
        kept = kept[: len(kept) * most_bytes // size]
    return text if kept == text else kept + "…"


@pass_context
def name_labels(page: Context, labels: str | Sequence[str]) -> str:
    """Give each label with its name, if the page's scheme has one."""
    if isinstance(labels, str):
        title = page["scheme"].title(labels, _LONGEST_LABEL)
        size = len(escape(title).encode(errors="replace"))  # A page's limit is in bytes.
        return (
            title if size <= _LONGEST_LABEL else shorten(title, len(title) * _LONGEST_LABEL // size)
        )
    titles = (name_labels(page, label) for label in labels[:_MOST_TAGS])
    more = f" and {len(labels) - _MOST_TAGS:,} more" if len(labels) > _MOST_TAGS else ""
    return ", ".join(titles) + more or "no tag"


def name_model(name: str | Path) -> str:
    """Name a model for a reader, to whom its path in the workspace would mean nothing."""
    if stored := _IN_STORE.search(Path(name).as_posix()):
        part = "" if stored["part"] == "model" else f" ({stored['part']})"
        return f"version {stored['key']}{part}"
    if registered := re.fullmatch(r"([^/]+)@(\d+)", str(name)):
        return f"{registered[1]}, version {registered[2]}"
    return clip(Path(name).name or str(name), 200)


def share_in_words(share: float) -> str:
    """Round to a whole percentage, but never so that some reads as none, or most as all."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def shade(text: str, words: Sequence[Word], most_characters: int) -> Markup:
    return Markup(as_html(*excerpt(text, words, most_characters)))
