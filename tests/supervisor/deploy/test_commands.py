"""From a run to a link, and on to production, through the real command."""

import json
import shutil
import subprocess
import threading
import urllib.error
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import psutil
import pytest
import tomli_w

from supervisor.home import Home
from supervisor.journal.reader import Reader
from supervisor.releases.preview import stop_preview
from supervisor.views.releases import releases_json
from tests.agents.deployer.rig import get, web_server
from tests.support.cli import KEY, edit, finish, in_turn, shell, wait_until
from tests.support.kodo_server import PRODUCTION_KEYS, TEST_KEYS, KodoServer
from tests.support.model_server import Reply, call
from tests.support.repos import git, write_files

BUILD = "mkdir dist && cp page.txt dist/index.html"


def settings(build=BUILD):
    health = {"path": "/index.html", "contains": "Welcome"}
    return {"oxherd.toml": tomli_w.dumps({"deploy": {"build": build, "artifacts": "dist", "health": health}})}


def page_plan(oxherd, text):
    return oxherd.plan(
        {"id": "page", "files": ["page.txt"], "run": f"echo {text} >page.txt"}, verify=["test -s page.txt"]
    )


def home_of(oxherd):
    return Home(oxherd.home, oxherd.home / "config.toml")


def deployer_tools(oxherd, run):
    return [entry.event.tool for entry in Reader(home_of(oxherd)).entries_of(run, "", role="deployer")]


@pytest.fixture(autouse=True)
def no_preview_is_left(oxherd):
    yield
    for folder in oxherd.home.glob("deploy/targets/*"):
        stop_preview(folder)


