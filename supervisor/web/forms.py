"""What the pages' forms post. Each does what the API does, or comes back with a message beside its text."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError
from starlette.datastructures import URL

from core.codec import Json
from core.errors import UsageError
from core.plan_format import WrittenPlan
from supervisor.toml_files import parse_toml
from supervisor.web import bodies, operations, pages, replies
from supervisor.web.api import RunId
from supervisor.web.errors import NeedsConfirmation, Refusal, status_of
from supervisor.web.form_state import Returned
from supervisor.web.guard import MAX_BODY_BYTES, SIGN_IN, SIGN_OUT, not_signed_in
from supervisor.web.visit import Visit, Visiting
from supervisor.web.wording import error_for_a_page, field_problems

Action = Callable[[Visit, str, dict[str, str]], None]
_TOKEN_IN_A_LINK = re.compile(r"[?&]token=([^&#\s]+)")
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
router = APIRouter()


def _tell(visit: Visit, run: str, typed: dict[str, str]) -> None:
    operations.tell(visit, run, bodies.Note(text=typed.get("text", "")))


def _resume(visit: Visit, run: str, typed: dict[str, str]) -> None:
    operations.resume(visit, run, bodies.Resumption.model_validate(typed))


def _rerun(visit: Visit, run: str, typed: dict[str, str]) -> None:
    operations.rerun(visit, run, bodies.Rerun.model_validate(typed))


def _cancel(visit: Visit, run: str, _: dict[str, str]) -> None:
    operations.cancel(visit, run)


_REPLIES: dict[str, Action] = {
    "approve": replies.approve,
    "approve-unedited": replies.approve_unedited,
    "deny": replies.deny,
    "answer": replies.answer,
}
_ACTIONS = _REPLIES | {"tell": _tell, "resume": _resume, "rerun": _rerun, "cancel": _cancel}


async def _filled_in(request: Request) -> dict[str, str]:
    async with request.form(max_files=0, max_part_size=MAX_BODY_BYTES) as form:
        return {name: str(value).replace("\r\n", "\n") for name, value in form.items() if str(value).strip()}


Typed = Annotated[dict[str, str], Depends(_filled_in)]


@router.post("/runs")
def submit(visit: Visiting, typed: Typed) -> Response:
    try:
        fields = _submission(typed)
        nonce, body = fields.pop("nonce", None), bodies.NewRun.model_validate(fields)
        # A form sent twice starts one run. One that is changed and sent again starts another.
        run, _ = operations.submit(visit, body, nonce and f"{nonce[:32]}-{operations.digest(body)}")
    except (ValidationError, UsageError) as error:
        return pages.runs_with_form(visit, _returned(visit, "submit", "submit", typed, error))
    return RedirectResponse(f"/runs/{run}", 303)


@router.post("/runs/{run}/{action}")
def act(
    request: Request,
    visit: Visiting,
    run: RunId,
    action: str,
    typed: Typed,
    hunk: str = "",
    path: str = "",
    page: pages.PageNumber = 1,
) -> Response:
    """A comment on the Changes page gives its `hunk`, and the `path` or `page` that it was typed on."""
    if action not in _ACTIONS:
        raise Refusal(404, f"A run has these actions: {', '.join(_ACTIONS)}.")
    seen = typed.pop("seen", None)
    do = partial(_ACTIONS[action], visit, run, typed)
    try:
        operations.require_repository(visit, run)
        if seen:
            request.app.state.repeats.once((visit.caller.token, run, action, seen, typed), do)
        else:
            do()
    except (ValidationError, UsageError) as error:
        if hunk:
            returned = _returned(visit, f"hunk-{hunk}", action, typed, error)
            return pages.changes_with_form(visit, run, returned, path, page)
        form = f"ask-{typed.get('ask')}" if action in _REPLIES else action
        return pages.run_with_form(visit, run, _returned(visit, form, action, typed, error))
    return RedirectResponse(f"/runs/{run}", 303)


@router.post(SIGN_IN)
def sign_in(request: Request, typed: Typed) -> Response:
    site, token = request.app.state.site, typed.get("token", "").strip()
    link = _TOKEN_IN_A_LINK.search(token)
    if link:
        token = unquote(link[1])
    if not site.identify(token):
        raise not_signed_in(site, token)
    return RedirectResponse(page_wanted(request), 303, {"set-cookie": site.cookie_header(token)})


@router.post(SIGN_OUT)
def sign_out(visit: Visiting) -> Response:
    return RedirectResponse("/", 303, {"set-cookie": visit.site.cookie_header("")})


def page_wanted(request: Request) -> str:
    """Where signing in leads: to the page that showed its form, which a second try passes on as `then`."""
    try:
        shown = URL(request.headers.get("referer", "/")).remove_query_params("token")
    except ValueError:
        return "/"
    page = f"{shown.path}?{shown.query}".removesuffix("?")
    path, _, last = shown.path.rpartition("/")
    if last in _ACTIONS and path.count("/") == 2:
        page = path  # a run's form was sent while signed out
    page = request.query_params.get("then", page)
    return page if _OWN_PAGE.fullmatch(page) and page not in (SIGN_IN, SIGN_OUT) else "/"


def _returned(
    visit: Visit, form: str, action: str, typed: dict[str, str], error: ValidationError | UsageError
) -> Returned:
    if isinstance(error, ValidationError):
        return Returned(form, action, typed, field_problems(error), 422)
    message = visit.site.without_paths(error_for_a_page(error), visit.tenant)
    confirmation = error.button if isinstance(error, NeedsConfirmation) else ""
    return Returned(form, action, typed, message, status_of(error), confirmation)


def _submission(typed: dict[str, str]) -> Json:
    fields: Json = dict(typed)
    for name in {"verify", "done"} & typed.keys():
        fields[name] = [line for line in typed[name].split("\n") if line.strip()]
    if "plan" in typed:
        fields["plan"] = parse_toml(typed["plan"].encode(), WrittenPlan, "The plan")
    return fields
