"""One server, several tenants: who may see and do what, and what they are told."""

import base64
import hmac
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from core.errors import UsageError
from supervisor.web import api, forms, pages
from tests.support.cli import CALC, KEY, UNITTEST, edit, finish, in_turn, wait_until
from tests.support.model_server import Reply, call
from tests.support.repos import git, make_repo
from tests.support.served import Served, admin

pytestmark = pytest.mark.xdist_group("team")
PLAN = {
    "goal": "Swap",
    "verify": [UNITTEST],
    "subtasks": [{"id": "swap", "instruction": "Swap the operands."}],
}
DEPLOY = """[deploy]
build = "mkdir dist && echo Welcome > dist/index.html"
artifacts = "dist"
health = { path = "/index.html", contains = "Welcome" }
"""
FILES = CALC | {"oxherd.toml": DEPLOY}
SWAP = Reply(edit("calc.py", "a + b", "b + a"), finish())
ACTIONS = ("approve", "deny", "answer", "tell", "resume", "rerun", "cancel")


def new_tenant(oxherd, name, *options):
    admin(oxherd, "tenant", "set", name, "--repo", f"app={make_repo(oxherd.folder / name, FILES)}", *options)
    return admin(oxherd, "token", "create", name, "dev")


def requests_for(run):
    """Every route, with this run wherever one is named."""
    values = {"run": run, "name": "swap", "role": "verifier", "seq": 1}
    return {
        (method, route.path.format(**values, action=action))
        for router in (api.router, pages.router, forms.router)
        for route in router.routes
        for method in route.methods
        for action in ACTIONS
    }


@pytest.fixture(scope="module")
def red(shared, served):
    return served.client(new_tenant(shared, "red"))


