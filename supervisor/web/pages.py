"""The pages. Asked for as an event stream, a live page's address gives its changing part."""

import json
import secrets
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from core.codec import Json
from supervisor.journal.state import ENDED, TaskState
from supervisor.views.audit import audit_lines
from supervisor.views.cost import money_of
from supervisor.views.steps import MOST_HITS, search, step_in_context
from supervisor.web import contents
from supervisor.web.api import LARGEST, RunId, Seq
from supervisor.web.attempts import card_of
from supervisor.web.changes import changes_view
from supervisor.web.errors import Refusal
from supervisor.web.live import RUNS_A_PAGE
from supervisor.web.rendering import Links, render, render_block
from supervisor.web.visit import Visit, Visiting

MOST_COMPARED = 6
router = APIRouter()


@router.get("/")
@router.get("/runs")
def runs_page(
    request: Request, visit: Visiting, offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0
) -> Response:
    if _wants_events(request):
        return _stream(request, visit, None, "runs.html", lambda viewer: _listing(viewer, 0))
    return runs_with_form(visit, offset=offset)


def runs_with_form(
    visit: Visit, typed: dict[str, str] | None = None, error: str = "", status: int = 200, offset: int = 0
) -> Response:
    form = {"profile": visit.profile(), "typed": typed or {}, "error": error, "nonce": secrets.token_hex(8)}
    return _page(visit, "runs.html", _listing(visit, offset) | form, status)


@router.get("/runs/{run}")
def run_page(request: Request, visit: Visiting, run: RunId) -> Response:
    def values(viewer: Visit, state: TaskState) -> Json:
        view = contents.overview(viewer.reader, state, viewer.config.limits)
        return {"view": view, "releases": viewer.releases(run)}

    return _live_page(request, visit, run, "run.html", values)


@router.get("/runs/{run}/subtasks/{name}")
def subtask_page(request: Request, visit: Visiting, run: RunId, name: str) -> Response:
    def values(viewer: Visit, state: TaskState) -> Json:
        view = contents.subtask_view(viewer.reader, state, viewer.subtask(state, name))
        return {"view": view, "models": viewer.models}

    return _live_page(request, visit, run, "subtask.html", values)


@router.get("/runs/{run}/roles/{role}")
def role_page(
    request: Request,
    visit: Visiting,
    run: RunId,
    role: Literal["planner", "verifier", "examiner", "deployer"],
) -> Response:
    def values(viewer: Visit, _: TaskState) -> Json:
        return {"view": contents.role_view(viewer.reader, run, role)}

    return _live_page(request, visit, run, "role.html", values)


@router.get("/runs/{run}/steps/{seq}")
def step_page(visit: Visiting, run: RunId, seq: Seq) -> Response:
    if not (found := step_in_context(visit.reader, run, seq)):
        raise Refusal(404, f"Run {run} has no step {seq}.")
    return _still_page(visit, run, "step.html", card=card_of(found[0]), sent=found[1])


@router.get("/runs/{run}/changes")
def changes_page(
    visit: Visiting, run: RunId, view: Literal["grouped", "plain"] = "grouped", path: str = ""
) -> Response:
    changes = changes_view(visit.reader, visit.reader.state(run), view, path)
    return _still_page(visit, run, "changes.html", changes=changes)


@router.get("/runs/{run}/search")
def search_page(visit: Visiting, run: RunId, q: Annotated[str, Query(max_length=500)] = "") -> Response:
    hits = search(visit.reader, run, q) if q.strip() else []
    return _still_page(visit, run, "search.html", query=q, hits=hits, most=MOST_HITS)


@router.get("/runs/{run}/audit")
def audit_page(visit: Visiting, run: RunId) -> Response:
    lines = list(audit_lines(visit.reader, run))
    acts = [line for line in lines if line["role"] == "person"]
    return _still_page(visit, run, "audit.html", acts=acts, total=len(lines))


@router.get("/runs/{run}/cost")
def run_cost_page(visit: Visiting, run: RunId) -> Response:
    return _still_page(visit, run, "run_cost.html", costs=contents.costs(visit.reader, [run]))


@router.get("/cost")
def cost_page(visit: Visiting, run: Annotated[list[str] | None, Query()] = None) -> Response:
    if len(run or ()) > MOST_COMPARED:
        raise Refusal(400, f"Choose at most {MOST_COMPARED} runs to compare.")
    reader, recent = visit.reader, visit.reader.runs(RUNS_A_PAGE)
    names = list(dict.fromkeys(map(reader.resolve, run))) if run else [each.id for each in recent[:2]]
    runs = {each.id: each for each in (*recent, *map(reader.run, names))}
    return _page(visit, "cost.html", {"runs": runs, "chosen": names, "costs": contents.costs(reader, names)})


@router.get("/releases")
def releases_page(visit: Visiting) -> Response:
    return _page(visit, "releases.html", {"releases": visit.releases()})


def _listing(visit: Visit, offset: int) -> Json:
    reader = visit.reader
    runs = reader.runs(RUNS_A_PAGE + 1, offset)
    rows = [
        (run, visit.repository_of(run), reader.progress(run.id), money_of(reader.spend(run.id)))
        for run in runs[:RUNS_A_PAGE]
    ]
    return {
        "rows": rows,
        "older": offset + RUNS_A_PAGE if len(runs) > RUNS_A_PAGE else None,
        "newer": max(0, offset - RUNS_A_PAGE) if offset else None,
        "shows_tenants": not visit.tenant,
        "live": "/" if not offset and any(run.status not in ENDED for run in runs[:RUNS_A_PAGE]) else None,
    }


def _about(visit: Visit, state: TaskState) -> Json:
    run = state.run
    return {
        "run": run,
        "reason": visit.run_json(run)["reason"],
        "repository": visit.repository_of(run),
        "links": Links(run.id),
        "deployed": bool(visit.reader.entries_of(run.id, "", role="deployer")),
    }


def _still_page(visit: Visit, run: str, template: str, **values: object) -> Response:
    return _page(visit, template, _about(visit, visit.reader.state(run)) | values)


def _live_page(
    request: Request, visit: Visit, run: str, template: str, own: Callable[[Visit, TaskState], Json]
) -> Response:
    path = request.url.path

    def values(viewer: Visit) -> Json:
        state = viewer.reader.state(run)
        return _about(viewer, state) | own(viewer, state) | {"live": state.run.status not in ENDED and path}

    if _wants_events(request):
        return _stream(request, visit, run, template, values)
    return _page(visit, template, values(visit))


def _wants_events(request: Request) -> bool:
    return request.headers.get("accept") == "text/event-stream"


def _stream(
    request: Request, visit: Visit, run: str | None, template: str, values: Callable[[Visit], Json]
) -> Response:
    def changing_part(viewer: Visit) -> str:
        return json.dumps(render_block(template, "changing", **values(viewer)))

    view = f"{run} {request.url.path}"
    response: Response = request.app.state.feeds.stream(visit.caller, view, run, changing_part)
    return response


def _page(visit: Visit, template: str, values: Json, status: int = 200) -> Response:
    return HTMLResponse(render(template, caller=visit.caller, **values), status)
