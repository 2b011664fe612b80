"""A refactor in words becomes a verified branch, which can be read, rerun and costed."""

import json

import pytest

from tests.support.cli import UNITTEST, edit, finish, in_turn, states, write
from tests.support.model_server import Reply, call
from tests.support.repos import git

FILES = {
    "app/__init__.py": "",
    "app/users.py": "def get_user(name):\n    return {'name': name}\n",
    **{
        f"app/views/v{n}.py": f"from app import users\n\n\ndef view():\n    return users.get_user('{n}')\n"
        for n in range(4)
    },
    "test_app.py": (
        "import importlib\nimport unittest\n\n\nclass Views(unittest.TestCase):\n    def test_views(self):\n"
        "        for n in range(4):\n"
        "            self.assertEqual(importlib.import_module(f'app.views.v{n}').view(), {'name': str(n)})\n"
    ),
    "CHANGES.md": "get_user was added.\n",
}
PLAN = {
    "done": [{"absent": r"\bget_user\b", "in": ["**"], "except": ["CHANGES.md"]}],
    "subtasks": [
        {"id": "new-name", "instruction": "Add fetch_user. Keep an alias.", "files": ["app/users.py"]},
        {
            "id": "callers",
            "after": ["new-name"],
            "each": {"glob": "app/views/**/*.py", "contains": r"\bget_user\b", "batch": 2},
            "instruction": "Call fetch_user instead.",
            "verify": [{"absent": r"\bget_user\b"}, "python -m py_compile {files}"],
        },
        {
            "id": "drop-alias",
            "after": ["callers"],
            "files": ["app/users.py"],
            "run": "sed -i '/^get_user = /d' app/users.py",
            "instruction": "Remove the alias.",
        },
    ],
}
WITH_ALIAS = "def fetch_user(name):\n    return {'name': name}\nget_user = fetch_user\n"


def competent(request):
    if request.role == "planner":
        return Reply(call("submit_plan", **PLAN))
    if request.subtask == "new-name":
        comment = "# hinted\n" if "Add a comment" in request.text else ""
        return Reply(write("app/users.py", comment + WITH_ALIAS), finish(facts=["fetch_user takes a name"]))
    own = [path for path in FILES if f'<file path="{path}">' in request.text]
    return Reply(*(edit(path, "get_user", "fetch_user") for path in own), finish())


@pytest.fixture
def renamed(oxherd):
    oxherd.make_repo(FILES)
    oxherd.script = competent
    return oxherd.json("run", "把 get_user 改名为 fetch_user", "--verify", UNITTEST, "--yes")


def test_a_goal_becomes_one_commit_per_subtask_that_can_be_read_and_costed(oxherd, renamed):
    assert states(renamed) == dict.fromkeys(["new-name", "callers-1", "callers-2", "drop-alias"], "landed")
    subjects = git(oxherd.repo, "log", "--format=%s", f"main..{renamed['branch']}").splitlines()
    assert (subjects[0], subjects[-1], len(subjects)) == ("Remove the alias", "Add fetch_user", 4)
    assert git(oxherd.repo, "grep", "-l", "get_user", renamed["branch"]).endswith(":CHANGES.md")
    assert git(oxherd.repo, "status", "--porcelain", "--ignored") == ""
    assert [(r.role, r.model) for r in oxherd.server.requests] == [("planner", "reasoning-model")] + [
        ("coder", "daily-model")
    ] * 3
    assert "fetch_user takes a name" in oxherd.requests("callers-1")[0].text

    sent = oxherd.requests("callers-1")[0].messages
    transcript = oxherd("transcript", "last", "callers-1", "--exact").stdout
    assert all(message["content"].strip() in transcript for message in sent)
    assert UNITTEST in oxherd("transcript", "last", "callers-1", "--role", "verifier").stdout
    assert "+    return users.fetch_user('0')" in oxherd("diff", "last", "callers").stdout

    cost = oxherd.json("cost", "last")
    rows = {row["key"]: row for row in cost["rows"]}
    assert [rows[role]["calls"] for role in ("planner", "coder", "verifier")] == [1, 3, 0]
    tokens_in, tokens_out = (
        sum(row[f"{side}_tokens"] for row in rows.values()) for side in ("input", "output")
    )
    assert cost["on_reasoning_alone"]["total"] == pytest.approx((8 * tokens_in + 28 * tokens_out) / 1e6)
    assert cost["total"] == pytest.approx(rows["planner"]["cost"] + rows["coder"]["cost"])
    audit = [json.loads(line) for line in oxherd("audit", "last").stdout.splitlines()]
    assert [sum(line["tokens"][side] for line in audit) for side in ("in", "out")] == [tokens_in, tokens_out]
    assert "| 1 passed | 1 passed |" in oxherd("report", "last").stdout
    assert "Done and verified" in oxherd("status").stdout
    assert renamed["id"] in oxherd("runs").stdout


def test_a_rerun_replays_dependants_without_a_model_and_a_failed_one_changes_nothing(oxherd, renamed):
    again = oxherd.json("rerun", "last", "new-name", "--hint", "Add a comment", "--model", "reasoning")
    assert (again["status"], again["branch"]) == ("done", renamed["branch"])
    assert oxherd.show(again, "app/users.py").startswith("# hinted")
    assert "get_user" not in oxherd.show(again, "app/users.py")
    assert [(r.subtask, r.model) for r in oxherd.server.requests[4:]] == [("new-name", "reasoning-model")]
    assert "hinted" not in oxherd("transcript", "last", "new-name", "--attempt", "1").stdout

    oxherd.script = in_turn(**{"new-name": [Reply(call("give_up", reason="Too hard."))]})
    tip = git(oxherd.repo, "rev-parse", again["branch"])
    failed = oxherd.json("rerun", "last", "new-name", code=1)
    assert (failed["status"], git(oxherd.repo, "rev-parse", again["branch"])) == ("done", tip)
    assert "Too hard" in failed["error"]
    assert [s["commit"] for s in failed["subtasks"]] == [s["commit"] for s in again["subtasks"]]


def test_a_replay_gives_the_same_tree_and_calls_no_model(oxherd, renamed):
    del oxherd.env["TEST_MODEL_KEY"]
    replayed = oxherd.json("replay", "last")
    assert replayed["id"] != renamed["id"]
    assert git(oxherd.repo, "diff", renamed["branch"], replayed["branch"]) == ""
    assert len(oxherd.server.requests) == 4
