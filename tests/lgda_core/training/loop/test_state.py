import pytest

from lgda_core.training.loop.state import TrainingState


def after(losses, gains=None):
    checks = [{"step": 500 * at, "loss": loss, "score": 0} for at, loss in enumerate(losses, 1)]
    for check, gain in zip(checks, gains or [], strict=False):
        check["gain"] = gain
    return TrainingState(0.1, by_loss=True, steps=500 * len(losses), checks=checks)


@pytest.mark.parametrize(
    ("losses", "gains", "stops"),
    [
        ([1.0, 0.99], [0.0, 0.001], True),
        ([1.0, 0.8], [0.0, 0.001], False),  # It is still learning fast.
        ([1.0, 0.99], [0.0, 0.02], False),
        ([1.0, 0.99], None, False),  # It trains alone.
        ([1.0], [0.0], False),
    ],
)
def test_a_network_that_adds_nothing_to_the_baseline_stops(losses, gains, stops):
    assert after(losses, gains).should_stop(patience=2) == stops


def test_the_end_is_estimated_from_the_shrinking_gains():
    # After 1% usually comes 0.3%, and then two checks that gain under 0.2%.
    assert after([1.0, 0.99]).expected_steps(500, patience=2) == 1000 + 3 * 500
    # After 4% and 2% come 1%, 0.5% and 0.25%.
    assert after([1.0, 0.96, 0.9408]).expected_steps(500, patience=2) == 1500 + 5 * 500
    assert after([1.0, 0.9, 0.95]).expected_steps(500, patience=2) == 1000 + 2 * 500
