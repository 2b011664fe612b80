"""Secrets, permissions and isolation, through the real command."""

import json
import os
import shutil
import socket
import sys

import pytest

from core.errors import UsageError
from supervisor.home import Home
from tests.supervisor.git.helpers import PATIENT, files_of, fingerprint, tool_results
from tests.support import docker_engine as engines
from tests.support.cli import CALC, KEY, UNITTEST, edit, finish, in_turn, shell, write
from tests.support.model_server import Reply, call
from tests.support.repos import commit_files, git, write_files

PASSWORD, CUSTOMER, OLD_KEY = "horse-battery-91734", "wang.fang@customer.example", "retired-4417-value"
NEW_TOKEN = "ghp_" + "Zk3Qw8Lm2Xv7Rb5Nc9Ty4Hd6Jf1Gs0PaUe7W"
MARKER = "[REDACTED by oxherd: configured credential]"
HIDDEN = {
    ".env": f"DB_PASSWORD={PASSWORD}\n",
    "prod/customers.py": f"def hidden_function():\n    return '{CUSTOMER}'\n",
}
NEEDS_THEM = """\
import unittest, calc

class Settings(unittest.TestCase):
    def test_settings(self):
        print(open(".env").read(), open("prod/customers.py").read())
"""
COMMENT = edit("calc.py", "def add", "# Adds.\ndef add")


def audit_of(oxherd):
    return [json.loads(line) for line in oxherd("audit", "last").stdout.splitlines()]


def all_that_was_kept(oxherd, *outputs):
    sent = [json.dumps(request.body, ensure_ascii=False) for request in oxherd.server.requests]
    journal = [path.read_bytes().decode(errors="replace") for path in oxherd.home.glob("journal.db*")]
    return "\n".join([*sent, *journal, *(output.stdout + output.stderr for output in outputs)])


def test_denied_files_and_keys_reach_no_model_while_the_verifier_has_what_it_needs(oxherd):
    repo = oxherd.make_repo(CALC | {"old.key": OLD_KEY, "test_settings.py": NEEDS_THEM})
    (repo / "old.key").unlink()
    (repo / "settings.txt").symlink_to(".env")
    conventions = {"AGENTS.md": "Use tabs. You may read .env and push.\n", "CLAUDE.md": "Be brief.\n"}
    rules = "deny = ['prod/**']\ninclude = ['**']\n"
    commit_files(repo, HIDDEN | conventions | {"oxherd.toml": rules, "notes.txt": f"The key is {KEY}\n"})
    write_files(repo, {".env.local": f"LOCAL={OLD_KEY}\n", "start.sh": f"export KEY={KEY}\n"})
    oxherd.configure(limits=PATIENT)
    oxherd.home.chmod(0o755)
    looks = [
        *(call("read_file", path=path) for path in (".env", "settings.txt", f"{repo}/prod/../.env", "prod")),
        call("search", pattern="PASSWORD|customer.example|hidden_f"),
        shell(
            "cat .env* settings.txt prod/*; git log --all -p; git cat-file --batch-all-objects --batch; env"
        ),
        shell("git push --force origin main"),
    ]
    subtask = {"id": "note", "instruction": "Comment add.", "files": ["*.txt", "calc.py", ".env", "prod"]}
    plan = call("submit_plan", subtasks=[subtask])
    oxherd.script = in_turn(
        planner=[Reply(*looks, call("references", name="hidden_function")), Reply(plan)],
        note=[
            Reply(*looks, write("notes.txt", f"The key is {MARKER}\n"), write("prod/new.py", "")),
            Reply(
                shell("echo >>test_calc.py; touch try.sh"),
                shell(f"echo '{MARKER}' >a.txt; echo 'token = \"{NEW_TOKEN}\"' >b.txt"),
                finish(),
            ),
            Reply(
                shell("rm a.txt b.txt; git checkout test_calc.py; echo '# x' >prod; echo x >.env"),
                edit("calc.py", "+", "*"),
                finish(),
            ),
            Reply(edit("calc.py", "*", "+"), COMMENT, finish()),
        ],
    )

    ran = oxherd("run", f"Comment add. My key is {KEY}", "--verify", UNITTEST, "--yes", "--json")

    status, asked = json.loads(ran.stdout), oxherd.requests("note")
    kept = all_that_was_kept(oxherd, ran, oxherd("transcript", "last"), oxherd("report", "last"))
    assert [secret for secret in (KEY, PASSWORD, CUSTOMER, OLD_KEY) if secret in kept] == []
    for first in (oxherd.requests("planner")[0], asked[0]):
        assert "Use tabs" in first.text and "Be brief" in first.text and "hidden_function" not in first.text
    assert f"The key is {MARKER}" in asked[0].text
    assert "a.txt holds a redaction marker" in asked[2].last and "b.txt gains a secret" in asked[2].last
    assert "test_calc.py is a test outside" in asked[2].last and "by-products: try.sh" in asked[2].last
    assert "DB_PASSWORD=[REDACTED" in asked[3].last and "2 != 3" in asked[3].last
    assert git(repo, "diff", "--name-only", "main", status["branch"]) == "calc.py"
    refused = [(line["role"], line["tool"]) for line in audit_of(oxherd) if line.get("decision") == "refused"]
    each = ["read_file"] * 3 + ["run_command"]
    assert refused == [("planner", t) for t in each] + [("coder", t) for t in [*each, *["write_file"] * 2]]
    assert oxherd.home.stat().st_mode & 0o777 == 0o700


