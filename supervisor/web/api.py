"""The JSON API."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from core.codec import encode
from core.steps import Role
from supervisor.actions import results
from supervisor.journal.events import PlanProposed
from supervisor.journal.state import ENDED
from supervisor.views.audit import audit_lines
from supervisor.views.cost import By, cost_json
from supervisor.views.evidence import evidence
from supervisor.views.report import report_markdown
from supervisor.views.steps import search, step_in_context
from supervisor.views.timeline import timeline
from supervisor.views.transcript import Transcript, line_json
from supervisor.web import bodies, operations, shapes
from supervisor.web.bundle import bundle
from supervisor.web.errors import Refusal
from supervisor.web.report import report_html
from supervisor.web.visit import Visit, Visiting

LARGEST = 2**53


class Json(JSONResponse):
    """ASCII, because a file's name need not be valid Unicode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def _run_id(
    visit: Visiting, run: Annotated[str, Path(description="An id, a unique prefix or `last`.")]
) -> str:
    return visit.reader.resolve(run)


def _file(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


RunId = Annotated[str, Depends(_run_id)]
Seq = Annotated[int, Path(ge=1, le=LARGEST)]
_STATUS: dict[str, Any] = {"response_model": shapes.Status}
router = APIRouter(
    prefix="/api",
    # The guard checks the token. This only describes it.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"4XX": {"model": shapes.Problem, "description": "Refused, with the cause and the next step."}},
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/me")
def get_me(visit: Visiting) -> Json:
    """The caller's repositories, models, rate limit and what is left of their spending cap."""
    return Json(visit.profile())


@router.get("/releases")
def list_releases(visit: Visiting) -> Json:
    """Deploy targets with their releases and live link, and the requests for production."""
    return Json(visit.releases())


@router.get("/runs", response_model=list[shapes.Run])
def list_runs(
    visit: Visiting,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
) -> Json:
    """Newest first."""
    return Json([visit.run_json(run) for run in visit.reader.runs(limit, offset)])


@router.post("/runs", status_code=202, responses={200: {"model": shapes.Status}}, **_STATUS)
def submit_run(
    visit: Visiting,
    body: bodies.NewRun,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=200)] = None,
) -> Json:
    """Starts a run in the background. The same key with the same body gives the earlier run, with 200."""
    run, is_new = operations.submit(visit, body, idempotency_key)
    return Json(visit.status_json(visit.state(run)), 202 if is_new else 200, {"location": f"/api/runs/{run}"})


@router.get("/runs/{run}", **_STATUS)
def get_run(visit: Visiting, run: RunId) -> Json:
    return _status(visit, run)


@router.get("/runs/{run}/events", **_file("text/event-stream"))
def watch_run(request: Request, visit: Visiting, run: RunId) -> Response:
    """The run's status whenever it changes, as server-sent events, until it ends or cannot go on alone."""

    def render(viewer: Visit) -> str:
        return json.dumps(viewer.status_json(viewer.state(run)))

    stops = (*ENDED, "paused", "waiting_human")
    response: Response = request.app.state.feeds.stream(visit.caller, f"status {run}", run, render, stops)
    return response


@router.get("/runs/{run}/plan")
def get_plan(visit: Visiting, run: RunId) -> Json:
    """The latest plan proposed, or null."""
    proposal = visit.reader.latest(run, PlanProposed)
    return Json(encode(proposal.plan, defaults=False) if proposal else None)


@router.get("/runs/{run}/evidence")
def get_evidence(visit: Visiting, run: RunId) -> Json:
    return Json(encode(evidence(visit.reader, visit.state(run))))


@router.get("/runs/{run}/timeline")
def get_timeline(visit: Visiting, run: RunId) -> Json:
    """Each subtask's phases as [phase, start, end] in working seconds, and the critical path."""
    return Json(vars(timeline(visit.reader, visit.state(run))))


@router.get("/runs/{run}/transcript", response_model=list[shapes.Step])
def get_transcript(
    visit: Visiting,
    run: RunId,
    subtask: str | None = None,
    role: Role | None = None,
    attempt: int | None = None,
    after: Annotated[int, Query(description="Only steps with a greater `seq`.")] = 0,
) -> Json:
    lines = Transcript(visit.reader, run, subtask, role, attempt).read()
    return Json([line_json(line) for line in lines if line.entry.seq > after])


