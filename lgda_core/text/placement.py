"""Place each row in a split, so that no row is scored by a model that trained on a near-copy."""

from typing import NamedTuple

import numpy as np

from lgda_core.dataset.splits import NO_GROUP, SPLITS, choose_splits, outside_window
from lgda_core.settings.schema import FilterSettings
from lgda_core.text.near_copies import Matches, Signatures, first_of_family

PLACEMENTS = (*SPLITS, "too old", "near-copies")
TRAIN, _, TEST, TOO_OLD, NEAR_COPY = range(len(PLACEMENTS))


class Placement(NamedTuple):
    """One entry for each row."""

    places: np.ndarray  # Indexes into PLACEMENTS.
    keys: np.ndarray  # Equal for rows that share a split and a fold.
    leaks: Matches  # The near-copies that the data's own split column keeps apart.


def place_rows(
    signatures: Signatures,
    marks: np.ndarray,
    dates: np.ndarray | None,
    groups: np.ndarray | None,
    settings: FilterSettings,
) -> Placement:
    """`marks` are the splits that the data gives, or -1 for none. A marked row is never dropped."""
    first = first_of_family(signatures)
    own_keys, keys = signatures.digests, signatures.digests[first]
    if groups is not None:
        own_keys = np.where(groups == NO_GROUP, own_keys, groups)
        keys = np.where(groups == NO_GROUP, own_keys[first], groups)
    family_dates = None if dates is None else _earliest_of_family(dates, first)
    places = choose_splits(keys, marks, family_dates, groups, settings)
    if dates is None:
        # Such a row may have been a test row until its near-copy was added above it.
        tests_alone = choose_splits(own_keys, marks, None, groups, settings) == TEST
        places[tests_alone & (places == TRAIN) & (marks < 0)] = NEAR_COPY
    elif settings.window_days and family_dates is not None:
        places[outside_window(places, dates, family_dates, settings.window_days)] = TOO_OLD

    # A row can resemble two families, or a row of another group. Training rows come first here,
    # so it is the held-out row that counts as the leak.
    order = np.argsort(places, kind="stable")[: np.count_nonzero(places < len(SPLITS))]
    sides = np.where(places == TRAIN, keys, places) if settings.folds else places
    leaks = signatures.match(order, sides)
    is_dropped = (leaks.similarity > 0) & (places != marks)
    places[is_dropped], leaks.similarity[is_dropped] = NEAR_COPY, 0
    return Placement(places, keys, leaks)


def _earliest_of_family(dates: np.ndarray, first: np.ndarray) -> np.ndarray:
    """A new copy of an old text is no test of the future."""
    earliest = np.full(len(dates), np.inf)
    with np.errstate(invalid="ignore"):
        np.minimum.at(earliest, first, dates)  # One undated row makes its whole family train.
    return earliest[first]
