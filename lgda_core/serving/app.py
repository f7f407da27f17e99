"""The server's routes."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from lgda_core.errors import InputError, RunError
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.routing import Routing
from lgda_core.serving import messages, work
from lgda_core.serving.batcher import Batcher, is_small
from lgda_core.serving.bodies import TOO_LARGE, BoundedRoute, too_many_texts
from lgda_core.serving.metrics import Metrics, MetricsMiddleware

_ROUTES = ("/predict", "/explain", "/model", "/metrics", "/health")
_MOST_FAULTS_SHOWN = 10
_JSON = "application/json"


def create_app(
    batcher: Batcher,
    token: str,
    max_work: float,
    version: str,
    follows_registry: bool = False,
    further: Sequence[APIRouter] = (),
) -> FastAPI:
    """Build the app. Given a token, all routes but /health and the documentation require it."""

    async def check_token(
        given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
    ) -> None:
        if not secrets.compare_digest(given.credentials.encode(), token.encode()):
            raise HTTPException(401, "The token is wrong.", {"WWW-Authenticate": "Bearer"})

    app = FastAPIOffline(title="lgda", version=version, redoc_url=None)
    metrics = Metrics(batcher)
    guards = [Depends(check_token)] if token else []
    for router in (_model_routes(batcher, metrics, max_work), *further):
        app.include_router(router, dependencies=guards)

    @app.get("/health", response_model_exclude_none=True)
    async def health() -> messages.Health:
        """Answers 200 as long as a model is being served, even if the registry is down."""
        registry = "failing" if batcher.registry_fault else "ok"
        return messages.Health(status="ok", registry=registry if follows_registry else None)

    app.exception_handler(RequestValidationError)(_refuse_malformed)
    app.exception_handler(InputError)(_refuse_input)
    app.exception_handler(RunError)(_report_fault)
    app.exception_handler(400)(_refuse_input)  # FastAPI's status for a body that is not UTF-8.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=messages.MAX_BODY_BYTES)
    app.add_middleware(MetricsMiddleware, metrics=metrics, routes=_ROUTES)
    return app


def _model_routes(batcher: Batcher, metrics: Metrics, max_work: float) -> APIRouter:
    router = APIRouter(route_class=BoundedRoute)

    @router.post(
        "/predict", response_model=messages.OneAnswer | messages.ManyAnswers, responses=TOO_LARGE
    )
    async def predict(question: messages.Question) -> Response:
        """Label one text, or many."""
        texts = [question.text] if question.text is not None else question.texts or []
        if len(texts) > messages.MAX_TEXTS:
            raise too_many_texts()
        model = batcher.model
        routing = Routing(question.precision, question.per_label, question.top, question.unfamiliar)
        routing.check(card := model.classifier.card)

        def describe(answers: Answers, texts: Sequence[str]) -> list[messages.Prediction]:
            columns, predictions = routing.columns(card, answers, texts), []
            for row, of_labels in enumerate(answers.probabilities.tolist()):
                cells = {name: column[row] for name, column in columns.items()}
                if card.blend.shortlists:
                    probabilities = dict(zip(cells["top"], cells["top_probabilities"], strict=True))
                else:
                    probabilities = dict(zip(card.label_counts, of_labels, strict=True))
                predictions.append(messages.Prediction(**cells, probabilities=probabilities))
                given = cells["prediction"]
                for label in [given] if card.task == "single" else given:
                    metrics.predictions.labels(label).inc()
            return predictions

        if not is_small(texts):
            await asyncio.to_thread(work.check_texts, model.classifier, texts, max_work)
        if question.text is not None:
            ((answer,),) = await batcher.answer(model, texts, describe)
            one = messages.OneAnswer(**dict(answer), version=model.version)
            return Response(one.model_dump_json(exclude_none=True), media_type=_JSON)
        # With a thousand labels an answer has megabytes, so each slice is written as it comes.
        slices = await batcher.answer(model, texts, lambda *each: _as_json(describe(*each)))
        frame = messages.ManyAnswers(predictions=[], version=model.version)
        start, end = frame.model_dump_json(exclude_none=True).encode().split(b"[]")
        return Response(b"%b[%b]%b" % (start, b",".join(slices), end), media_type=_JSON)

    @router.get("/model")
    async def model() -> messages.ModelFacts:
        """The model in service, and the limits on a request."""
        model = batcher.model
        card = model.classifier.card
        return messages.ModelFacts(
            name=model.name,
            version=model.version,
            model=card.model.name,
            parts=list(card.blend.weights),
            task=card.task,
            labels=model.classifier.labels,
            training_rows=card.training_rows,
            max_work_seconds=max_work,
        )

    @router.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Metrics for Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def _as_json(predictions: list[messages.Prediction]) -> bytes:
    return ",".join(each.model_dump_json(exclude_none=True) for each in predictions).encode()


async def _refuse_malformed(request: Request, error: RequestValidationError) -> Response:
    """List the faults, but leave out the input, which may be huge or impossible to encode."""
    faults = [
        {"type": fault["type"], "loc": list(map(_encodable, fault["loc"])), "msg": fault["msg"]}
        for fault in error.errors()[:_MOST_FAULTS_SHOWN]
    ]
    return JSONResponse({"detail": faults}, 422)


def _encodable(place: object) -> str:
    return str(place)[:100].encode(errors="replace").decode()


async def _refuse_input(request: Request, error: Exception) -> Response:
    detail = (
        str(error) if isinstance(error, InputError) else "The request's body must be JSON in UTF-8."
    )
    return JSONResponse({"detail": detail}, 422)


async def _report_fault(request: Request, error: RunError) -> Response:
    return JSONResponse({"detail": str(error)}, 503)
