"""schemathesis, against the API's own description."""

import socket
import threading

import pytest
import schemathesis
import uvicorn
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from supervisor.home import Home
from supervisor.journal.writer import Journal
from supervisor.web import live, operations
from supervisor.web.app import create_app
from supervisor.web.site import Site
from tests.support.cli import KEY, edit, finish, in_turn
from tests.support.model_server import Reply, call

EXAMPLES = 12
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


@pytest.fixture
def site(oxherd, monkeypatch):
    """In this process, so that what the generated requests submit is stored but never run."""
    oxherd.make_repo()
    oxherd.script = in_turn(
        swap=[Reply(edit("calc.py", "a + b", "b + a"), finish())],
        ask=[Reply(call("ask_human", question="Sure?"))],
    )
    run = oxherd.json("run", "--plan", oxherd.plan({"id": "swap"}, {"id": "ask"}), code=3)["id"]
    monkeypatch.setenv("TEST_MODEL_KEY", KEY)
    monkeypatch.setattr(operations, "detach", Journal.close)
    monkeypatch.setattr(live, "_POLL_SECONDS", 0.02)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        site = Site(Home(oxherd.home, oxherd.home / "config.toml"), url, "owner", str(oxherd.repo))
        app = create_app(site)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield site, schemathesis.openapi.from_dict(app.openapi()), run
        server.should_exit = True
        thread.join()


def test_generated_requests_cause_no_server_error_and_answers_match_the_description(site):
    (site, schema, run), statuses = site, set()
    headers = {"authorization": f"Bearer {site.owner_token}"}
    for operation in (found.ok() for found in schema.get_all_operations()):
        takes_input = operation.body or operation.query or "{seq}" in operation.path
        modes = list(schemathesis.GenerationMode) if takes_input else [schemathesis.GenerationMode.POSITIVE]

        @settings(
            max_examples=EXAMPLES if takes_input else 3,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]), st.integers(0, 3))
        def send(case, unknown):
            if "run" in case.path_parameters and unknown < 3:
                case.path_parameters["run"] = run
            # Made-up names are refused early, so most requests go without them and reach the actions.
            if isinstance(case.body, dict) and unknown < 3:
                for name in ("repository", "model", "budget", "ask"):
                    case.body.pop(name, None)
                if case.path == "/api/runs":
                    case.body.setdefault("goal", "Tidy up")
            statuses.add(
                case.call_and_validate(base_url=site.url, headers=headers, checks=CHECKS).status_code
            )

        send()
    assert {200, 202, 400, 404, 422} <= statuses
