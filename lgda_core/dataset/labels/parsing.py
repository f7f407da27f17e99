"""Turns label cells into labels. Every decision is made once, from the whole column."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal

from lgda_core.dataset.columns.choice import Columns
from lgda_core.dataset.labels.cells import NOT_ANNOTATED, Chosen, LabelCell, as_tags
from lgda_core.dataset.labels.tags import (
    NO_LIST,
    SEPARATOR_NAMES,
    find_separator,
    read_list_literals,
    split_tags,
)
from lgda_core.formats.names import RATING_WORDS, holds_answers, name_words
from lgda_core.formats.rows import counted, first_warnings, listing
from lgda_core.formats.values import unescape_formula
from lgda_core.settings.schema import ReadSettings, Task

Labels = dict[LabelCell, tuple[str, ...]]

_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!)")
_COULD_SEPARATE = re.compile(r"[|;,/#+&]")
_RATING = re.compile(
    r"(?:rated )?(?P<number>-?(?:0|[1-9]\d{0,14})(?:[.,]\d{1,15})?(?:e[-+]\d{1,2}|e0)?)"
    r"(?:\s*(?:out of|/)\s*(?P<scale>5|10|100))?"
    r"(?:[\s-]*(?:stars?|★))?"
)
# Among numbers these stand for a missing one. Among words, NA may well be North America.
_NO_NUMBER = frozenset({"na", "n/a", "n.a.", "nan", "null", "none", "-", "--", "?", "inf", "\\n"})


@dataclass(frozen=True)
class ParsedLabels:
    task: Task
    labels: Labels  # For each different cell: sorted, and empty if it has none.


def read_labels(
    counts: Mapping[LabelCell, int], columns: Columns, settings: ReadSettings, warnings: list[str]
) -> ParsedLabels:
    """Parse the distinct cells of a label column. `counts` says how many rows have each."""
    if not columns.label:
        return ParsedLabels("multi" if settings.task == "multi" else "single", {"": ()})
    typed = [cell for cell in counts if isinstance(cell, str) and cell]
    errors = {cell for cell in typed if _SPREADSHEET_ERROR.fullmatch(cell.strip())}
    errors.add(NOT_ANNOTATED)
    literals = read_list_literals(typed)
    plain = [cell for cell in typed if cell not in errors and cell not in literals]
    if columns.from_page and not settings.label_separator:
        plain = []  # Each is one label as it stands, even with a comma or a number in it.
    has_lists = bool(literals) or any(type(cell) in (tuple, Chosen) for cell in counts)
    has_choices = holds_answers(columns.label[0]) or any(type(cell) is Chosen for cell in counts)
    has_choices |= columns.from_doccano

    labels: Labels = {cell: () if cell in errors else as_tags(cell) for cell in counts}
    labels.update(literals.items())
    if len(columns.label) > 1 and settings.label_separator and not columns.indicators:
        labels = {cell: _split_each(cell, settings.label_separator) for cell in labels}
    elif settings.label_separator or not has_lists:
        labels.update(_read_plain(plain, columns.label[0], settings, warnings).items())
    elif not has_choices:
        labels.update(_read_among_lists(plain, warnings).items())
    if has_lists and not has_choices and len(columns.label) == 1:
        labels = _from_indicator_lists(labels, warnings) or labels
    labels = _merge_spellings(labels, counts, warnings)
    if not settings.label_separator and settings.task != "single":
        _warn_about_joined_labels(labels, warnings)
    task = _task(labels, columns, settings, has_lists and not has_choices, warnings)
    if task == "multi" and has_choices and settings.task == "auto":
        _warn_about_few_with_several(labels, counts, warnings)
    if task == "multi" and columns.from_doccano and () in counts:
        warnings.append(
            f"An empty list was read as having no tags, in {counted(counts[()], 'row')}. doccano "
            "also writes one for a row that nobody annotated, so export only the approved rows."
        )
    return ParsedLabels(task, labels)


def separator_of(cells: Collection[LabelCell], columns: Columns, settings: ReadSettings) -> str:
    """Return what separates the tags in this column, or "" if its cells are lists."""
    typed = [cell for cell in cells if isinstance(cell, str)]
    if settings.label_separator:
        return SEPARATOR_NAMES.get(settings.label_separator, settings.label_separator)
    if len(typed) < len(cells) or read_list_literals(typed):
        return ""
    return find_separator(typed, columns.label[0], []) or "|"


def _split_each(cell: LabelCell, separator: str) -> tuple[str, ...]:
    return tuple(tag for piece in as_tags(cell) for tag in split_tags(piece, separator))


def _read_among_lists(cells: list[str], warnings: list[str]) -> dict[str, tuple[str, ...]]:
    if odd := [cell for cell in cells if re.search(r"[\[\]|;,]", cell)]:
        warnings.append(
            f"Some label cells are lists, but these are not, and each was read as one tag: "
            f"{listing(odd)}. Write them as lists, or give --label-separator."
        )
    return {cell: () for cell in cells if cell in NO_LIST}


def _read_plain(
    cells: list[str], column: str, settings: ReadSettings, warnings: list[str]
) -> dict[str, tuple[str, ...]]:
    separator = settings.label_separator
    if separator:
        tags = {cell: split_tags(cell, separator) for cell in cells}
        if any(len(each) > 1 for each in tags.values()):
            return tags
    named_rating = bool(name_words(column) & RATING_WORDS)
    if ratings := _read_ratings(cells, named_rating=named_rating):
        _warn_about_ratings(ratings, warnings, named_rating=named_rating or bool(separator))
        return {cell: (rating,) for cell, rating in ratings.items()}
    if not separator and not named_rating and settings.task != "single":
        separator = find_separator(cells, column, warnings)
    return {cell: split_tags(cell, separator) for cell in cells} if separator else {}


def _read_ratings(cells: Collection[str], *, named_rating: bool) -> dict[str, str] | None:
    """Map each cell to its rating, or to "" for none. Return None if these are not ratings."""
    spelled = {cell: unicodedata.normalize("NFKC", cell).strip().lower() for cell in cells}
    matches = {cell: match for cell in cells if (match := _RATING.fullmatch(spelled[cell]))}
    words = [cell for cell in cells if cell not in matches and spelled[cell] not in _NO_NUMBER]
    if (
        len(matches) <= len(words)
        or len({match["scale"] for match in matches.values()} - {None}) > 1
    ):
        return None
    numbers = {cell: Decimal(match["number"].replace(",", ".")) for cell, match in matches.items()}
    # Other numbers may be codes or lists: 2.1 is not 2.10, and 2,7 is two tags.
    are_halves = all(number * 2 == int(number * 2) for number in numbers.values())
    if not named_rating and (not are_halves or any(re.search(r"[,;|]", cell) for cell in words)):
        return None
    labels = dict.fromkeys(cells, "") | {cell: cell for cell in words}
    return labels | {cell: format(number.normalize() + 0, "f") for cell, number in numbers.items()}


def _warn_about_ratings(
    ratings: dict[str, str], warnings: list[str], *, named_rating: bool
) -> None:
    if missing := [cell for cell, rating in ratings.items() if not rating]:
        warnings.append(
            f"The labels are numbers, so a row with {listing(missing)} was read as having no label."
        )
    if words := [rating for rating in ratings.values() if re.search(r"[^\d.-]", rating)]:
        warnings.append(
            f"Most labels are numbers, but not {listing(words)}. Check for typing mistakes."
        )
    commas = [cell for cell, rating in ratings.items() if "," in cell and "," not in rating]
    if commas and not named_rating:
        warnings.append(
            f"Cells such as {commas[0]!r} were read as numbers with a decimal comma. "
            "If they hold two tags, give --label-separator ','."
        )


def _from_indicator_lists(labels: Labels, warnings: list[str]) -> Labels | None:
    """Read lists such as [0, 1, 1, 0], which have a place for every tag."""
    lists = [tags for tags in labels.values() if any(tags)]
    is_binary = all(tag in ("0", "1", "0.0", "1.0", "0.", "1.") for tags in lists for tag in tags)
    if not is_binary or len({len(tags) for tags in lists}) != 1 or len(lists[0]) < 2:
        return None
    warnings.append(
        "The labels are lists of 0 and 1. Each tag is named after its position in the list, "
        "starting from 0."
    )
    return {
        cell: tuple(str(place) for place, tag in enumerate(tags) if tag.startswith("1"))
        for cell, tags in labels.items()
    }


def _merge_spellings(
    labels: Labels, counts: Mapping[LabelCell, int], warnings: list[str]
) -> Labels:
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, tags in labels.items():
        for tag in filter(None, tags):
            spellings[_merge_key(tag)][tag] += counts[cell]
    names: dict[str, str] = {}
    merges = []
    for key, seen in spellings.items():
        tidied: Counter[str] = Counter()
        for spelling, count in seen.items():
            tidied[spelling.strip()] += count
        # Spreadsheets write TRUE where JSON has true.
        name = key if key in ("true", "false") else tidied.most_common(1)[0][0]
        if unescape_formula(name) in tidied:
            name = unescape_formula(name)
        names |= dict.fromkeys(seen, name)
        if len(seen) > 1:
            others = listing(spelling for spelling in seen if spelling != name)
            merges.append(f"The label {name!r} is also spelled {others}. They were merged.")
    warnings.extend(first_warnings(merges))
    return {
        cell: tuple(sorted({names[tag] for tag in tags if tag})) for cell, tags in labels.items()
    }


def _merge_key(tag: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", unescape_formula(tag)).casefold().split())
    key = key.replace("i\u0307", "i").replace("ı", "i")  # Turkish pairs İ with i, and I with ı.
    return re.sub(r"(?<=[^\W\d])\.$", "", key)


def _warn_about_joined_labels(labels: Labels, warnings: list[str]) -> None:
    """Notice a rare or a second separator, by a label that consists of other labels."""
    names = {tag for tags in labels.values() for tag in tags}
    joined = [
        name
        for name in sorted(names)
        if _COULD_SEPARATE.search(name)
        and all(piece.strip() in names for piece in _COULD_SEPARATE.split(name))
    ]
    if joined:
        warnings.append(
            f"These labels consist of other labels: {listing(joined)}. If they are several tags, "
            "use one separator throughout and give it with --label-separator."
        )


def _warn_about_few_with_several(
    labels: Labels, counts: Mapping[LabelCell, int], warnings: list[str]
) -> None:
    several = {cell: counts[cell] for cell, tags in labels.items() if len(tags) > 1}
    if sum(several.values()) < sum(counts.values()) / 5:
        warnings.append(
            f"Only {sum(several.values()):,} of the rows have several labels, such as "
            f"{listing(labels[next(iter(several))])}. If the annotators disagreed, choose one "
            "label for each of those rows. If a text may have several, give --task multi."
        )


def _task(
    labels: Labels, columns: Columns, settings: ReadSettings, has_lists: bool, warnings: list[str]
) -> Task:
    if settings.task != "auto":
        return settings.task
    sizes = {len(tags) for tags in labels.values()}
    if max(sizes) > 1:
        return "multi"
    if not has_lists or (len(columns.label) > 1 and sizes == {1}):
        return "single"
    warnings.append("No text has more than one tag. If each has one label, give --task single.")
    return "multi"