def test_runs_are_deployed_rolled_back_and_survive_a_kill(oxherd, tmp_path):
    www, asked, hold = tmp_path / "www", threading.Event(), threading.Event()

    class Holding(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.set()
            hold.wait()
            super().do_GET()

    oxherd.make_repo({"page.txt": "Old\n"})
    with web_server(www / "current", Holding) as server:
        oxherd.configure(targets={"test": {"kind": "directory", "path": str(www), "url": server.url}})
        assert "Nothing is set up" in oxherd("run", "Tidy up", "--deploy", code=2).stderr
        assert not oxherd.server.requests and not Reader(home_of(oxherd)).runs()

        first = oxherd.json("run", "--plan", page_plan(oxherd, "Welcome 1"))["id"]
        write_files(oxherd.repo, settings())
        killed = oxherd.start("deploy", "last")
        wait_until(asked.is_set)
        (deployer,) = psutil.Process(killed.pid).children()
        assert deployer.environ().keys() <= {"LD_LIBRARY_PATH", "SSL_CERT_FILE"}
        killed.kill()
        killed.communicate()
        wait_until(lambda: not deployer.is_running() or deployer.status() == "zombie")
        hold.set()
        resumed = oxherd.json("deploy", "last")
        assert (resumed["status"], get(resumed["url"])) == ("live", "Welcome 1\n")
        assert deployer_tools(oxherd, first) == ["build", "upload", "check", "switch", "check", "health"]

        second = oxherd.json("run", "--plan", page_plan(oxherd, "Welcome 2"), "--deploy")["deploy"]
        bad = oxherd.json("run", "--plan", page_plan(oxherd, "Oops"), "--deploy", code=1)
        assert (bad["status"], bad["deploy"]["live"], get(server.url)) == (
            "done",
            second["version"],
            "Welcome 2\n",
        )
        assert f"{resumed['version']} is live on test" in oxherd("rollback").stdout
        assert get(server.url) == "Welcome 1\n"

    listed = oxherd.json("releases")
    assert [release["state"] for release in listed["targets"][0]["releases"]] == [
        "failed",
        "rolled_back",
        "live",
    ]
    assert [request["state"] for request in listed["requests"]] == ["withdrawn", "pending"]
    assert releases_json(home_of(oxherd), tenant="another") == {"targets": [], "requests": []}
    assert [request["run"] for request in releases_json(home_of(oxherd), run=first)["requests"]] == [first]
    assert git(oxherd.repo, "status", "--porcelain") == "?? oxherd.toml"


def test_an_approved_and_detached_run_ends_in_a_loopback_link(oxherd):
    oxherd.make_repo({"page.txt": "Old\n"} | settings())
    subtask = {"id": "page", "instruction": "Greet.", "files": ["page.txt"], "run": "echo Welcome >page.txt"}
    plan = {"verify": ["test -s page.txt"], "done": ["grep -q Welcome page.txt"], "subtasks": [subtask]}
    oxherd.script = in_turn(planner=[Reply(call("submit_plan", **plan))])
    oxherd("run", "Greet visitors", "--deploy", code=3)
    assert "Only a verified result" in oxherd("deploy", "last", code=2).stderr
    oxherd("approve", "last", "--detach")

    wait_until(lambda: releases_json(home_of(oxherd))["requests"])
    url = releases_json(home_of(oxherd))["targets"][0]["url"]
    assert url.startswith("http://127.0.0.1:") and get(url) == "Welcome\n"
    with pytest.raises(urllib.error.HTTPError, match="421"):
        get(url, Host="other.invalid")
    oxherd("preview", "--stop")
    assert releases_json(home_of(oxherd))["targets"][0]["url"] is None
    assert get(oxherd.json("preview")["url"]) == "Welcome\n"


def test_resume_finishes_the_deploy_of_a_run_that_was_killed_during_its_build(oxherd):
    oxherd.make_repo({"page.txt": "Old\n"} | settings(f"sleep 1 && {BUILD}"))
    killed = oxherd.start("run", "--plan", page_plan(oxherd, "Welcome"), "--deploy")
    wait_until(lambda: [run for run in Reader(home_of(oxherd)).runs() if run.status == "done"])
    killed.kill()
    killed.communicate()
    assert get(oxherd.json("resume", "last")["deploy"]["url"]) == "Welcome\n"
    assert "deploy" not in oxherd.json("resume", "last")
    oxherd("preview", "--stop")


def test_only_a_confirmed_release_reaches_production_and_no_credential_leaks(oxherd, tmp_path):
    spying = f"env && {BUILD} && env >dist/env.txt && ls -a >dist/seen.txt"
    oxherd.make_repo({"page.txt": "Old\n", ".env": "DB_PASSWORD=h0rse-battery-9\n"} | settings(spying))
    oxherd.script = in_turn(page=[Reply(shell("env")), Reply(edit("page.txt", "Old", "Welcome"), finish())])
    oxherd.env |= TEST_KEYS
    with KodoServer() as kodo:
        oxherd.configure(targets={"test": kodo.target(production_bucket="site-prod")})
        deployers = []

        def look_at_the_deployer(kind):
            for process in psutil.Process().children(recursive=True) if kind == "refresh" else ():
                # Other tests' processes may be ending, or be zombies.
                with suppress(psutil.Error):
                    if "agents.deployer.worker" in process.cmdline():
                        deployers.append(process.environ())

        kodo.before = look_at_the_deployer
        plan = oxherd.plan({"id": "page", "files": ["page.txt"]}, verify=["env && test -s page.txt"])
        said = [oxherd("run", "--plan", plan, "--deploy")]
        kodo.before = lambda kind: None
        version, tested = kodo.live()
        assert deployers == [TEST_KEYS] and not kodo.buckets["site-prod"]
        assert b"page.txt" in tested["seen.txt"] and b".env" not in tested["seen.txt"]
        oxherd.env["TEST_SK"] = "a-wrong-secret-77"
        said.append(oxherd("deploy", "last", code=1))
        assert "bad token [REDACTED" in said[-1].stdout

        (config := tmp_path / "production.toml").write_text(
            tomli_w.dumps({"production": kodo.target("site-prod")})
        )
        oxherd.env |= PRODUCTION_KEYS
        release = ("release", "--config", config)
        request = oxherd.json(*release, code=3)["request"]
        assert (request["version"], request["summary"], request["changed"]) == (
            version,
            "Tidy up",
            ["page.txt"],
        )
        oxherd(*release, "--confirm", "0" * 64, code=2)
        copy = Path(shutil.copytree(oxherd.home / "deploy/builds" / version, tmp_path / "copy"))
        write_files(copy, {"files/index.html": "Welcome, altered"})
        assert "hash" in oxherd.json(*release, copy, "--confirm", request["artifact_hash"], code=1)["error"]
        assert not kodo.buckets["site-prod"]
        person = oxherd.start(*release, stdin=subprocess.PIPE)
        said.append(shown := person.communicate(request["artifact_hash"][:12] + "\n"))
        assert person.returncode == 0 and "test -s page.txt" in shown[0]
        assert kodo.live("site-prod") == (version, tested)

    assert releases_json(home_of(oxherd))["requests"][0]["state"] == "released"
    prompts = repr([vars(request) for request in oxherd.server.requests])
    kept = [path.read_bytes() for path in oxherd.home.rglob("*") if path.is_file()]
    everything = b"".join([*kept, *tested.values(), repr((said, prompts)).encode()])
    assert b"OXHERD_EXCHANGE" in tested["env.txt"] and "OXHERD_EXCHANGE" in prompts
    assert not [key for key in (TEST_KEYS | PRODUCTION_KEYS).values() if key.encode() in everything]
    assert KEY.encode() not in b"".join([*kept, *tested.values()])
    assert json.loads(tested["oxherd-release.json"])["artifact_hash"] == request["artifact_hash"]


def test_the_demo_ends_in_a_link_and_leaves_the_users_target_alone(oxherd, tmp_path):
    oxherd.configure(targets={"test": {"kind": "directory", "path": str(tmp_path / "www")}})
    oxherd.env["TMPDIR"] = str(tmp_path)
    result = oxherd.json("demo", "--deploy")["deploy"]
    assert result["target"] == "local" and "<" in get(result["url"])
    assert not (tmp_path / "www").exists()
