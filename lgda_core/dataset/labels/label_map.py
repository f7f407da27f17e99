"""Reads and applies the user's table that renames and merges labels."""

from collections.abc import Collection, Mapping

from lgda_core.dataset.inputs import read_columns
from lgda_core.errors import InputError
from lgda_core.labels import canonical_label

_HEADERS = (("from", "to"), ("old", "new"))


def read_label_map(file: str) -> dict[str, str]:
    """Give each old label's new name. A row with no new name changes nothing."""
    if not file:
        return {}
    columns = read_columns(file, "label map")
    header = next((pair for pair in _HEADERS if columns.keys() >= set(pair)), None)
    if header is None:
        raise InputError(f"{file} needs the columns `from` and `to`; it has {', '.join(columns)}.")
    renames: dict[str, str] = {}
    olds: dict[float | str, str] = {}
    news: dict[float | str, str] = {}
    for old, new in zip(columns[header[0]], columns[header[1]], strict=True):
        if new and not old:
            raise InputError(f"{file} does not say which label becomes {new!r}. Fill in `from`.")
        if not new:
            continue
        old = olds.setdefault(canonical_label(old), old)
        new = news.setdefault(canonical_label(new), new)
        if renames.setdefault(old, new) != new:
            raise InputError(
                f"{file} renames {old!r} to both {renames[old]!r} and {new!r}. Keep one of the two."
            )
    return renames


def rename_labels(labels: Collection[str], renames: Mapping[str, str]) -> dict[str, str]:
    """Return every label's new name. Matching ignores case, and takes 5.0 for 5."""
    by_meaning = {canonical_label(old): new for old, new in renames.items()}
    staying = {
        canonical_label(label): label
        for label in labels
        if canonical_label(label) not in by_meaning
    }
    renamed = {label: by_meaning.get(canonical_label(label), label) for label in labels}
    return {
        label: new if new == label else staying.get(canonical_label(new), new)
        for label, new in renamed.items()
    }