@pytest.fixture(scope="module")
def run(shared, served, red):
    """Sent four times at once, under one idempotency key."""
    shared.script = in_turn(swap=[SWAP])
    with ThreadPoolExecutor() as pool:
        send = {"json": {"plan": PLAN}, "headers": {"idempotency-key": "once"}}
        answers = list(pool.map(lambda _: red.post("/api/runs", **send), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 202]
    (run,) = {answer.json()["id"] for answer in answers}
    assert served.stopped(run)["status"] == "done"
    return run


def test_no_route_answers_without_a_valid_token(shared, served, run):
    revoked = admin(shared, "token", "create", "red", "leaver")
    assert served.client(revoked).get("/api/me").json()["name"] == "red/leaver"
    admin(shared, "token", "revoke", revoked.split("_")[1])
    routes = requests_for(run) | {("GET", "/openapi.json"), ("GET", "/nowhere")}
    assert len(routes) > 40
    for client in (served.client(), served.client("wrong"), served.client(revoked)):
        for method, path in routes:
            answer = client.request(method, path)
            assert (answer.status_code, run in answer.text) == (401, False), path
    assert not any(revoked.encode() in path.read_bytes() for path in shared.home.glob("journal.db*"))


def test_another_tenants_run_does_not_exist_on_any_route(shared, served, red, run):
    blue = served.client(new_tenant(shared, "blue"))
    for method, path in requests_for(run) | requests_for("last") | requests_for(run[:3]):
        answer = blue.request(method, path, params={"q": "a"})
        assert (answer.status_code == 404) == ("/runs/" in path), path
        assert "Swap" not in answer.text
    assert blue.get("/cost", params={"run": run}).status_code == 404
    assert blue.get(f"/runs/{run}", headers={"accept": "text/event-stream"}).status_code == 404
    with blue.stream("GET", "/", headers={"accept": "text/event-stream"}) as listing:
        assert run not in next(line for line in listing.iter_lines() if line.startswith("data:"))

    for method, path in requests_for(run):
        if method == "GET" and "/steps/" not in path:
            answer = red.get(path, params={"q": "a"})
            assert answer.status_code == 200, path
            assert KEY not in answer.text and str(shared.home) not in answer.text
    assert red.get(f"/api/runs/{run}").json()["repo"] == "app"
    with pytest.raises(UsageError, match="belongs to red"):
        admin(shared, "tenant", "set", "blue", "--repo", shared.folder / "red")


def test_foreign_hosts_foreign_origins_and_large_bodies_are_refused(served):
    owner = served.owner
    assert owner.get("/", headers={"host": "rebound.example"}).status_code == 400
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert owner.post("/api/runs", json={"goal": "x"}, headers={"origin": origin}).status_code == 403
    assert owner.post("/api/runs", content=b" " * 4_000_001).status_code == 413
    assert owner.post("/api/runs", content=iter([b" " * 1_000_000] * 5)).status_code == 413
    answer = served.client().get("/api/me", params={"token": served.token}, headers={"origin": served.url})
    assert answer.status_code == 200
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert answer.headers["content-security-policy"].startswith("default-src 'none'")


def test_a_submission_cannot_choose_paths_endpoints_or_settings(shared, served, red, run):
    own_model = PLAN | {"subtasks": [PLAN["subtasks"][0] | {"model": "other"}]}
    refused = [
        (400, {"repository": str(shared.repo)}),
        (400, {"model": "other"}),
        (400, {"plan": own_model}),
        *((422, {key: "x"}) for key in ("folder", "base_url", "sandbox", "tenant", "replay")),
    ]
    for status, body in refused:
        assert red.post("/api/runs", json={"goal": "Swap"} | body).status_code == status, body
    assert red.post(f"/api/runs/{run}/rerun", json={"subtask": "swap", "model": "other"}).status_code == 400
    assert (
        red.post("/api/runs", json={"goal": "Else"}, headers={"idempotency-key": "once"}).status_code == 409
    )

    marker = shared.folder / "red" / ".git" / "MERGE_HEAD"
    marker.touch()
    assert "in progress in app." in red.post("/api/runs", json={"goal": "Swap"}).json()["error"]
    marker.unlink()
    shared.configure(sandbox={"backend": "none"})
    assert red.post("/api/runs", json={"goal": "Swap"}).status_code == 403
    shared.configure()
    assert [each["id"] for each in red.get("/api/runs").json()] == [run]


def test_the_result_comes_as_a_bundle_and_a_patch_and_the_audit_names_who_asked(shared, served, red, run):
    clone, status = shared.folder / "clone", served.stopped(run)
    git(shared.folder, "clone", "-q", "--no-local", "--single-branch", "red", "clone")
    for kind in ("bundle", "patch"):
        (shared.folder / kind).write_bytes(red.get(f"/api/runs/{run}/{kind}").content)
    git(clone, "fetch", "-q", "../bundle", f"{status['branch']}:result")
    git(clone, "apply", "../patch")
    assert git(clone, "diff", "result") == "" and "b + a" in (clone / "calc.py").read_text()
    assert [
        (line["tool"], line["actor"]) for line in red.get(f"/api/runs/{run}/audit").json() if "actor" in line
    ] == [("submit", "red/dev")]
    events = red.get(f"/api/runs/{run}/events").text
    assert json.loads(re.search("data: (.*)", events)[1]) == red.get(f"/api/runs/{run}").json()


def test_a_release_its_live_link_and_its_request_are_shown_to_their_own_tenant_only(shared, served, red, run):
    green = served.client(new_tenant(shared, "green"))
    try:
        shared("deploy", run)
        found = red.get("/api/releases").json()
        (target,), (request,) = found["targets"], found["requests"]
        assert (target["live"], request["state"]) == (request["version"], "pending")
        for path in ("/releases", f"/runs/{run}"):
            page = red.get(path).text
            assert f'href="{target["url"]}"' in page and "awaiting release" in page
        assert "dist/index.html" in red.get(f"/runs/{run}/roles/deployer").text
        assert green.get("/api/releases").json() == {"targets": [], "requests": []}
        assert target["url"] not in green.get("/releases").text
    finally:
        shared("preview", "--stop", code=None)


def test_a_tenant_can_only_read_its_runs_in_a_repository_that_it_has_lost(shared, served):
    former, folder = served.client(new_tenant(shared, "former")), shared.folder / "former"
    asking = threading.Event()
    shared.script = lambda _: (asking.wait(60), Reply(call("ask_human", question="Sure?")))[1]
    run = former.post("/api/runs", json={"plan": PLAN}).json()["id"]
    # Its old name now stands for another checkout.
    admin(shared, "tenant", "set", "former", "--repo", f"app={make_repo(shared.folder / 'next', FILES)}")
    with pytest.raises(UsageError, match="former still has a run at work"):
        admin(shared, "tenant", "set", "heir", "--repo", folder)
    asking.set()
    waiting = served.stopped(run)
    admin(shared, "tenant", "set", "heir", "--repo", folder)
    git(folder, "worktree", "add", "-q", "../side")
    with pytest.raises(UsageError, match="belongs to heir"):
        admin(shared, "tenant", "set", "former", "--repo", shared.folder / "side")

    fields = {"answer": {"text": "Yes"}, "tell": {"text": "Hurry"}, "rerun": {"subtask": "swap"}}
    for action in ACTIONS:
        for answer in (
            former.post(f"/api/runs/{run}/{action}", json=fields.get(action, {})),
            former.post(f"/runs/{run}/{action}", data=fields.get(action, {})),
        ):
            assert (answer.status_code, "no longer registered" in answer.text) == (403, True), action
    assert served.stopped(run) == waiting
    assert former.get(f"/api/runs/{run}").json()["status"] == "waiting_human"
    assert served.owner.post(f"/api/runs/{run}/cancel").json()["status"] == "cancelled"


def test_the_rate_limit_is_the_tenants_own(shared, served, red):
    slow = served.client(new_tenant(shared, "slow", "--rate", 2))
    answers = [slow.get("/api/me") for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 0 < int(answers[-1].headers["retry-after"]) <= 30
    assert red.get("/api/me").status_code == 200


def test_the_cap_holds_across_concurrent_runs_and_through_resume_and_rerun(shared, served):
    capped = served.client(new_tenant(shared, "capped", "--cap", "2CNY"))
    dear = {"prompt_tokens": 1000, "completion_tokens": 349_500}  # 0.70 CNY, and 0.35 to send back
    shared.script = in_turn(swap=[Reply(call("read_file", path="calc.py"), usage=dear), SWAP])
    with ThreadPoolExecutor() as pool:
        body = {"plan": PLAN, "budget": "1.02"}
        answers = list(pool.map(lambda _: capped.post("/api/runs", json=body), range(3)))
    assert sorted(answer.status_code for answer in answers) == [202, 402, 402]
    run = capped.get("/api/runs").json()[0]["id"]
    assert served.stopped(run)["status"] == "paused"

    for client in (capped, served.owner):
        assert client.post(f"/api/runs/{run}/resume", json={"budget": "2.01"}).status_code == 402
    assert capped.post(f"/api/runs/{run}/resume", json={"budget": "2"}).status_code == 200
    assert served.stopped(run)["status"] == "done"
    money = capped.get("/api/me").json()["money"]
    assert money["left"]["CNY"] == pytest.approx(2 - capped.get(f"/api/runs/{run}/cost").json()["total"])

    admin(shared, "tenant", "set", "capped", "--cap", "0.7CNY")
    assert capped.post(f"/api/runs/{run}/rerun", json={"subtask": "swap"}).status_code == 402
    assert capped.post("/api/runs", json={"plan": PLAN}).status_code == 402


@pytest.fixture
def receiver():
    """Refuses the first delivery, and accepts the rest."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204 if len(server.got) > 1 else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_run_outlives_the_server_and_its_webhook_is_signed_retried_and_never_lost(oxherd, receiver):
    oxherd.make_repo()
    secret = admin(oxherd, "webhook", "set", f"http://127.0.0.1:{receiver.server_port}/hook")
    down, ended = threading.Event(), threading.Event()
    replies = in_turn(swap=[Reply(call("ask_human", question="Sure?")), SWAP])
    oxherd.script = lambda request: ((ended if request.step else down).wait(60), replies(request))[1]
    with Served(oxherd) as first:
        run = first.owner.post("/api/runs", json={"plan": PLAN}).json()["id"]
        (driver,) = psutil.Process(first.process.pid).children()
        first.process.kill()
    down.set()
    wait_until(lambda: not driver.is_running() or driver.status() == psutil.STATUS_ZOMBIE)

    with Served(oxherd) as second:
        wait_until(lambda: len(receiver.got) == 2)
        assert second.owner.post(f"/api/runs/{run}/answer", json={"text": "Yes"}).status_code == 200
        wait_until(lambda: len(oxherd.requests("swap")) == 2)
        (driver,) = psutil.Process(second.process.pid).children()
        driver.kill()
        wait_until(lambda: len(receiver.got) == 3)
        assert second.owner.post(f"/api/runs/{run}/cancel").json()["status"] == "cancelled"
        wait_until(lambda: len(receiver.got) == 4)
    ended.set()

    notices = [json.loads(body) for _, body in receiver.got]
    assert [(notice["type"], notice["data"]["status"]) for notice in notices] == [
        *[("run.needs_person", "waiting_human")] * 2,
        ("run.needs_person", "paused"),
        ("run.ended", "cancelled"),
    ]
    assert (notices[0]["data"]["run"], notices[0]["data"]["ask"]["text"]) == (run, "Sure?")
    assert len({headers["webhook-id"] for headers, _ in receiver.got}) == 3
    for headers, body in receiver.got:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        digest = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
        assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