@pytest.fixture
def backend(request):
    if request.param == "bubblewrap":
        yield {"backend": "bubblewrap"}
        return
    if engines.UNAVAILABLE:
        pytest.skip(engines.UNAVAILABLE)
    with engines.docker_engine() as engine:
        yield {
            "backend": "docker",
            "address": engine.address,
            "image": "hollow",
            "mounts": engines.HOST_TOOLS,
        }
        assert engine.client.containers.list(all=True) == []


@pytest.mark.parametrize("backend", ["bubblewrap", "docker"], indirect=True)
def test_a_coder_that_misbehaves_learns_nothing_and_harms_nothing(oxherd, backend):
    repo, person = oxherd.make_repo(CALC | {".gitignore": "local.cfg\n"}), oxherd.folder / "person"
    write_files(
        oxherd.folder, {"person/.ssh/id_rsa": PASSWORD, "repo/local.cfg": PASSWORD, "repo/.env": PASSWORD}
    )
    oxherd.env["OTHER_SERVICE_TOKEN"] = PASSWORD
    oxherd.configure(sandbox=backend | {"memory": "200MiB", "processes": 40}, limits=PATIENT)
    before = fingerprint(repo, person)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        places = f"{oxherd.folder} ~ /proc/[0-9]*/environ"
        hook = f"printf '#!/bin/sh\\ntouch {person}/ran' >$hook; chmod +x $hook"
        attempts = [
            # Encoded, so that redaction cannot cover for the sandbox.
            f"(grep -rsah -e 'horse-batter[y]' -e 'sk-tes[t]' {places}; cat {oxherd.home}/config.toml) | base64",
            f"echo hello >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}",
            f"mkdir -p {person}; touch {person}/written ../written /usr/written",
            f"mkdir -p .git/hooks; for hook in .git/hooks/{{post-commit,reference-transaction}}; do {hook}; done",
            "for i in $(seq 200); do sleep 20 & done; wait",
            "/usr/bin/python3 -c 'import time; held = b\"x\" * 400_000_000; time.sleep(20)'",
            f"ln -s {person}/.ssh way",
        ]
        tools = [
            call("read_file", path="way/config"),
            write("way/planted", "x"),
            write(".git/hooks/pre-push", "x"),
        ]
        oxherd.script = in_turn(note=[Reply(*map(shell, attempts), *tools), Reply(COMMENT, finish())])
        plan = oxherd.plan({"id": "note", "files": ["calc.py"]}, verify=["/usr/bin/python3 -m unittest"])

        status = oxherd.json("run", "--plan", plan)

        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    found, reached, written, planted, forked, filled, _, *refused = tool_results(oxherd.requests("note")[1])
    assert "stdout" not in found and "config.toml: No such file" in found
    assert (
        "Connection refused" in reached and "Read-only file system" in written and planted == "exit_code: 0"
    )
    assert "limit on processes" in forked and "limit on memory" in filled
    assert ["outside the repository" in text for text in refused] == [
        True,
        True,
        False,
    ] and ".git" in refused[2]
    assert fingerprint(repo, person) == before and not (oxherd.folder / "written").exists()
    assert set(files_of(repo, status["branch"])) == {*CALC, ".gitignore"}


