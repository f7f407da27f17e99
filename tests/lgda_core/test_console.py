from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.console import Display, say, showing_progress, using_display, warn

# Steps done since the last report, steps still expected, and a validation's score.
REPORT = st.tuples(st.integers(-5, 50), st.integers(1, 500), st.floats(0, 1))


@settings(derandomize=True, deadline=None)
@given(st.lists(REPORT, min_size=1, max_size=20))
def test_neither_the_share_done_nor_the_best_score_falls_as_the_total_changes(reports):
    shares, scores, done = [], [], 0

    def listen(done, total, note, check):
        shares.append(done / total)
        scores.append(float(note.rpartition(" ")[2]))

    with showing_progress("network", [listen]) as progress:
        for steps, left, score in reports:
            done += steps
            progress(done, done + left, "epoch 1", {"score": score})
        progress(2_000, 2_000, "")
    assert (shares, scores) == (sorted(shares), sorted(scores))
    assert (shares[-1], scores[-1]) == (1, round(max(score for *_, score in reports), 3))


def test_with_a_fixed_total_the_share_is_the_plain_fraction():
    shares = []
    with showing_progress("read", [lambda done, total, *_: shares.append(done / total)]) as show:
        for done in (1, 2, 6, 8):
            show(done, 8, "")
    assert shares == [0.125, 0.25, 0.75, 1]


def test_a_command_warns_once_and_the_next_one_warns_again(capsys):
    for _ in range(2):
        with using_display(Display()):
            warn("Few rows.", "Few rows.")
    assert capsys.readouterr().err == "Warning: Few rows.\n" * 2


def test_no_message_steers_the_terminal(capsys):
    say("a\x1b[2J\rb")
    assert capsys.readouterr().err == "a [2J b\n"
