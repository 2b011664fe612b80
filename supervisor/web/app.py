"""The application: routes behind the guard, and what a refusal looks like."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from core.errors import UsageError
from core.problems import explain
from supervisor.web import api, forms, pages
from supervisor.web.errors import Refusal, status_of
from supervisor.web.guard import SIGN_IN, Guard
from supervisor.web.live import Feeds
from supervisor.web.rendering import STATIC, render
from supervisor.web.repeats import Repeats
from supervisor.web.site import Site
from supervisor.web.webhooks import deliver_notices
from supervisor.web.wording import error_for_a_page

_TITLES = {401: "Sign in", 404: "Not found", 413: "Too large", 429: "Too many requests"}


def create_app(site: Site) -> FastAPI:
    feeds = Feeds(site)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        chores = [asyncio.create_task(feeds.poll()), asyncio.create_task(deliver_notices(site))]
        yield
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)

    app = FastAPI(
        title="Oxherd",
        summary="Submit refactors, watch them, steer them and fetch the result.",
        version=version("oxherd"),
        lifespan=lifespan,
        # Both of FastAPI's own viewers load their scripts from the network.
        docs_url=None,
        redoc_url=None,
    )
    app.state.site, app.state.feeds, app.state.repeats = site, feeds, Repeats()
    app.include_router(api.router)
    app.include_router(pages.router, include_in_schema=False)
    app.include_router(forms.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (UsageError, HTTPException, RequestValidationError, ValidationError, RecursionError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, site=site, refuse=_refuse)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    refusal, caller = _as_refusal(error), getattr(request.state, "caller", None)
    without_paths = partial(request.app.state.site.without_paths, tenant=caller.tenant if caller else None)
    if request.scope["path"].startswith(("/api/", "/openapi.json")):
        return api.Json({"error": without_paths(str(refusal))}, refusal.status, refusal.headers)
    if isinstance(error, RequestValidationError | HTTPException):
        message = "There is no page at this address."
    else:
        message = error_for_a_page(error if isinstance(error, UsageError) else refusal)
    page = render(
        "refusal.html",
        title=_TITLES.get(refusal.status, "That did not work"),
        status=refusal.status,
        message=without_paths(message),
        caller=caller,
        then=forms.page_wanted(request) if request.scope["path"] == SIGN_IN else "",
    )
    return Response(page, refusal.status, refusal.headers, "text/html")


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case UsageError():
            return Refusal(status_of(error), str(error))
        case HTTPException():
            return Refusal(error.status_code, f"{error.detail}.", dict(error.headers or {}))
        case ValidationError():
            return Refusal(422, explain(error))
        case RequestValidationError():
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:8])
            return Refusal(422, "; ".join(problems))
    return Refusal(422, "The request is nested too deeply.")
