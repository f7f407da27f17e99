"""The route /explain. It needs torch, so an export's server does without it."""

import asyncio
from math import ceil
from typing import cast

from fastapi import APIRouter, HTTPException

from lgda_core.formats.strings import without_lone_surrogates
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.explaining.evidence import ScoredText
from lgda_core.prediction.explaining.explain import count_passes, explain
from lgda_core.prediction.explaining.shading import Explanation
from lgda_core.serving import messages
from lgda_core.serving.batcher import Batcher
from lgda_core.serving.bodies import TOO_LARGE, BoundedRoute
from lgda_core.serving.work import check_texts, estimate_work

# An explanation gets less of the limit than predictions do, as it blocks the next until it ends.
_SHARE_FOR_EXPLANATION = 0.5


def explain_route(batcher: Batcher, max_work: float) -> APIRouter:
    router = APIRouter(route_class=BoundedRoute)
    one_at_a_time = asyncio.Lock()  # So that explanations cannot crowd out predictions.

    @router.post("/explain", response_model_exclude_none=True, responses=TOO_LARGE)
    async def explain(question: messages.ExplainQuestion) -> messages.Evidence:
        """The words that speak for a text's prediction, and against it."""
        model, text = batcher.model, question.text
        asked = (cast(Predictor, model.classifier), text, question.label, question.method)
        async with one_at_a_time:
            facts = await asyncio.to_thread(_explain_within, *asked, max_work)
        return messages.Evidence(**facts, version=model.version)

    return router


def _explain_within(
    model: Predictor, text: str, label: str | None, method: str, limit: float
) -> Explanation:
    check_texts(model, [text], limit)
    scored = ScoredText.of(model, without_lone_surrogates(text))
    work = next(estimate_work(model, [text])) * count_passes(scored, label, method)
    if work > limit * _SHARE_FOR_EXPLANATION:
        raise HTTPException(
            413,
            f"This explanation would take about {work:.3g} seconds on one core, and the limit is "
            f"{limit * _SHARE_FOR_EXPLANATION:g}. Send a shorter text, ask for another method, or "
            f"start the server with --max-work {ceil(work / _SHARE_FOR_EXPLANATION)}.",
        )
    return explain(scored, label, method)
