"""Word the alarms of an audit: label leaks, and too many near-duplicates."""

from collections.abc import Iterable, Iterator

from lgda_core.stage_reports import Leak

# Most real data has a few near-duplicates, which move no score.
_FEWEST_COPIES, _LEAST_SHARE_OF_COPIES = 5, 0.005


def data_alarms(leaks: Iterable[Leak], near_duplicates: int, held_out_rows: int) -> Iterator[str]:
    for leak in leaks:
        yield (
            f"The phrase {leak['words']!r:.80} gives the label {leak['label']!r:.80} away. It is "
            f"in {leak['share_of_label']:.0%} of that label's texts, and {leak['precision']:.1%} "
            "of the texts that contain it have that label. Remove it from the data, unless new "
            "texts will contain it too."
        )
    share = near_duplicates / held_out_rows
    if near_duplicates >= _FEWEST_COPIES and share >= _LEAST_SHARE_OF_COPIES:
        yield (
            f"{near_duplicates:,} held-out rows ({share:.1%}) are nearly the same as a "
            "row of another split, which inflates the scores. Delete them, or use --group to "
            "keep related rows in one split."
        )
