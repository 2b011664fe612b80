"""What the released version stored still opens, reads the same, and can be carried to its end."""

import base64
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.agents.deployer.rig import get
from tests.support.cli import CALC, finish, in_turn, states, wait_until
from tests.support.forked import GIVE_UP, submit, task, writes
from tests.support.model_server import Reply
from tests.support.released_home import NAMES, restore
from tests.support.repos import commit_files, git
from tests.support.served import Served

RUNS = NAMES["runs"]
# The goal, the status, the number of model calls, and a line of the patch.
STORED = {
    "finished": ("Greet and respell", "done", 4, "+Welcome back"),
    "undone": ("Keep a", "done", 2, "+Kept"),
    "updated": ("Capitalise a", "done", 1, "+A"),
    "approval": ("Capitalise b", "waiting_human", 1, ""),
    "question": ("Choose a case", "waiting_human", 2, "+A"),
    "held": ("Drop an old test", "waiting_human", 2, "+x"),
    "approved": ("Drop an old test", "done", 2, "-    def test_sub(self):"),
    "paused": ("Spend the budget", "paused", 1, "+A"),
    "rerunning": ("Rewrite a", "paused", 2, ""),
    "tenant": ("Capitalise b for billing", "waiting_human", 1, ""),
}
B = writes("b.txt", "B\n")


@pytest.fixture
def receiver():
    class Receiving(BaseHTTPRequestHandler):
        def do_POST(self):
            server.notices.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiving) as server:
        server.notices = []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def released_home(oxherd, receiver):
    restore(oxherd, f"http://127.0.0.1:{receiver.server_port}")
    yield
    git(oxherd.repo, "fsck", "--strict")


def test_the_commands_show_what_was_stored(oxherd):
    listed = {run["id"]: (run["goal"], run["status"]) for run in oxherd.json("runs")}
    assert listed == {RUNS[name]: stored[:2] for name, stored in STORED.items()}
    for name, (goal, _, _, line) in STORED.items():
        assert goal in oxherd("status", RUNS[name], code=None).stdout
        assert goal in oxherd("report", RUNS[name]).stdout
        assert goal in oxherd("transcript", RUNS[name]).stdout
        assert line in oxherd("diff", RUNS[name]).stdout

    run = RUNS["finished"]
    status = oxherd.json("status", run)
    assert states(status) == dict.fromkeys(["greet", "spell-1", "spell-2", "stamp"], "landed")
    assert oxherd.show(status, "a.txt") == "Welcome back"
    assert "+color one" in oxherd("diff", run, "spell").stdout
    assert "Be warmer" in oxherd("transcript", run, "greet", "--attempt", 2).stdout
    assert "The tone of the greeting" in oxherd("report", run).stdout
    assert "Be warmer" in oxherd("report", run, "--html").stdout
    audit = [json.loads(line) for line in oxherd("audit", run).stdout.splitlines()]
    assert any("ada" in line.values() and "Be warmer" in str(line) for line in audit)
    assert "test_sub" in oxherd("report", RUNS["approved"]).stdout
    assert oxherd.json("cost", RUNS["paused"])["total"] == pytest.approx(0.99904)
    assert "billing" in oxherd("tenant", "list").stdout
    assert "payments" in oxherd("token", "list").stdout
    assert "/hook" in oxherd("webhook", "list").stdout
    assert not oxherd.server.requests


