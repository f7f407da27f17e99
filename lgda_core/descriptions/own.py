"""The user's own descriptions: an edit of our table, or a phrase for each label."""

from collections.abc import Collection, Mapping
from pathlib import Path

from lgda_core.dataset.inputs import read_columns
from lgda_core.errors import InputError, suggestion
from lgda_core.labels import as_number, canonical_label

_PHRASE_COLUMNS = ("word", "words", "description", "text")


def read_own_descriptions(path: Path) -> dict[str, list[str]]:
    """Give each label's phrases, by rank where there is one and otherwise in the file's order."""
    columns = read_columns(path, "descriptions file")
    phrase_column = next((name for name in _PHRASE_COLUMNS if name in columns), None)
    if "label" not in columns or phrase_column is None:
        raise InputError(
            f"{path} needs a column `label`, and a column `word` or `description`; "
            f"it has {', '.join(columns)}."
        )

    ranks = [as_number(rank) for rank in columns.get("rank", [""] * len(columns["label"]))]
    rows = zip(ranks, columns["label"], columns[phrase_column], strict=True)
    phrases: dict[str, list[str]] = {}
    for _, label, phrase in sorted(rows, key=lambda row: row[0]):
        if phrase and not label:
            raise InputError(f"{path} gives no label for {phrase!r}. Fill in every row's label.")
        if phrase:
            phrases.setdefault(label, []).append(phrase)
    if not phrases:
        raise InputError(f"{path} has no descriptions. Fill in its column `{phrase_column}`.")
    return phrases


def match_labels(own: Mapping[str, list[str]], labels: Collection[str]) -> dict[str, list[str]]:
    """Spell the file's labels as the data does: a spreadsheet may have turned 5 into 5.0."""
    by_meaning = {canonical_label(label): label for label in labels}
    matched: dict[str, list[str]] = {}
    for name, phrases in own.items():
        label = name if name in labels else by_meaning.get(canonical_label(name))
        if label is None:
            raise InputError(
                f"Your descriptions name the label {name!r}, which is not in the data. "
                f"{suggestion(name, labels)}"
            )
        matched.setdefault(label, []).extend(phrases)
    return matched
