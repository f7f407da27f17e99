from datetime import UTC, date, datetime

import numpy as np
import pytest

from lgda_core.dataset.dates import Dates
from lgda_core.errors import InputError

THIRD_OF_APRIL = datetime(2026, 4, 3, tzinfo=UTC).timestamp()


def read(*cells, order="auto"):
    dates = Dates(order)
    for cell in cells:
        dates.add(cell)
    return dates.seconds()


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-04-03", " 2026/4/3 ", "20260403", "2026-04-03T02:00:00+02:00", "2026年4月3日"),
        *("2026-04-03 00:00:00 UTC", "3 April 2026", "Apr 3, 2026", "03-Apr-26", "03.04.2026"),
        *("Fri, 03 Apr 2026 00:00:00 GMT", date(2026, 4, 3), datetime(2026, 4, 3), 46115),
        *("46115,0", THIRD_OF_APRIL, 1000 * int(THIRD_OF_APRIL)),
    ],
    ids=str,
)
def test_one_day_in_the_ways_that_exports_write_it(cell):
    assert read(cell).tolist() == [THIRD_OF_APRIL]


def test_one_unmistakable_date_decides_the_order_of_all():
    assert read("03/04/2026", "25/12/2026")[0] == THIRD_OF_APRIL
    assert read("4/3/26 12:00 AM", "12/25/26 3:15 PM")[0] == THIRD_OF_APRIL


@pytest.mark.parametrize("others", [["05/06/2026"], ["25/12/2026", "12/25/2026"]])
def test_an_open_order_is_asked_for(others):
    with pytest.raises(InputError, match=r"read\.date_order"):
        read("03/04/2026", *others)
    assert read("03/04/2026", *others, order="day-first")[0] == THIRD_OF_APRIL


@pytest.mark.parametrize("cell", ["yesterday", "Monday", "3 April", "2026-13-45", "9" * 400])
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(InputError, match="has the unreadable date"):
        read(cell)


def test_an_empty_cell_is_no_date():
    assert np.isnan(read("", None, float("nan"))).all()