def test_the_server_shows_what_was_stored_and_the_tenant_goes_on(oxherd, receiver):
    oxherd.script = in_turn(b=[B])
    with Served(oxherd) as served:
        for name in STORED:
            read_every_view(served.owner, name)
        for page in ("/runs", "/cost", "/releases", "/api/releases"):
            assert RUNS["finished"] in served.owner.get(page).text

        run, tenant = RUNS["tenant"], served.client(NAMES["token"])
        assert [each["id"] for each in tenant.get("/api/runs").json()] == [run]
        body = {"goal": STORED["tenant"][0], "repository": "billing"}
        again = tenant.post("/api/runs", json=body, headers={"Idempotency-Key": "ticket-481"})
        assert (again.status_code, again.json()["id"]) == (200, run)
        tenant.post(f"/api/runs/{run}/approve").raise_for_status()
        wait_until(lambda: len(receiver.notices) == 2)
        status = served.stopped(run)
    assert git(oxherd.folder / "billing", "show", f"{status['branch']}:b.txt") == "B"
    notices = {json.loads(body)["type"]: json.loads(body)["data"] for _, body in receiver.notices}
    assert "Do b" in str(notices["run.needs_person"]["ask"])
    assert notices["run.ended"]["status"] == "done"
    headers, body = receiver.notices[0]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(base64.b64decode(NAMES["webhook_secret"].removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


def read_every_view(client, name):
    goal, status, calls, line = STORED[name]

    def page(path):
        return client.get(f"/runs/{RUNS[name]}{path}").raise_for_status().text

    def api(path):
        return client.get(f"/api/runs/{RUNS[name]}{path}").raise_for_status()

    for path in ("", "/changes", "/audit", "/cost", "/search?q=Do", "/roles/verifier", "/roles/planner"):
        assert goal in page(path), (name, path)
    for path in ("/plan", "/report.md", "/report.html"):
        assert goal in api(path).text, (name, path)
    for path in ("/evidence", "/timeline", "/audit", "/search?q=Do"):
        assert api(path).json(), (name, path)
    assert api("").json()["status"] == status
    assert line in api("/patch").text
    assert sum(row["calls"] for row in api("/cost").json()["rows"]) == calls, name
    for subtask in api("").json()["subtasks"]:
        assert subtask["id"] in page(f"/subtasks/{subtask['id']}")
    replies = [step for step in api("/transcript").json() if step["kind"] == "reply"]
    assert len(replies) == calls
    for step in replies:
        assert goal in json.dumps(api(f"/steps/{step['seq']}").json()["context"])
        assert goal in page(f"/steps/{step['seq']}")


def test_a_finished_run_is_applied_rerun_and_deployed_and_its_release_comes_back(oxherd):
    run = RUNS["finished"]
    oxherd.script = in_turn(greet=[writes("a.txt", "Welcome again\n")])
    status = oxherd.json("rerun", run, "greet")
    assert [oxherd.show(status, path) for path in ("c.txt", "docs/two.md")] == ["stamped", "color two"]
    oxherd("apply", run)
    assert (oxherd.repo / "a.txt").read_text() == "Welcome again\n"
    assert run in oxherd("releases").stdout
    try:
        link = oxherd.json("deploy", run)["url"]
        assert "Welcome again" in get(link)
        oxherd("rollback")
        assert "Welcome back" in get(link)
    finally:
        oxherd("preview", "--stop")


@pytest.mark.parametrize(("name", "content"), [("undone", "Kept"), ("updated", "A")])
def test_a_revised_run_can_be_updated(oxherd, name, content):
    commit_files(oxherd.repo, {"newest.md": "Newest\n"})
    status = oxherd.json("update", RUNS[name], "--onto", "main")
    assert (oxherd.subjects(status), oxherd.show(status, "a.txt")) == (["Do a"], content)
    assert oxherd.show(status, "newest.md") == "Newest"
    assert not oxherd.requests("coder")


@pytest.mark.parametrize(
    ("name", "waits_for", "reply"),
    [
        ("approval", "Do b", ["approve"]),
        ("question", "Upper or lower?", ["answer", "Upper, please"]),
        ("paused", "--budget", ["resume", "--budget", 5]),
    ],
)
def test_a_waiting_run_goes_on_without_repeating_a_call(oxherd, name, waits_for, reply):
    assert waits_for in oxherd("status", RUNS[name], code=None).stdout
    oxherd.script = in_turn(b=[B])
    status = oxherd.json(reply[0], RUNS[name], *reply[1:])
    assert (status["status"], oxherd.show(status, "b.txt")) == ("done", "B")
    [request] = oxherd.requests("coder") + oxherd.requests("planner")
    if name == "question":
        assert all(text in request.text for text in (waits_for, "Upper, please", "Keep it short"))


def test_a_held_change_stays_off_the_branch_until_it_is_approved(oxherd):
    status = oxherd.json("resume", RUNS["held"], code=3)
    assert "test_sub" in status["asks"][0]["text"] and states(status)["drop"] == "held"
    assert "test_sub" in oxherd.show(status, "test_calc.py")
    status = oxherd.json("approve", RUNS["held"])
    assert oxherd.subjects(status) == ["Do before", "Do drop", "Do later"]
    assert "test_sub" not in oxherd.show(status, "test_calc.py")


def test_a_held_change_can_be_denied(oxherd):
    restoring = writes("test_calc.py", CALC["test_calc.py"])
    oxherd.script = in_turn(planner=[submit(task("restore"))], restore=[restoring])
    status = oxherd.json("deny", RUNS["held"], "--feedback", "Keep that test")
    assert git(oxherd.repo, "diff", "--name-only", "main", status["branch"]).split() == ["x.txt", "y.txt"]


def test_an_approved_change_is_not_asked_about_again(oxherd):
    status = oxherd.json("rerun", RUNS["approved"], "before")
    assert (status["status"], status["asks"]) == ("done", [])
    assert "test_sub" not in oxherd.show(status, "test_calc.py")


@pytest.mark.parametrize(
    ("reply", "code", "content"), [(Reply(finish()), 0, "Second"), (GIVE_UP, 1, "First")]
)
def test_a_rerun_that_was_paused_is_finished_or_undone(oxherd, reply, code, content):
    oxherd.script = in_turn(a=[reply])
    status = oxherd.json("resume", RUNS["rerunning"], code=code)
    assert "Say Second" in oxherd.requests("a")[0].text
    assert (status["status"], oxherd.show(status, "a.txt")) == ("done", content)
    assert oxherd.show(status, "c.txt") == "stamped"


def test_a_stored_plan_file_still_runs(oxherd):
    oxherd.script = in_turn(a=[writes("a.txt", "A\n")], b=[B])
    status = oxherd.json("run", "--plan", oxherd.folder / "plans" / "question.toml")
    assert states(status) == {"a": "landed", "b": "landed"}
