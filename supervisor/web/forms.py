"""What the pages' forms post. Each does what the API does, then leads to the run."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from core.codec import Json
from core.errors import UsageError
from core.plan_format import WrittenPlan
from core.problems import explain
from supervisor.toml_files import parse_toml
from supervisor.web import bodies, operations
from supervisor.web.api import RunId
from supervisor.web.errors import Refusal, status_of
from supervisor.web.guard import MAX_BODY_BYTES, SIGN_IN
from supervisor.web.pages import runs_with_form
from supervisor.web.visit import Visit, Visiting

_ACTIONS: dict[str, tuple[type[bodies.Body], Callable[[Visit, str, Any], None]]] = {
    "approve": (bodies.Approval, operations.approve),
    "deny": (bodies.Denial, operations.deny),
    "answer": (bodies.Answer, operations.answer),
    "tell": (bodies.Note, operations.tell),
    "resume": (bodies.Resumption, operations.resume),
    "rerun": (bodies.Rerun, operations.rerun),
    "cancel": (bodies.Body, lambda visit, run, _: operations.cancel(visit, run)),
}
router = APIRouter()


async def _filled_in(request: Request) -> dict[str, str]:
    async with request.form(max_files=0, max_part_size=MAX_BODY_BYTES) as form:
        return {name: str(value).replace("\r\n", "\n") for name, value in form.items() if str(value).strip()}


Typed = Annotated[dict[str, str], Depends(_filled_in)]


@router.post("/runs")
def submit(visit: Visiting, typed: Typed) -> Response:
    try:
        fields = _fields(typed)
        nonce, body = fields.pop("nonce", None), bodies.NewRun.model_validate(fields)
        # A form sent twice starts one run. One that is changed and sent again starts another.
        run, _ = operations.submit(visit, body, nonce and f"{nonce[:32]}-{operations.digest(body)}")
    except ValidationError as error:
        return runs_with_form(visit, typed, explain(error), 422)
    except UsageError as error:
        return runs_with_form(
            visit, typed, visit.site.without_paths(str(error), visit.tenant), status_of(error)
        )
    return RedirectResponse(f"/runs/{run}", 303)


@router.post("/runs/{run}/{action}")
def act(visit: Visiting, run: RunId, action: str, typed: Typed) -> Response:
    if action not in _ACTIONS:
        raise Refusal(404, f"A run has these actions: {', '.join(_ACTIONS)}.")
    shape, operation = _ACTIONS[action]
    operation(visit, run, shape.model_validate(_fields(typed)))
    return RedirectResponse(f"/runs/{run}", 303)


@router.post(SIGN_IN)
def sign_in(request: Request, typed: Typed) -> Response:
    site, token = request.app.state.site, typed.get("token", "").strip()
    if not site.identify(token):
        raise Refusal(401, "That token is not valid, or has been revoked.", {"www-authenticate": "Bearer"})
    return RedirectResponse("/", 303, {"set-cookie": site.cookie_header(token)})


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    return RedirectResponse("/", 303, {"set-cookie": visit.site.cookie_header("")})


def _fields(typed: dict[str, str]) -> Json:
    fields: Json = dict(typed)
    for name in {"verify", "done"} & typed.keys():
        fields[name] = [line for line in typed[name].split("\n") if line.strip()]
    if "plan" in typed:
        fields["plan"] = parse_toml(typed["plan"].encode(), WrittenPlan, "The plan")
    return fields
