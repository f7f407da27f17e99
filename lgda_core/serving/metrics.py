"""Prometheus metrics. No label's value comes from a request, so the series stay few."""

import time
from collections.abc import Collection

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lgda_core.serving.served import Served


class Metrics:
    def __init__(self, served: Served) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "lgda_requests", "Requests.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "lgda_request_seconds", "Time to answer.", ["route"], registry=registry
        )
        self.predictions = Counter(
            "lgda_predictions", "Texts that were given a label.", ["label"], registry=registry
        )
        version = Gauge("lgda_model_version", "The version in service.", registry=registry)
        version.set_function(lambda: served.model.version or 0)
        failing = Gauge(
            "lgda_registry_failing", "1 while it cannot be followed.", registry=registry
        )
        failing.set_function(lambda: served.registry_fault is not None)


class Measuring:
    """Middleware that counts and times every request."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app = app
        self._metrics = metrics
        self._routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        route = scope["path"] if scope["path"] in self._routes else "other"
        status, started = 500, time.perf_counter()

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
