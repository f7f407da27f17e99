"""The page's routes. Those that change something are coroutines, and so run one at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from lgda_core.errors import InputError, RunError
from lgda_core.labelling.session import Session

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


class Change(BaseModel):
    id: int
    picked: str
    was: list[str] | None
    labels: list[str] | None


def create_app(session: Session, command: Callable[[], str], stop: Callable[[], None]) -> FastAPI:
    """`command` gives the command that trains on the answers."""
    app, file = FastAPI(openapi_url=None), session.file

    @app.get("/api/session")
    async def describe() -> Any:
        labels = [
            {"label": label, "name": entry.name or label, "description": entry.description}
            for label, entry in file.labels.items()
        ]
        return {"task": file.task, "file": file.path.name, "labels": labels, "command": command()}

    @app.get("/api/state")
    async def state(id: int = 0) -> Any:
        return session.state(id)

    @app.get("/api/text")
    async def text(id: int) -> Any:
        return session.text(id)

    @app.get("/api/search")
    def search(query: str, answered: bool) -> Any:
        return session.search(query, answered=answered)

    @app.post("/api/next")
    async def next_text() -> Any:
        return session.next_text()

    @app.post("/api/answer")
    async def answer(change: Change) -> None:
        session.answer(change.id, change.picked, change.was, change.labels)

    @app.post("/api/skip")
    async def skip(id: Annotated[int, Body(embed=True)]) -> None:
        file.skip(id)

    @app.post("/api/label")
    async def add_label(label: Annotated[str, Body()], description: Annotated[str, Body()]) -> Any:
        file.add_label(label, description)
        return await describe()

    @app.post("/api/finish")
    async def finish() -> None:
        stop()

    @app.middleware("http")
    async def add_headers(request: Request, call_next: Any) -> Response:
        try:
            response = await call_next(request)
        except (InputError, RunError, OSError) as error:
            status = 422 if isinstance(error, InputError) else 500
            response = JSONResponse({"detail": str(error)}, status)
        response.headers.update(_HEADERS)
        return response

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
