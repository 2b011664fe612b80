"""The pages. Asked for as an event stream, a live page's address gives its changing part."""

import json
import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from core.codec import Json
from supervisor.journal.state import TaskState
from supervisor.views.acts import acts_of_people
from supervisor.views.cost import money_of, spending
from supervisor.views.outcomes import delivery_in_words, outcome_counts, subtask_outcomes
from supervisor.views.steps import MOST_HITS, search, step_in_context
from supervisor.views.testing import progress_in_words
from supervisor.web import contents
from supervisor.web.api import LARGEST, RunId, Seq
from supervisor.web.attempts import card_of
from supervisor.web.changes import Changes, changes_view
from supervisor.web.errors import Refusal
from supervisor.web.form_state import Forms, Returned, forms_for
from supervisor.web.live import RUNS_A_PAGE
from supervisor.web.plan_editor import as_submitted
from supervisor.web.rendering import Links, render, render_block
from supervisor.web.visit import Visit, Visiting
from supervisor.web.wording import reason_for_a_page

MOST_COMPARED = 6
Values = Callable[[Visit, TaskState], Json]  # what one page of a run shows besides its heading
Found = Annotated[str, Query(max_length=500)]
FoundAt = Annotated[int, Query(ge=0, le=LARGEST)]
PageNumber = Annotated[int, Query(ge=1, le=LARGEST)]
router = APIRouter()


@router.get("/")
@router.get("/runs")
def runs_page(
    request: Request, visit: Visiting, offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0, again: str = ""
) -> Response:
    """`again` is a run whose submission fills the form."""
    if _wants_events(request):
        return _stream(request, visit, None, "runs.html", lambda viewer: _listing(viewer, 0))
    if not again:
        return runs_with_form(visit, None, offset)
    run = visit.reader.run(visit.reader.resolve(again))
    typed = as_submitted(visit.reader, run) | {"repository": visit.repository_of(run)}
    if visit.tenant and visit.tenant.cap:
        del typed["budget"]  # it was a share of what the cap had left then
    reason = reason_for_a_page(visit.run_json(run)["reason"], run.shortage)
    message = f"This is what run {run.id} was given. Correct it, and start a new run.\n{reason}".strip()
    return runs_with_form(visit, Returned("submit", "submit", typed, message, 200))


def runs_with_form(visit: Visit, returned: Returned | None, offset: int = 0) -> Response:
    form = Forms(frozenset(["submit"]), returned=returned)
    values = {"profile": visit.profile(), "form": form, "nonce": secrets.token_hex(8)}
    return _page(visit, "runs.html", _listing(visit, offset) | values, returned.status if returned else 200)


def run_with_form(visit: Visit, run: str, returned: Returned) -> Response:
    """The page that a form belongs on, with its message and its text."""
    state = visit.reader.state(run)
    values = _about(visit, state)
    subtask = state.subtasks.get(returned.typed.get("subtask", ""))
    if returned.form == "rerun" and subtask:
        template, address = "subtask.html", values["links"].subtask(subtask.id)
        values |= _subtask(subtask.id, visit, state)
    else:
        template, address = "run.html", values["links"].run
        values |= _overview(visit, state)
    values |= {"live": address, "form": replace(values["form"], returned=returned)}
    return _page(visit, template, values, returned.status)


@router.get("/runs/{run}")
def run_page(request: Request, visit: Visiting, run: RunId) -> Response:
    return _live_page(request, visit, run, "run.html", _overview)


@router.get("/runs/{run}/subtasks/{name}")
def subtask_page(
    request: Request, visit: Visiting, run: RunId, name: str, q: Found = "", at: FoundAt = 0
) -> Response:
    return _live_page(request, visit, run, "subtask.html", partial(_subtask, name), q, at)


@router.get("/runs/{run}/roles/{role}")
def role_page(
    request: Request,
    visit: Visiting,
    run: RunId,
    role: Literal["planner", "verifier", "examiner", "deployer"],
    q: Found = "",
    at: FoundAt = 0,
) -> Response:
    def values(viewer: Visit, _: TaskState) -> Json:
        return {"view": contents.role_view(viewer.reader, run, role)}

    return _live_page(request, visit, run, "role.html", values, q, at)


@router.get("/runs/{run}/steps/{seq}")
def step_page(visit: Visiting, run: RunId, seq: Seq) -> Response:
    found = step_in_context(visit.reader, run, seq)
    if not found:
        raise Refusal(404, f"Run {run} has no step {seq}.")
    return _still_page(visit, run, "step.html", card=card_of(found[0]), sent=found[1])


@router.get("/runs/{run}/changes")
def changes_page(
    visit: Visiting,
    run: RunId,
    view: Literal["grouped", "plain"] = "grouped",
    path: str = "",
    page: PageNumber = 1,
) -> Response:
    state = visit.reader.state(run)
    return _changes(visit, state, changes_view(visit.reader, state, view, path, page))


def changes_with_form(visit: Visit, run: str, returned: Returned, path: str, page: int) -> Response:
    state = visit.reader.state(run)
    try:
        changes = changes_view(visit.reader, state, "grouped", path, page)
    except Refusal:  # someone else's rerun has taken the file out of the change
        changes = changes_view(visit.reader, state, "grouped", "", 1)
    return _changes(visit, state, changes, returned)


