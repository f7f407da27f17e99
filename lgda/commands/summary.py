"""The summaries and tables that commands print for a person, from their JSON results."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lgda.commands.output import command_line, paragraphs, short_path
from lgda.commands.terminal import Block, has_live_progress, table
from lgda.results import RetrainResult, RunResult, StagesResult
from lgda_core.label_scheme import LabelScheme
from lgda_core.monitoring.results import Drift
from lgda_core.settings.objectives import METRIC_NAMES, describe_score, metric_style

_FEW_LABELS, _MOST_LABELS = 5, 12
_FIRST_WORDS, _LONGEST_LABEL, _LONGEST_QUOTE = 6, 40, 70
_MINOR_METRICS = {"p_at_3", "p_at_5", "ndcg_at_3", "psp_at_5", "quadratic_kappa"}


def summarise_run(
    facts: RunResult,
    data: str,
    workspace: str | None,
    reading: Mapping[str, object] | None = None,
    *,
    verbose: bool = False,
) -> list[Block]:
    """How good the model is, and what to do next. `reading` has the flags that DATA needs."""
    return paragraphs(
        [*(() if verbose else _reused_stages(facts)), *_rows(facts)],
        _chosen_settings(facts) if verbose else (),
        _candidates(facts) if verbose and "choice" in facts else (),
        [*_scores(facts, verbose=verbose), *_without_encoder(facts)],
        _confidence(facts) if verbose and "acceptance" in facts else (),
        _descriptions(facts, _MOST_LABELS if verbose else _FEW_LABELS),
        _places(facts) if verbose or "model" not in facts else (),
        _next_steps(facts, data, workspace, reading or {}),
    )


def summarise_retraining(facts: RetrainResult, workspace: str | None) -> list[Block]:
    name, version, champion = facts["name"], facts["version"], facts["champion"]
    was_judged = bool(facts["evidence"].keys() - {"new_rows"})
    if facts["promoted"]:
        decision = [f"Version {version} is now {name}@champion. {facts['reason']}"]
    else:
        opening = f"Version {version} was not promoted." if was_judged else "Nothing was promoted."
        state = f"{name}@champion is still version {champion}."
        decision = [
            f"{opening} {facts['reason']}",
            state if champion else f"{name} has no champion yet.",
        ]
    if "drift" in facts:
        decision += [f"Drift: {alarm}" for alarm in facts["drift"]["alarms"]]
    if was_judged and not facts["promoted"]:
        by_hand = command_line("promote", name, str(version), workspace=workspace)
        decision += ["To promote it anyway, run:", f"  {by_hand}"]
    return paragraphs([*_reused_stages(facts), *_rows(facts)], _scores(facts), decision)


def _reused_stages(facts: StagesResult) -> Iterator[str]:
    """On a terminal, this line stands for the stages' own lines, which have vanished."""
    cached = [stage for stage, status in facts["stages"].items() if status == "cached"]
    if not (cached and has_live_progress()):
        return
    if reason := next(iter(facts["reasons"].values()), None):
        yield f"Reused from the cache: {', '.join(cached)}. The other stages ran ({reason})."
    else:
        yield "Nothing has changed, so every stage was reused from the cache."


def _rows(facts: StagesResult) -> Iterator[str]:
    if "rows" in facts:
        rows = facts["rows"]
        counts = [f"{count:,} {split}" for split, count in rows.items() if count]
        if "folds" in facts:
            counts = [f"{rows['train']:,} train, in {facts['folds']} folds"]
            counts += [f"{rows['test']:,} test"] if facts.get("measured_on") == "test rows" else []
        counts += [f"{facts['unlabelled']:,} unlabelled"] if "unlabelled" in facts else []
        counts += [
            f"{count:,} dropped as {why}" for why, count in facts["dropped"].items() if count
        ]
        yield f"Rows: {', '.join(counts)}"
    if coverage := facts.get("vector_coverage"):
        yield (
            f"The published word vectors cover {coverage['words']:.1%} of the vocabulary, "
            f"and {coverage['tokens']:.1%} of the words in the texts."
        )


def _chosen_settings(facts: StagesResult) -> Iterator[Block]:
    by_reason = defaultdict(list)
    for name, sized in facts.get("sized", {}).items():
        by_reason[sized["why"]].append(f"{name}={sized['value']}")
    if by_reason:
        rows = [(", ".join(changes), why) for why, changes in by_reason.items()]
        yield table(["Settings chosen for this data", "Because of"], rows)


def _candidates(facts: StagesResult) -> Iterator[Block]:
    metric = facts["validation"]["metric"]
    heading = f"Candidates, on the {'folds' if 'folds' in facts else 'validation rows'}"
    rows = [
        (" + ".join(it["parts"]), format(it["score"], metric_style(metric)), f"{it['loss']:.3f}")
        for it in facts["choice"]["candidates"]
    ]
    yield table([heading, METRIC_NAMES[metric], "Log loss"], rows, "<>>")
    yield facts["choice"]["reason"]


