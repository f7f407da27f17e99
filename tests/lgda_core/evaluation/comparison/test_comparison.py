import numpy as np
import pytest
from scipy.stats import norm

from lgda_core.errors import InputError
from lgda_core.evaluation.comparison.jobs import Job, check_comparison, parse_sweeps, plan_jobs
from lgda_core.evaluation.comparison.plots import draw_plots, score_against_cost
from lgda_core.evaluation.comparison.rows import Result, paired_p, summarise
from lgda_core.evaluation.comparison.tables import as_latex, as_markdown

COST = {"parameters": 1234, "training_seconds": 2, "peak_memory_mb": 3, "texts_per_second": 4}


def result(model, seed, score, test_rows="same", **swept):
    return Result(Job(model, swept, seed), "id", {"macro_f1": score}, COST, [score] * 9, test_rows)


@pytest.mark.parametrize(
    ("group", "task", "count"),
    [("baselines", "single", 10), ("baselines", "multi", 10), ("lgda-ablations", "single", 7)],
)
def test_a_group_is_a_papers_model_with_its_baselines_or_ablations(group, task, count):
    assert len(plan_jobs([group], range(1), {}, task)) == count


def test_jobs_are_every_combination_once_and_seed_by_seed():
    sweeps = parse_sweeps(["describe.k = 10, 30,", "describe.k=30"])
    jobs = plan_jobs(["msapa", "msapa-ablations"], range(5, 7), sweeps, "multi")
    assert [job.seed for job in jobs] == [5] * 12 + [6] * 12
    assert str(jobs[1]) == "msapa describe.k=30 seed 5"
    with pytest.raises(InputError, match="limit is 1,000"):
        plan_jobs(["all"], range(10**9), {}, "single")


@pytest.mark.parametrize(
    ("models", "sweeps", "message"),
    [
        (["baseline"], {}, "Did you mean 'baselines'"),
        (["lgda"], {"describe.k": [10, 0]}, "describe.k cannot be 0"),
        (["lgda"], {"train.seed": [1]}, "--seeds"),
    ],
)
def test_a_mistake_is_refused_before_any_run(models, sweeps, message):
    with pytest.raises(InputError, match=message):
        check_comparison(models, 1, sweeps, "default", {})


def test_the_paired_test_cancels_what_the_rows_share_and_counts_the_seeds():
    generator = np.random.default_rng(0)
    shared, own = generator.normal(0, 10, (1, 20_000)), generator.normal(1.5, 1, (1, 20_000))
    assert paired_p(shared, shared + own) == pytest.approx(2 * norm.sf(1.5), abs=0.01)
    # The lead of 1 is one lucky seed's, which (2/3)^3 of the resamples leave out.
    lucky = shared + np.array([[3], [0], [0]])
    assert paired_p(shared, lucky) == pytest.approx(2 * 8 / 27, abs=0.02)


def test_rows_have_the_mean_and_deviation_and_no_test_across_different_rows():
    results = [result("lgda", 0, 0.4), result("lgda", 1, 0.6), result("linear", 0, 0.7)]
    best, ours, apart = summarise([*results, result("max", 0, 0.1, "others")], "macro_f1")
    assert (best["model"], best["p_value"], apart["p_value"]) == ("linear", None, None)
    assert (ours["metrics"], ours["p_value"]) == ({"macro_f1": 0.5}, 0.2)
    assert "50.0 ± 14.1" in as_markdown([best, ours], "macro_f1")


def test_a_swept_value_stays_text_in_each_table_and_plot(tmp_path):
    rows = summarise([result("lgda-tfidf", 0, 0.5, file="a|<b>_$\\x$")], "macro_f1")
    assert r"file=a\|\<b\>_$\\x$" in as_markdown(rows, "macro_f1")
    assert r"\_\$\textbackslash{}x\$" in as_latex(rows, "macro_f1")
    draw_plots(rows, "macro_f1", tmp_path)
    assert {path.stem for path in tmp_path.iterdir()} == {"cost", "sweep-file", "ablations"}


def test_costs_are_marked_in_plain_numbers():
    (row,) = summarise([result("lgda", 0, 0.5)], "macro_f1")
    rows = [row | {"cost": COST | {"training_seconds": seconds}} for seconds in (25, 1_100)]
    figure = score_against_cost(rows, "macro_f1")
    figure.draw_without_rendering()
    marks = {label.get_text() for label in figure.axes[0].get_xticklabels(which="both")}
    assert {"30", "100", "300", "1,000"} <= marks
    assert not any("$" in mark for mark in marks)