def _changes(visit: Visit, state: TaskState, changes: Changes, returned: Returned | None = None) -> Response:
    values = _about(visit, state)
    hunks = changes.forms if "rerun" in values["form"].offered else frozenset()
    values |= {
        "changes": changes,
        "address": f"{values['links'].run}/changes?{urlencode(changes.place)}".removesuffix("?"),
        "form": replace(values["form"], offered=hunks, returned=returned),
    }
    return _page(visit, "changes.html", values, returned.status if returned else 200)


@router.get("/runs/{run}/search")
def search_page(visit: Visiting, run: RunId, q: Found = "") -> Response:
    hits = search(visit.reader, run, q) if q.strip() else []
    return _still_page(visit, run, "search.html", query=q, hits=hits, most=MOST_HITS)


@router.get("/runs/{run}/audit")
def audit_page(request: Request, visit: Visiting, run: RunId) -> Response:
    def values(viewer: Visit, _: TaskState) -> Json:
        return {"acts": acts_of_people(viewer.reader, run)}

    return _live_page(request, visit, run, "audit.html", values)


@router.get("/runs/{run}/cost")
def run_cost_page(request: Request, visit: Visiting, run: RunId) -> Response:
    def values(viewer: Visit, _: TaskState) -> Json:
        return {"costs": contents.costs(viewer.reader, [run])}

    return _live_page(request, visit, run, "run_cost.html", values)


@router.get("/cost")
def cost_page(visit: Visiting, run: Annotated[list[str] | None, Query()] = None) -> Response:
    if len(run or ()) > MOST_COMPARED:
        raise Refusal(400, f"Choose at most {MOST_COMPARED} runs to compare.")
    reader, recent = visit.reader, visit.reader.runs(RUNS_A_PAGE)
    names = list(dict.fromkeys(map(reader.resolve, run))) if run else [each.id for each in recent[:2]]
    runs = {each.id: each for each in (*recent, *map(reader.run, names))}
    return _page(visit, "cost.html", {"runs": runs, "chosen": names, "costs": contents.costs(reader, names)})


@router.get("/releases")
def releases_page(request: Request, visit: Visiting) -> Response:
    def values(viewer: Visit) -> Json:
        return {"releases": viewer.releases(), "live": "/releases"}

    if _wants_events(request):
        return _stream(request, visit, None, "releases.html", values)
    return _page(visit, "releases.html", values(visit))


def _listing(visit: Visit, offset: int) -> Json:
    reader = visit.reader
    runs = reader.runs(RUNS_A_PAGE + 1, offset)
    rows = []
    for run in runs[:RUNS_A_PAGE]:
        # Only a hold keeps landed work off the branch, and reading every subtask of every run would be slow.
        counts = outcome_counts(reader.state(run.id)) if run.open_holds else reader.progress(run.id)
        rows.append((run, visit.repository_of(run), counts, money_of(spending(reader, run)[0])))
    return {
        "rows": rows,
        "older": offset + RUNS_A_PAGE if len(runs) > RUNS_A_PAGE else None,
        "newer": max(0, offset - RUNS_A_PAGE) if offset else None,
        "shows_tenants": not visit.tenant,
        "live": None if offset else "/",
    }


def _about(visit: Visit, state: TaskState) -> Json:
    run = state.run
    return {
        "run": run,
        "reason": visit.run_json(run)["reason"],
        "repository": visit.repository_of(run),
        "links": Links(run.id),
        "roles": contents.roles_with_a_page(visit.reader, run),
        "delivery": delivery_in_words(state),
        "read_only": visit.why_read_only(run),
        "form": _forms(visit, state, can_rerun=True),
    }


def _forms(visit: Visit, state: TaskState, *, can_rerun: bool) -> Forms:
    offered = frozenset() if visit.why_read_only(state.run) else forms_for(state.run)
    return Forms(offered if can_rerun else offered - {"rerun"}, visit.reader.position(state.run.id))


def _overview(visit: Visit, state: TaskState) -> Json:
    run = state.run
    return {
        "view": contents.overview(visit.reader, state, visit.config.limits),
        "releases": visit.releases(run.id),
        "testing": [progress_in_words(each) for each in visit.reader.testing(run)],
        "allowance": visit.allowance_of(run) if run.status == "paused" else None,
        "form": _forms(visit, state, can_rerun=False),
    }


def _subtask(name: str, visit: Visit, state: TaskState) -> Json:
    subtask = visit.subtask(state, name)
    return {
        "view": contents.subtask_view(visit.reader, state, subtask, subtask_outcomes(state)),
        "models": visit.models,
        "form": _forms(visit, state, can_rerun=subtask.status not in ("dropped", "pending")),
    }


def _still_page(visit: Visit, run: str, template: str, **values: object) -> Response:
    return _page(visit, template, _about(visit, visit.reader.state(run)) | values)


def _live_page(
    request: Request, visit: Visit, run: str, template: str, own: Values, found: str = "", found_at: int = 0
) -> Response:
    address = quote(request.url.path) + (f"?{urlencode({'q': found, 'at': found_at})}" if found else "")

    def values(viewer: Visit) -> Json:
        state = viewer.reader.state(run)
        here = {"live": address, "links": Links(run, found, found_at)}
        return _about(viewer, state) | own(viewer, state) | here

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

    view = f"{run} {request.url.path}?{request.url.query}"
    response: Response = request.app.state.feeds.stream(visit.caller, view, run, changing_part)
    return response


def _page(visit: Visit, template: str, values: Json, status: int = 200) -> Response:
    return HTMLResponse(render(template, caller=visit.caller, **values), status)
