"""Assigns each row to a split: by the data's own split column, or by date, group or text."""

import hashlib
import math
import unicodedata
from collections.abc import Sequence

import numpy as np

from lgda_core.labels import Labelling, count_labels
from lgda_core.settings.schema import FilterSettings

SPLITS = ("train", "validation", "test")
NO_GROUP = 0
SECONDS_IN_DAY = 86_400


def text_digest(text: str) -> int:
    """Hash a text to 48 bits, ignoring its case and spacing."""
    normalised = unicodedata.normalize("NFKC", text).casefold().strip()
    # Splitting takes most of the time. No whitespace but the space is printable.
    if "  " in normalised or not normalised.isprintable():
        normalised = " ".join(normalised.split())
    return int.from_bytes(hashlib.sha256(normalised.encode()).digest()[:6], "big")


def choose_splits(
    keys: np.ndarray,
    marks: np.ndarray,
    dates: np.ndarray | None,
    groups: np.ndarray | None,
    settings: FilterSettings,
) -> np.ndarray:
    """Return each row's split, as an index into SPLITS.

    `keys` are hashes of 48 bits. `marks` are the splits that the data gives, or -1 for none, and
    are obeyed. A split that the data lacks is taken from its training rows.
    """
    if dates is not None:
        by_rule = _by_date(_latest_of_group(dates, groups), settings)
    else:
        by_rule = _by_position(keys / 2**48, settings)
    if settings.folds:
        # The folds take the place of the validation rows and, without dates, of the test rows.
        by_rule = np.where((by_rule == 2) & (dates is not None), 2, 0)
    is_carved = (marks == 0) & ~np.isin(by_rule, np.unique(marks))
    return np.where((marks < 0) | is_carved, by_rule, marks)


def choose_folds(keys: np.ndarray, labelling: Labelling, count: int) -> np.ndarray:
    """Give each row's fold. Keys are dealt out label by label, by each one's rarest label."""
    counts = count_labels(labelling)
    rarest: dict[int, tuple[float, str]] = {}
    for key, labels in zip(keys.tolist(), labelling, strict=True):
        own = [(counts[label], label) for label in labels]
        rarest[key] = min([rarest.get(key, (math.inf, "")), *own])
    in_order = sorted(rarest, key=lambda key: (rarest[key], key))
    fold_of = {key: place % count for place, key in enumerate(in_order)}
    return np.array([fold_of[key] for key in keys.tolist()])


def number_marks(marks: Sequence[str | None]) -> np.ndarray:
    """Turn split names into indexes into SPLITS, and None into -1."""
    return np.array([SPLITS.index(mark) if mark else -1 for mark in marks], dtype=np.int8)


def outside_window(
    splits: np.ndarray, dates: np.ndarray, split_dates: np.ndarray, days: int
) -> np.ndarray:
    """Flag the training rows that have no date, or are over `days` older than the newest.

    The newest goes by `split_dates`, the dates by which the rows were split.
    """
    newest = np.nanmax(split_dates[splits == 0], initial=-np.inf)
    return (splits == 0) & ~(dates >= newest - days * SECONDS_IN_DAY)


def _by_position(positions: np.ndarray, settings: FilterSettings) -> np.ndarray:
    """Split by a hash between 0 and 1, so that adding rows never moves an existing one."""
    return np.select([positions < settings.test, positions >= 1 - settings.validation], [2, 1], 0)


def _by_date(dates: np.ndarray, settings: FilterSettings) -> np.ndarray:
    """Put the newest rows in test and the next in validation. Equal dates stay together."""
    splits, left = np.zeros(len(dates), dtype=np.int8), ~np.isnan(dates)
    for number, share in ((2, settings.test), (1, settings.validation)):
        ordered = np.sort(dates[left])
        if len(ordered):
            wanted = min(len(ordered), max(1, round(share * len(dates))))
            chosen = left & (dates >= ordered[-wanted])
            splits[chosen], left = number, left & ~chosen
    return splits


def _latest_of_group(dates: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    if groups is None:
        return dates
    distinct, numbers = np.unique(groups, return_inverse=True)
    latest = np.full(len(distinct), np.nan)
    np.fmax.at(latest, numbers, dates)
    return np.where(groups == NO_GROUP, dates, latest[numbers])
