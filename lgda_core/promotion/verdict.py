"""Test whether a challenger beats the champion or, if there is none, the majority label."""

from dataclasses import dataclass

import numpy as np

from lgda_core.formats.rows import listing
from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import as_ratings, sort_labels
from lgda_core.metrics import Outcomes
from lgda_core.promotion.aligned_model import AlignedModel
from lgda_core.promotion.data_checks import ReadTexts, find_data_fault
from lgda_core.promotion.results import Evidence, Verdict
from lgda_core.settings.objectives import describe_score, metric_style, sign_of

# A challenger must win in this share of the bootstrap samples, and of the permutations.
CONFIDENCE = 0.975
_PERMUTATIONS = 200
# On fewer rows, a bootstrap is overconfident.
_FEWEST_ROWS = 20
_NO_BETTER_THAN_CHANCE = (
    "Its answers are no better than chance. Either the labels are scrambled, or there are too "
    "few rows."
)


@dataclass(frozen=True)
class PromotionTest:
    challenger: AlignedModel
    test_rows: np.ndarray  # As numbered in the challenger's record.
    read_texts: ReadTexts
    objective: str
    # For each row of the record. Rows with equal values, such as near-copies, are resampled as one.
    groups: np.ndarray

    def against_guessing(self) -> Verdict:
        digests = self.challenger.record.rows["digest"].gather(self.test_rows)
        rows = self.test_rows[self.challenger.can_answer(digests).to_numpy()]
        (ours,) = self._outcomes(rows if len(rows) else self.test_rows, self.challenger)
        counts, metric = self.challenger.classifier.card.label_counts, self.objective
        shares = np.array([counts.get(label, 0) for label in self._labels(self.challenger)])
        score, guessing = ours.metrics()[metric], ours.of_guessing(shares).metrics()[metric]
        evidence = Evidence(
            metric=metric, rows=len(ours.truth), challenger=score, guessing=guessing
        )
        figures = (
            f"Its {describe_score(metric, score)}, and always guessing the commonest label "
            f"scores {guessing:{metric_style(metric)}}."
        )
        if sign_of(metric) * (score - guessing) <= 0:
            return Verdict(False, f"It does not beat guessing. {figures}", evidence)
        if not passes_permutation_test(ours, metric):
            return Verdict(False, _NO_BETTER_THAN_CHANCE, evidence)
        return Verdict(True, f"It beats guessing, and there was no champion. {figures}", evidence)

    def against_champion(self, champion: AlignedModel) -> Verdict:
        data, before = self.challenger.record, champion.record
        sizes = Evidence(data_rows=len(data.labelled), champions_rows=len(before.labelled))
        if champion.classifier.task != self.challenger.classifier.task:
            reason = "It cannot be compared with the champion: only one of them predicts tags."
            return Verdict(False, reason, sizes)
        if fault := find_data_fault(data, champion, self.read_texts):
            return Verdict(False, fault, sizes)
        # Each text counts once, as copies would make the bootstrap overconfident.
        digests = data.rows["digest"].gather(self.test_rows)
        is_fresh = digests.is_first_distinct() & self.challenger.can_answer(digests)
        is_fresh &= champion.can_answer(digests)
        holdout = self.test_rows[is_fresh.to_numpy()]
        if (count := len(holdout)) < _FEWEST_ROWS:
            reason = (
                f"Only {count} test rows are new to both it and the champion, and a fair "
                f"comparison needs {_FEWEST_ROWS}. Add more labelled rows."
            )
            return Verdict(False, reason, sizes)
        ours, theirs = self._outcomes(holdout, self.challenger, champion)
        evidence = sizes | paired_bootstrap(ours, theirs, self.objective)
        if new := sort_labels(set(self.challenger.labels) - set(champion.labels)):
            evidence["new_labels"] = listing(new)
        if not passes_permutation_test(ours, self.objective):
            return Verdict(False, _NO_BETTER_THAN_CHANCE, evidence)
        return _judge(evidence)

    def _labels(self, *models: AlignedModel) -> list[str]:
        of_models = [label for each in models for label in each.labels]
        return sort_labels({*self.challenger.record.label_counts(), *of_models})

    def _outcomes(self, rows: np.ndarray, *models: AlignedModel) -> list[Outcomes]:
        labels, texts = self._labels(*models), self.read_texts(rows)
        truth = LabelMatrix.of(self.challenger.record.rows["labels"].gather(rows).to_list(), labels)
        task, ratings = self.challenger.classifier.task, as_ratings(labels)
        answers = (model.predict(texts, labels) for model in models)
        perfect = Outcomes(task, truth, truth, np.zeros((len(rows), 1)), ratings, self.groups[rows])
        return [perfect.of(*each) for each in answers]


def _judge(evidence: Evidence) -> Verdict:
    metric, ours, theirs = evidence["metric"], evidence["challenger"], evidence["champion"]
    wins = evidence["share_won"] >= CONFIDENCE
    reason = (
        f"It {'beats' if wins else 'does not clearly beat'} the champion. On "
        f"{evidence['rows']:,} held-out rows, its {describe_score(metric, ours)} and the "
        f"champion's is {theirs:{metric_style(metric)}}."
    )
    if not wins and sign_of(metric) * (ours - theirs) > 0:
        reason += " A lead this small could be chance."
    if "new_labels" in evidence:
        reason += f" New labels: {evidence['new_labels']}."
    return Verdict(wins, reason, evidence)


def passes_permutation_test(outcomes: Outcomes, objective: str) -> bool:
    """Tell whether the predictions score better than they do when shuffled among the rows.

    Random predictions beat the majority label in macro-F1, and may beat a champion by chance.
    """
    generator = np.random.default_rng(0)
    orders = (generator.permutation(len(outcomes.truth)) for _ in range(_PERMUTATIONS))
    shuffled = (
        outcomes.of(outcomes.chosen.take(order), outcomes.ranking[order]) for order in orders
    )
    by_chance = np.array([each.metrics()[objective] for each in shuffled])
    leads = sign_of(objective) * (outcomes.metrics()[objective] - by_chance)
    return bool(np.mean(leads > 0) >= CONFIDENCE)


def paired_bootstrap(challenger: Outcomes, champion: Outcomes, objective: str) -> Evidence:
    """Score both models on the same resamples of the same rows."""
    leads = sign_of(objective) * (challenger.resampled[objective] - champion.resampled[objective])
    return {
        "metric": objective,
        "rows": len(challenger.truth),
        "challenger": challenger.metrics()[objective],
        "champion": champion.metrics()[objective],
        "lead_interval": np.quantile(leads, [1 - CONFIDENCE, CONFIDENCE]).tolist(),
        "share_won": float(np.mean(leads > 0)),
    }
