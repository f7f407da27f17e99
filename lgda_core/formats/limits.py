"""Sets the size limits on input. docs/data.md states the same figures."""

from lgda_core.errors import InputError

MAX_TEXT_CHARACTERS = 5_000_000
MAX_RECORD_CHARACTERS = 20_000_000  # One line, one quoted cell or one JSON record.
MAX_CELL_LINES = 1_000_000
MAX_LABEL_CHARACTERS = 10_000  # One cell, with all its tags.
MAX_LABEL_CELLS = 500_000  # Distinct values in the label column.
MAX_COLUMNS = 10_000
MAX_ROWS = 20_000_000
MAX_JSON_DEPTH = 64

MAX_UNPACKED_BYTES = 16 * 10**9
MAX_WORKBOOK_BYTES = 2 * 10**9  # Unpacked. Lower, because its cells are held in memory.
WORKBOOK_MEMORY, WORKBOOK_MEMORY_PER_BYTE = 10**9, 6  # A base, and more for each unpacked byte.
# Prose packs about 3 to 1. The ratio stops a zip bomb long before the size limit would.
MAX_PACKING_RATIO = 500
RATIO_APPLIES_FROM_BYTES = 32 * 10**6
# Parquet stores a repeated value once, so an honest file can pass the ratio.
REPEATS_RATIO_APPLIES_FROM_BYTES = 256 * 10**6
MAX_SUMMARY_CHARACTERS = 2_000  # The rest is cut off: a model learns from far fewer.

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own.
USE_A_PART = "Use a smaller part of the data."


def check_rows(place: object, count: int, unit: str) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{place} has more than the limit of {MAX_ROWS:,} {unit}. {USE_A_PART}")


def check_unpacked(
    place: object,
    unpacked: int,
    packed: int,
    limit: int | None = None,
    ratio_applies_from: int = RATIO_APPLIES_FROM_BYTES,
) -> None:
    if unpacked > (limit := limit or MAX_UNPACKED_BYTES):
        raise InputError(f"{place} unpacks to over the limit of {limit // 10**9} GB. {USE_A_PART}")
    if unpacked > max(ratio_applies_from, packed * MAX_PACKING_RATIO):
        raise InputError(
            f"{place} unpacks to more than {MAX_PACKING_RATIO} times its size, which is "
            "the limit. If the file is sound, unpack it or save it as CSV, and use that."
        )
