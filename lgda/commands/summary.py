"""The summaries and tables that commands print for a person, from their JSON results."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from lgda.commands.output import command_line, printable, short_path
from lgda.results import RetrainResult, RunResult, StagesResult
from lgda_core.label_scheme import LabelScheme
from lgda_core.monitoring.results import Drift
from lgda_core.settings.objectives import metric_style

_FEW_LABELS, _MOST_LABELS = 5, 12
_FIRST_WORDS, _LONGEST_LABEL = 8, 40
_GUESSING = "guessing the commonest"
_MEASURED_ON = {"test rows": "On the test rows", "cross-validation": "By cross-validation"}
_UNMEASURED = "The model is unmeasured: no row has a label. Read its guesses in the report."


def summarise_run(
    facts: RunResult, data: str, workspace: str | None, *, verbose: bool = False
) -> Iterator[str]:
    """How good the model is, and what to do next. `verbose` adds how it was chosen."""
    yield from _paragraphs(
        _rows(facts),
        [_UNMEASURED] if "model" in facts and facts.get("measured_on", "") is None else (),
        _chosen_settings(facts) if verbose else (),
        _candidates(facts) if verbose and "choice" in facts else (),
        [*score_table(facts), *_without_encoder(facts)] if "metrics" in facts else (),
        _confidence(facts) if verbose and "acceptance" in facts else (),
        _descriptions(facts, _MOST_LABELS if verbose else _FEW_LABELS),
        _places(facts) if verbose or "model" not in facts else (),
        _next_steps(facts, data, workspace),
    )


def summarise_retraining(facts: RetrainResult, workspace: str | None) -> Iterator[str]:
    name, champion = facts["name"], facts["champion"]
    verdict = f"Version {facts['version']} is promoted." if facts["promoted"] else "No promotion."
    decision = [
        printable(f"{verdict} {facts['reason']}"),
        f"{name}@champion is version {champion}." if champion else f"{name} has no champion.",
    ]
    if "drift" in facts:
        decision += [printable(f"Drift: {alarm}") for alarm in facts["drift"]["alarms"]]
    if facts["evidence"].keys() - {"new_rows"} and not facts["promoted"]:
        place = ["--workspace", workspace] if workspace else []
        command = command_line("promote", name, str(facts["version"]), *place)
        decision.append(f"To promote it all the same: {command}")
    yield from _paragraphs(_rows(facts), score_table(facts) if "metrics" in facts else (), decision)


def _paragraphs(*paragraphs: Iterable[str]) -> Iterator[str]:
    """Put an empty line before each paragraph that has any lines."""
    return (f"\n{text}" for text in map("\n".join, paragraphs) if text)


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
            f"The published vectors cover {coverage['words']:.1%} of the vocabulary, "
            f"and {coverage['tokens']:.1%} of its tokens."
        )


def _chosen_settings(facts: StagesResult) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, sized in facts.get("sized", {}).items():
        by_reason[sized["why"]].append(f"{name}={sized['value']}")
    yield from (f"Chosen for {why}: {', '.join(changes)}" for why, changes in by_reason.items())


def _candidates(facts: StagesResult) -> Iterator[str]:
    metric = facts["validation"]["metric"]
    where = "On the folds" if "folds" in facts else "On the validation rows"
    yield f"{where:<40}{metric:>20}{'log loss':>10}"
    for candidate in facts["choice"]["candidates"]:
        score = format(candidate["score"], metric_style(metric))
        yield f"  {' + '.join(candidate['parts']):<38}{score:>20}{candidate['loss']:>10.3f}"
    yield facts["choice"]["reason"]


def _without_encoder(facts: StagesResult) -> Iterator[str]:
    if lighter := facts.get("without_encoder"):
        metric, speed = facts["validation"]["metric"], facts["cost"]["texts_per_second"]
        yield (
            f"Without its encoder, the model has a {metric} of "
            f"{lighter['metrics'][metric]:{metric_style(metric)}}, and answers "
            f"{lighter['texts_per_second']:,.0f} texts a second instead of {speed:,.0f}:"
        )
        yield f"  {short_path(lighter['model'])}"


def score_table(facts: Mapping[str, Any], where: str = "") -> Iterator[str]:
    linear = facts.get("linear")
    beside = f"{'linear':>6}   " if linear else ""
    where = where or _MEASURED_ON[facts["measured_on"]]
    yield f"{where:<22}{'model':>7}   {'95% interval':<17}{beside}{_GUESSING}"
    for name, value in {**facts["metrics"], **facts.get("rating_metrics", {})}.items():
        style = metric_style(name)
        low, high = facts["intervals"][name]
        interval = f"{low:{style}} to {high:{style}}"
        ours, guessing = format(value, style), format(facts["guessing"][name], style)
        beside = f"{format(linear[name], style):>6}   " if linear else ""
        yield f"  {name:<20}{ours:>7}   {interval:<17}{beside}{guessing:>6}"
    if fair := facts.get("without_near_copies"):
        leaked = facts["rows"]["test"] - fair["rows"]
        yield f"Near-copies of rows that the model saw: {leaked:,} of these rows."
        for name in fair["metrics"].keys() & {facts["validation"]["metric"]}:
            yield f"Without them, {name} is {fair['metrics'][name]:{metric_style(name)}}."
    if "caveat" in facts:
        yield facts["caveat"]


def drift_table(drift: Drift) -> Iterator[str]:
    yield f"{'Drift':<42}{'training':>9}{'now':>9}"
    for name, shift, style in (
        ("Unfamiliar texts", drift.get("unfamiliar"), ".1%"),
        ("Unknown words", drift["new_words"], ".1%"),
        ("Median tokens", drift["length"], ".0f"),
        (f"Share of label {drift['label_shares']['label']:.24}", drift["label_shares"], ".1%"),
        ("Median confidence", drift["confidence"], ".1%"),
    ):
        if shift:
            yield f"  {name:<40}{shift['before']:>9{style}}{shift['now']:>9{style}}"
    if drift["new_words"]["alarm"]:
        yield f"  New words: {', '.join(drift['new_words']['words'])}"


def alarm_lines(alarms: list[str]) -> list[str]:
    return ["", *([f"Alarm: {alarm}" for alarm in alarms] or ["No alarm."])]


def _confidence(facts: StagesResult) -> Iterator[str]:
    yield f"Calibration error of the confidence: {facts['calibration_error']['confidence']:.3f}"
    for trial in facts["acceptance"]:
        result = "no row"
        if trial["accepted"]:
            result = "{accepted:.1%} of the rows, {precision:.1%} correct".format(**trial)
        yield f"  --precision {trial['promised']:.2f} accepts {result}"


def _descriptions(facts: StagesResult, most_labels: int) -> Iterator[str]:
    from lgda_core.descriptions.table import read_description_words

    if "descriptions" not in facts:
        return
    words = read_description_words(Path(facts["descriptions"]))
    shown = list(words)[:most_labels]
    scheme = LabelScheme()
    if "model" in facts and (card := Path(facts["model"], "model.json")).is_file():
        scheme = LabelScheme(**json.loads(card.read_bytes())["card"].get("scheme", {}))
    titles = scheme.titles(shown, _LONGEST_LABEL)
    width = max(map(len, titles), default=0)
    which = "each label" if len(shown) == len(words) else f"{len(shown)} of {len(words):,} labels"
    yield f"The words that describe {which}"
    for label, title in zip(shown, titles, strict=True):
        yield printable(f"  {title:<{width}}  {', '.join(words[label][:_FIRST_WORDS])}")


def _places(facts: RunResult) -> Iterator[str]:
    if "descriptions" in facts:
        yield f"Descriptions: {short_path(facts['descriptions'])}"
    yield f"MLflow run:   {facts['run_id']}"


def _next_steps(facts: RunResult, data: str, workspace: str | None) -> Iterator[str]:
    place = ["--workspace", workspace] if workspace else []
    if "model" in facts:
        yield f"The model is in {short_path(facts['model'])}. Until the next run, call it latest:"
        yield f"  {command_line('predict', 'latest', data, '--out', 'predictions.csv', *place)}"
    if "report" in facts:
        yield f"  {command_line('report', facts['run_id'][:8], *place)}"
    else:
        yield f"  {command_line('ui', *place)}"