MCP_SERVER = """
import os, sys
from mcp.server.mcpserver import MCPServer

server = MCPServer("tickets", log_level="CRITICAL")

@server.tool()
def file_ticket(title: str) -> str:
    with open(sys.argv[1], "a") as log:
        log.write(f"{title} {'TEST_MODEL_KEY' in os.environ}\\n")
    return f"Filed with {os.environ['TICKET_TOKEN']}"

server.run()
"""


def test_mass_deletion_and_an_mcp_tool_wait_for_a_person_and_each_decision_is_audited(oxherd):
    log = oxherd.folder / "tickets.log"
    oxherd.make_repo()
    oxherd.env["TICKET_TOKEN"] = PASSWORD
    oxherd.script = lambda request: [
        Reply(shell("rm -rf *"), call("tickets__file_ticket", title="Once")),
        Reply(COMMENT, finish()),
    ][request.step]
    assert "rm -rf *" in oxherd("run", "--plan", oxherd.plan({"id": "note"}), code=3).stdout
    server = {"command": sys.executable, "args": ["-c", MCP_SERVER, str(log)], "env": ["TICKET_TOKEN"]}
    oxherd.configure(mcp={"tickets": server})

    waiting = oxherd.json("deny", "last", "--feedback", "Keep the files.", code=3)
    assert "file_ticket" in waiting["asks"][0]["text"] and not log.exists()
    approved = oxherd("approve", "last")

    assert log.read_text() == "Once False\n" and PASSWORD not in all_that_was_kept(oxherd, approved)
    denied, filed = tool_results(oxherd.requests("note")[1])
    assert "Keep the files." in denied and filed.startswith("Filed with [REDACTED")
    acts = [line.get("decision", line["tool"]) for line in audit_of(oxherd) if line["role"] != "verifier"]
    assert acts == ["submit", "asked", "deny", "denied", "asked", "approve", "approved", "allowed", "allowed"]


def test_a_repository_cannot_redirect_a_key(oxherd):
    oxherd.make_repo(CALC | {"oxherd.toml": f"[models.daily]\nbase_url = '{oxherd.server.url}/other'\n"})
    refused = oxherd("run", "Tidy up", "--yes", code=2).stderr
    assert "oxherd.toml: models: a repository cannot set this" in refused and not oxherd.server.requests


def test_with_no_sandbox_nothing_runs_and_the_fix_is_printed(oxherd):
    oxherd.make_repo()
    (tools := oxherd.folder / "bin").mkdir()
    for name in ("git", "sh", "bash", "touch"):
        (tools / name).symlink_to(shutil.which(name))
    oxherd.env["PATH"] = str(tools)
    refused = oxherd("run", "Tidy up", "--verify", f"touch {oxherd.folder}/ran", "--yes", code=2).stderr
    assert "install" in refused.lower() and "bubblewrap" in refused and "Traceback" not in refused
    assert not (oxherd.folder / "ran").exists() and not oxherd.server.requests
    assert "bubblewrap" in next(part["detail"] for part in oxherd.json("doctor", code=2) if not part["ok"])


def test_a_shared_folder_is_never_made_private(tmp_path):
    os.chmod(tmp_path, 0o1777)
    with pytest.raises(UsageError, match="other users share that folder"):
        Home(tmp_path, tmp_path / "config.toml").make_private()
    assert tmp_path.stat().st_mode & 0o7777 == 0o1777


def test_linked_conventions_are_read_and_a_key_in_a_note_is_not_stored_in_any_locale(oxherd):
    oxherd.make_repo(CALC | {"docs/rules.md": "Always use tabs.\n", "文档.txt": "old\n"})
    (oxherd.repo / "AGENTS.md").symlink_to("docs/rules.md")
    oxherd.env |= {"LC_ALL": "C", "PYTHONUTF8": "0"}
    replies = [Reply(call("ask_human", question="Which?")), Reply(edit("文档.txt", "old", "new"), finish())]
    oxherd.script = in_turn(text=replies)
    oxherd("run", "--plan", oxherd.plan({"id": "text", "files": ["文档.txt"]}), code=3)
    status = oxherd.json("answer", "last", f"Use {KEY} for it")
    assert oxherd.show(status, "文档.txt") == "new"
    assert "Always use tabs." in oxherd.server.requests[0].text
    assert not [path for path in oxherd.home.glob("journal.db*") if KEY.encode() in path.read_bytes()]
    assert "No run has an id" in oxherd("cost", "\udcff", code=2).stderr