def _scores(facts: StagesResult, *, verbose: bool = False) -> Iterator[Block]:
    if "metrics" not in facts:
        return
    objective = facts["validation"]["metric"]
    heading = "On the test rows" if facts["measured_on"] == "test rows" else "By cross-validation"
    yield score_table(facts, heading, set() if verbose else _MINOR_METRICS - {objective})
    if fair := facts.get("without_near_copies"):
        leaked = facts["rows"]["test"] - fair["rows"]
        line = f"{leaked:,} of these rows are near-copies of rows that the model trained on."
        if objective in fair["metrics"]:
            line += f" Without them, {describe_score(objective, fair['metrics'][objective])}."
        yield line


def _without_encoder(facts: StagesResult) -> Iterator[str]:
    if lighter := facts.get("without_encoder"):
        metric, speed = facts["validation"]["metric"], facts["cost"]["texts_per_second"]
        yield (
            "A faster copy of the model has no encoder. It reads "
            f"{lighter['texts_per_second']:,.0f} texts a second instead of {speed:,.0f}, and its "
            f"{describe_score(metric, lighter['metrics'][metric])}:"
        )
        yield f"  {short_path(lighter['model'])}"


def score_table(facts: Mapping[str, Any], heading: str, left_out: set[str]) -> Block:
    """Guessing is always answering with the commonest label."""
    rivals = {"Guessing": facts["guessing"]}
    if "linear" in facts and facts["validation"]["parts"] != ["linear"]:
        rivals = {"Linear model": facts["linear"], **rivals}
    rows = []
    for name, value in (facts["metrics"] | facts.get("rating_metrics", {})).items():
        style, (low, high) = metric_style(name), facts["intervals"][name]
        others = [format(scores[name], style) for scores in rivals.values()]
        if name not in left_out:
            interval = f"{low:{style}} to {high:{style}}"
            rows.append([METRIC_NAMES[name], format(value, style), interval, *others])
    headings = [heading, "Model", "95% interval", *rivals]
    return table(headings, rows, "<".ljust(len(headings), ">"))


def drift_table(drift: Drift) -> Iterator[Block]:
    shares = drift["label_shares"]
    rows = [
        (name, format(shift["before"], style), format(shift["now"], style))
        for name, shift, style in (
            ("Unfamiliar texts", drift.get("unfamiliar"), ".1%"),
            ("Unknown words", drift["new_words"], ".1%"),
            ("Median length in words", drift["length"], ".0f"),
            (f"Share of the label {shares['label']:.24}", shares, ".1%"),
            ("Median confidence", drift["confidence"], ".1%"),
        )
        if shift
    ]
    yield table(["Drift", "In training", "Now"], rows, "<>>")
    if drift["new_words"]["alarm"]:
        yield f"The commonest new words are: {', '.join(drift['new_words']['words'])}"


def quoted(text: str) -> str:
    return f"“{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + '…'}”"


def alarm_lines(alarms: list[str]) -> list[str]:
    return [f"Alarm: {alarm}" for alarm in alarms] or ["No alarm was raised."]


def _confidence(facts: StagesResult) -> Iterator[Block]:
    error = facts["calibration_error"]["confidence"]
    yield f"On average, the model's confidence is {100 * error:.1f} points from its accuracy."
    rows = [
        (
            it["promised"],
            f"{it['accepted']:.1%}",
            f"{it['precision']:.1%}" if it["accepted"] else "",
        )
        for it in facts["acceptance"]
    ]
    yield table(["With predict --precision", "Rows accepted", "Of those, right"], rows, "<>>")


def _descriptions(facts: StagesResult, most_labels: int) -> Iterator[Block]:
    from lgda_core.descriptions.table import read_description_words

    if "descriptions" not in facts:
        return
    words = read_description_words(Path(facts["descriptions"]))
    shown = list(words)[:most_labels]
    scheme = LabelScheme()
    if "model" in facts and (card := Path(facts["model"], "model.json")).is_file():
        scheme = LabelScheme(**json.loads(card.read_bytes())["card"].get("scheme", {}))
    heading = "Label" if len(shown) == len(words) else f"{len(shown)} of {len(words):,} labels"
    described = [", ".join(words[label][:_FIRST_WORDS]) for label in shown]
    rows = zip(scheme.titles(shown, _LONGEST_LABEL), described, strict=True)
    yield table([heading, "Words that describe it"], rows)


def _places(facts: RunResult) -> Iterator[str]:
    if "descriptions" in facts:
        yield f"Descriptions: {short_path(facts['descriptions'])}"
    yield f"MLflow run: {facts['run_id']}"


def _next_steps(
    facts: RunResult, data: str, workspace: str | None, reading: Mapping[str, object]
) -> Iterator[str]:
    if "model" in facts:
        yield f"Model: {short_path(facts['model'])}"
        yield 'Until the next run, you can call it "latest". Next, try:'
        flags = {"out": "predictions.csv", **reading, "workspace": workspace}
        yield f"  {command_line('predict', 'latest', data, **flags)}"
    else:
        yield "To see the run in MLflow and Prefect:"
    page = ["report", facts["run_id"][:8]] if "report" in facts else ["ui"]
    yield f"  {command_line(*page, workspace=workspace)}"