@router.get("/runs/{run}/steps/{seq}", response_model=shapes.StepInContext)
def get_step(visit: Visiting, run: RunId, seq: Seq) -> Json:
    """One step and, for a model's reply, the exact context that was sent."""
    found = step_in_context(visit.reader, run, seq)
    if not found:
        raise Refusal(404, f"Run {run} has no step {seq}.")
    return Json({"step": line_json(found[0]), "context": [line_json(line) for line in found[1]]})


@router.get("/runs/{run}/search")
def search_transcripts(
    visit: Visiting, run: RunId, q: Annotated[str, Query(min_length=1, max_length=500)]
) -> Json:
    """The first 100 steps that hold the text."""
    return Json(
        [
            {name: getattr(hit.entry, name) for name in ("seq", "role", "subtask", "attempt")}
            | {"part": hit.part, "excerpt": hit.before + hit.found + hit.after}
            for hit in search(visit.reader, run, q)
        ]
    )


@router.get("/runs/{run}/cost", response_model=shapes.Cost)
def get_cost(visit: Visiting, run: RunId, by: By = "role") -> Json:
    return Json(cost_json(visit.reader, run, by))


@router.get("/runs/{run}/audit")
def get_audit(visit: Visiting, run: RunId) -> Json:
    """A line for each tool call, check and act of a person."""
    return Json(list(audit_lines(visit.reader, run)))


@router.get("/runs/{run}/patch", **_file("text/plain"))
def get_patch(visit: Visiting, run: RunId, subtask: str | None = None) -> Response:
    """The changes so far, for `git apply`. They are verified only when the run is done."""
    return _download(results.diff(visit.reader, run, subtask, binary=True), "text/plain", f"{run}.patch")


@router.get("/runs/{run}/bundle", **_file("application/x-git-bundle"))
def get_bundle(visit: Visiting, run: RunId) -> Response:
    """The result branch, for `git fetch`."""
    content = bundle(visit.site.home, visit.reader.run(run))
    return _download(content, "application/x-git-bundle", f"{run}.bundle")


@router.get("/runs/{run}/report.md", **_file("text/markdown"))
def get_markdown_report(visit: Visiting, run: RunId) -> Response:
    text = visit.site.without_paths(report_markdown(visit.reader, run), visit.tenant)
    return _download(text.encode(errors="replace"), "text/markdown", f"{run}.md")


@router.get("/runs/{run}/report.html", **_file("text/html"))
def get_html_report(visit: Visiting, run: RunId) -> Response:
    reason = visit.run_json(visit.reader.run(run))["reason"]
    return _download(report_html(visit.reader, run, reason), "text/html", f"{run}.html")


@router.post("/runs/{run}/approve", **_STATUS)
def approve(visit: Visiting, run: RunId, body: bodies.Approval | None = None) -> Json:
    """Accepts a plan, held changes or a command."""
    operations.approve(visit, run, body or bodies.Approval())
    return _status(visit, run)


@router.post("/runs/{run}/deny", **_STATUS)
def deny(visit: Visiting, run: RunId, body: bodies.Denial | None = None) -> Json:
    """A plan is drafted again if there is feedback, and cancelled if not."""
    operations.deny(visit, run, body or bodies.Denial())
    return _status(visit, run)


@router.post("/runs/{run}/answer", **_STATUS)
def answer(visit: Visiting, run: RunId, body: bodies.Answer) -> Json:
    operations.answer(visit, run, body)
    return _status(visit, run)


@router.post("/runs/{run}/tell", **_STATUS)
def tell(visit: Visiting, run: RunId, body: bodies.Note) -> Json:
    """Adds a note to every agent's next model call."""
    operations.tell(visit, run, body)
    return _status(visit, run)


@router.post("/runs/{run}/rerun", **_STATUS)
def rerun(visit: Visiting, run: RunId, body: bodies.Rerun) -> Json:
    """Does one subtask again, and replays what depends on it."""
    operations.rerun(visit, run, body)
    return _status(visit, run)


@router.post("/runs/{run}/resume", **_STATUS)
def resume(visit: Visiting, run: RunId, body: bodies.Resumption | None = None) -> Json:
    operations.resume(visit, run, body or bodies.Resumption())
    return _status(visit, run)


@router.post("/runs/{run}/cancel", **_STATUS)
def cancel(visit: Visiting, run: RunId) -> Json:
    """Answers once the run has stopped."""
    operations.cancel(visit, run)
    return _status(visit, run)


def _status(visit: Visit, run: str) -> Json:
    return Json(visit.status_json(visit.reader.state(run)))


def _download(content: bytes, media_type: str, name: str) -> Response:
    return Response(
        content, 200, {"content-disposition": f'attachment; filename="oxherd-{name}"'}, media_type
    )
