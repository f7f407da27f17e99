import numpy as np
import pytest

from lgda_core.plan.network import plan_update
from lgda_core.settings.schema import TrainSettings


@pytest.mark.parametrize(
    ("rows", "new", "taken", "epochs"),
    [
        (100_000, 1_000, 12_800, 1),  # 400 steps of 32 rows.
        (100_000, 10_000, 40_000, 1),
        (100_000, 60_000, 100_000, 1),
        (100_000, 0, 12_800, 1),
        (3_200, 10, 3_200, 4),
        (100, 10, 100, 30),
    ],
)
def test_an_update_takes_every_new_row_and_a_sample_of_the_old(rows, new, taken, epochs):
    new_rows = np.arange(rows - new, rows)
    settings, chosen = plan_update(TrainSettings(learning_rate=0.004), rows, new_rows)
    assert (len(set(chosen)), len(chosen), settings.epochs) == (taken, taken, epochs)
    assert np.isin(new_rows, chosen).all()
    assert settings.learning_rate == 0.002
    old = chosen[chosen < rows - new]
    assert old.mean() == pytest.approx((rows - new) / 2, rel=0.03)


@pytest.mark.parametrize(("new", "expected"), [(100_000, (2, 100_000)), (1, (1, 12_800))])
def test_a_number_of_epochs_holds_only_where_all_the_rows_are_to_be_learnt(new, expected):
    settings, chosen = plan_update(TrainSettings(epochs=2), 100_000, np.arange(new))
    assert (settings.epochs, len(chosen)) == expected
