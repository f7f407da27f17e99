"""Measure how texts and labels differ from those that a model was trained on."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import cast

import numpy as np
import pyarrow as pa
from scipy.stats import betabinom, ks_2samp

from lgda_core.errors import InputError
from lgda_core.labels import Labelling, count_labels
from lgda_core.monitoring.results import Drift, Shift
from lgda_core.monitoring.traffic import Traffic, read_traffic
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.familiarity import FLAGGED_SHARE
from lgda_core.prediction.profile import TextProfile
from lgda_core.promotion.aligned_model import AlignedModel
from lgda_core.promotion.data_checks import ReadTexts
from lgda_core.promotion.record import DataRecord

_FEWEST_NEW_ROWS, _MOST_TEXTS, _NEW_WORDS_NAMED = 20, 3_000, 15
# An alarm needs a shift of this size, on top of the 99th percentile of sampling noise.
_LEAST_SHIFT = 0.1
_LEAST_RISE_OF_UNKNOWN, _LEAST_RISE_OF_SHARE = 0.02, 0.03
_TAIL = 0.001  # The chance that ordinary traffic has more unfamiliar texts than are allowed for.
# For one label's share: Cohen's h, the change itself, and the rate of false alarms.
_LEAST_EFFECT, _LEAST_CHANGE, _FALSE_ALARMS = 0.15, 0.03, 0.005
_ALARMS = {
    "new_words": "Words that the model does not know rose from {before:.1%} to {now:.1%} of all.",
    "length": "The texts changed in length: the median went from {before:.0f} to {now:.0f} words.",
    "label_shares": "The label {label!r:.60} went from {before:.1%} to {now:.1%} of all labels.",
    "confidence": "The model's median confidence fell from {before:.0%} to {now:.0%}.",
    "unfamiliar": "Texts unlike the training texts rose from {before:.0%} to {now:.1%} of all.",
}

Counts = Mapping[str, int]


def measure_drift(
    model: Predictor, traffic: Traffic, labels: tuple[Counts, Counts] | None = None
) -> Drift:
    """Compare the traffic with the model's held-out rows.

    `labels` counts the true labels then and now. Without it, the predicted ones are compared.
    """
    before, sample = require_profile(model), traffic.sample
    tokens = pa.array(sample.tokens, pa.list_(pa.string()))
    now = TextProfile.of([tokens], model.vocabulary, sample.answers, len(model.labels))
    if labels is None:
        predicted = before.predictions or model.card.label_counts.values()
        labels = dict(zip(model.labels, predicted, strict=True)), traffic.predicted
    noise = math.sqrt(1 / before.rows + 1 / now.rows)
    new_words = _commonest_new(traffic.shown.tokens, model)
    shifts = {
        "new_words": _new_words(before, now, noise, new_words),
        "length": _ks_test(before.lengths, now.lengths, noise, "two-sided"),
        "label_shares": _label_shares(*labels),
        # Only a fall counts, as a model is more confident on the rows that it trained on.
        "confidence": _ks_test(before.confidences, now.confidences, noise, "less"),
    }
    if model.card.familiarity:
        shifts["unfamiliar"] = _unfamiliar(traffic, before.rows)
    alarms = [_ALARMS[name].format(**each) for name, each in shifts.items() if each["alarm"]]
    return cast(Drift, {"rows": traffic.rows, **shifts, "alarms": alarms})


def require_profile(model: Predictor) -> TextProfile:
    if model.card.profile is None:
        raise InputError(
            "This model was made by an older lgda, and has no record of its texts to compare "
            "with. Train it again."
        )
    return model.card.profile


def drift_of_labelled_rows(
    model: Predictor, rows: np.ndarray, read_texts: ReadTexts, labelling: Labelling, before: Counts
) -> Drift:
    texts = read_texts(np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_TEXTS]))
    traffic = read_traffic(model, texts, len(texts))
    return measure_drift(model, traffic, (before, count_labels(labelling))) | {"rows": len(rows)}


def drift_of_new_rows(data: DataRecord, model: AlignedModel, read_texts: ReadTexts) -> Drift | None:
    """Measure only the new rows, as the old would hide a change. Give None if they are too few."""
    is_new = ~data.labelled["digest"].is_in(model.record.rows["digest"].implode())
    if is_new.sum() < _FEWEST_NEW_ROWS or model.classifier.card.profile is None:
        return None
    labelling, counts = data.labelled["labels"].filter(is_new), model.record.label_counts()
    rows = np.flatnonzero(is_new.to_numpy())
    return drift_of_labelled_rows(model.classifier, rows, read_texts, labelling.to_list(), counts)


def _unfamiliar(traffic: Traffic, held_out: int) -> Shift:
    """The threshold comes from the held-out rows. With few of those, it may flag far over 5%.

    The share of ordinary texts under the kth of n rows follows a beta distribution.
    """
    rank = int(FLAGGED_SHARE * held_out) + 1
    by_chance = betabinom.isf(_TAIL, traffic.rows, rank, held_out + 1 - rank) / traffic.rows
    share = traffic.unfamiliar / traffic.rows
    is_alarm = bool(share > by_chance + _LEAST_RISE_OF_SHARE)
    return Shift(before=FLAGGED_SHARE, now=share, shift=share - FLAGGED_SHARE, alarm=is_alarm)


def _new_words(before: TextProfile, now: TextProfile, noise: float, words: list[str]) -> Shift:
    old, new = before.unknown_share, now.unknown_share
    is_alarm = new - old > _LEAST_RISE_OF_UNKNOWN + noise * math.sqrt(old)
    return Shift(before=old, now=new, shift=new - old, alarm=is_alarm, words=words)


def _commonest_new(tokens: Sequence[Sequence[str]], model: Predictor) -> list[str]:
    counts = Counter(word for text in tokens for word in dict.fromkeys(text))
    new = [word for word, _ in counts.most_common() if word not in model.vocabulary.ids]
    return new[:_NEW_WORDS_NAMED]


def _ks_test(before: list[float], now: list[float], noise: float, side: str) -> Shift:
    """Give both medians, and the Kolmogorov-Smirnov distance as the shift."""
    distance = float(ks_2samp(before, now, side, method="asymp").statistic)
    old, new = float(np.median(before)), float(np.median(now))
    return Shift(before=old, now=new, shift=distance, alarm=distance > _LEAST_SHIFT + 1.63 * noise)


def _label_shares(before: Counts, now: Counts) -> Shift:
    """Give the total variation distance as the shift. One label's change alone can be an alarm."""
    labels = list({**before, **now})
    counts = np.array([[each.get(label, 0) for label in labels] for each in (before, now)])
    totals = counts.sum(axis=1, keepdims=True).clip(min=1)
    old, new = counts / totals
    change, pooled = abs(new - old), counts.sum(axis=0) / totals.sum()
    distance = float(change.sum() / 2)
    noise = np.sqrt(old * (1 - old) * (1 / totals).sum()).sum()
    # On the arcsine scale a rare label's share is as noisy as a common one's, so that a rise from
    # 1% to 6% counts, and one from 40% to 45% does not.
    effects = 2 * abs(np.arcsin(np.sqrt(new)) - np.arcsin(np.sqrt(old)))
    errors = np.sqrt(pooled * (1 - pooled) * (1 / totals).sum())
    z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / len(labels))
    is_clear = (effects >= _LEAST_EFFECT) & (change >= _LEAST_CHANGE) & (change > z * errors)
    most = int(np.argmax(change + is_clear))
    return {
        "label": labels[most],
        "before": float(old[most]),
        "now": float(new[most]),
        "shift": distance,
        "alarm": bool(is_clear.any() or distance > _LEAST_SHIFT + noise),
    }
