"""Reading runs, and the commands that set up and tidy."""

import csv
import io
import json
import re
import threading
from types import SimpleNamespace

import pytest
import tomli_w
from markdown_it import MarkdownIt

from supervisor.actions.housekeeping import init
from supervisor.config import repository_settings
from tests.support.cli import CALC, Oxherd, edit, finish, in_turn, shell, wait_until, write
from tests.support.model_server import Reply
from tests.support.repos import git, make_repo

pytestmark = pytest.mark.xdist_group("views")
TRICKS = "- \x1b]0;title\x07\x1b[2J\x9b1m\u202e [red]x[/red] <img src=x> ![a](b) | **bold** `a|b` 中文"
FORMULA = "=SUM(1,2)"
USAGE = {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 600, "completion_tokens": 50}
DAILY_CALL = (400 * 1.0 + 600 * 0.1 + 50 * 2.0) / 1e6
DOLLAR_CALL = (1000 * 3.0 + 50 * 15.0) / 1e6


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """One run on a priced model, watched while it waits for a reply, and one that mixes prices."""
    oxherd, go_on = Oxherd(tmp_path_factory.mktemp("views")), threading.Event()
    oxherd.make_repo()
    unpriced = {key: value for key, value in oxherd.models["daily"].items() if key != "price"} | {
        "id": FORMULA
    }
    dollars = unpriced | {"id": "dollar-model", "price": {"currency": "USD", "input": 3.0, "output": 15.0}}
    models = oxherd.models | {"unpriced": unpriced, "dollars": dollars}
    (oxherd.home / "config.toml").write_text(tomli_w.dumps({"models": models}))
    talk = [
        Reply(text=TRICKS, usage=USAGE),
        Reply(shell(f"touch /tmp/kept; echo '{TRICKS}'"), write("a.txt", TRICKS), usage=USAGE),
        Reply(shell("ls /tmp/kept"), edit("calc.py", "def add", "# x\ndef add"), finish(TRICKS), usage=USAGE),
    ]

    def script(request):
        if request.subtask != "talk":
            return Reply(write(f"{request.subtask}.txt", "x"), finish(), usage=USAGE)
        assert request.step < 2 or go_on.wait(120)
        return in_turn(talk=talk)(request)

    oxherd.script = script
    with oxherd.server:
        running = oxherd.start(
            "run", "--plan", oxherd.plan({"id": "talk", "title": TRICKS}, goal=TRICKS), "--json"
        )
        wait_until(lambda: len(oxherd.server.requests) == 3)
        follower = oxherd.start("transcript", "last", "talk", "--follow")
        early = next(line for line in follower.stdout if "Wrote a.txt" in line)
        cleaned, forgetting = oxherd("clean"), oxherd("clean", "--forget", "last", code=2)
        go_on.set()
        status, progress = running.communicate()
        with follower:
            followed = early + follower.stdout.read()
        subtasks = [{"id": name, "model": name} for name in ("daily", "dollars", "unpriced")]
        mixed = oxherd.json("run", "--plan", oxherd.plan(*subtasks))
        priced = json.loads(status)
        yield SimpleNamespace(**locals())


def test_cached_tokens_are_priced_exactly_and_the_audit_log_adds_up(runs):
    cost = runs.oxherd.json("cost", runs.priced["id"])
    coder = cost["rows"][0]
    assert (cost["currency"], cost["total"]) == ("CNY", pytest.approx(3 * DAILY_CALL))
    counts = [coder[name] for name in ("key", "calls", "input_tokens", "cached_tokens", "output_tokens")]
    assert counts == ["coder", 3, 3000, 1800, 150]
    audit = [json.loads(line) for line in runs.oxherd("audit", runs.priced["id"]).stdout.splitlines()]
    assert [sum(line["tokens"][side] for line in audit) for side in ("in", "out")] == [3000, 150]
    tools = [line["tool"] for line in audit if line["role"] == "coder"]
    assert tools == ["(no tool)", "run_command", "write_file", "run_command", "edit_file", "finish"]
    assert any(re.search(r"\.\.\. sha256:\w{16}$", line["args_digest"]) for line in audit)


def test_an_unknown_price_is_never_zero_and_currencies_are_never_added(runs):
    cost = runs.oxherd.json("cost", runs.mixed["id"], "--by", "subtask")
    assert (cost["total"], cost["currency"]) == (None, None)
    assert cost["totals"] == pytest.approx({"CNY": DAILY_CALL, "USD": DOLLAR_CALL})
    costs = {row["key"]: row["cost"] for row in cost["rows"] if row["calls"]}
    assert costs == {
        "daily": pytest.approx(DAILY_CALL),
        "dollars": pytest.approx(DOLLAR_CALL),
        "unpriced": None,
    }
    both = (runs.priced["id"], runs.mixed["id"])
    total = next(line for line in runs.oxherd("cost", *both).stdout.splitlines() if line.startswith("total"))
    assert re.fullmatch(
        r"total +3 +3,150 +0.0017 CNY +3 +3,150 +0.00056 CNY \+ 0.003\d USD \+ unknown", total
    )
    rows = list(csv.DictReader(io.StringIO(runs.oxherd("cost", *both, "--by", "model", "--csv").stdout)))
    assert [row["run"] for row in rows] == [both[0], *[both[1]] * 3]
    assert (rows[-1]["key"], rows[-1]["cost"]) == (f"'{FORMULA}", "unknown")


def test_a_followed_transcript_goes_on_until_the_run_ends(runs):
    assert runs.followed.count("Wrote a.txt") == 1 and "Landed as" in runs.followed
    assert runs.follower.returncode == 0


def test_escape_sequences_and_markup_stay_text(runs):
    name = runs.priced["id"]
    shown = {
        command: runs.oxherd(command, name).stdout for command in ("status", "transcript", "report", "audit")
    }
    assert not re.search(
        "[\x1b\x07\x9b\u202e]", "".join([*shown.values(), runs.oxherd("runs").stdout, runs.progress])
    )
    assert (
        "\\x1b[2J" in shown["status"] and "[red]x[/red]" in shown["status"] and runs.priced["goal"] == TRICKS
    )
    page = MarkdownIt("commonmark").enable("table").render(shown["report"])
    assert page.count("[red]x[/red] &lt;img src=x&gt; ![a](b) | **bold** `a|b` 中文") == 2 and "<p>- " in page


def test_a_terminal_that_is_not_utf8_still_gets_its_answer(runs, monkeypatch):
    monkeypatch.setitem(runs.oxherd.env, "PYTHONIOENCODING", "cp437")
    assert runs.oxherd.json("status", runs.priced["id"])["goal"] == TRICKS
    assert "\\u4e2d" in runs.oxherd("status", runs.priced["id"]).stdout


@pytest.mark.parametrize("command", ["status", "cost", "transcript"])
def test_reading_a_run_imports_nothing_heavy(runs, monkeypatch, command):
    report = "import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    (runs.oxherd.folder / "sitecustomize.py").write_text(report)
    monkeypatch.setitem(runs.oxherd.env, "PYTHONPATH", str(runs.oxherd.folder))
    loaded = set(runs.oxherd(command, "last").stderr.split())
    assert "supervisor.journal.reader" in loaded
    assert not loaded & {
        "pydantic",
        "openai",
        "anthropic",
        "autogen_core",
        "docker",
        "mcp",
        "pygit2",
        "networkx",
    }


def test_clean_spares_a_running_run_and_keeps_records_and_branches(runs):
    oxherd = runs.oxherd
    assert "Projects cleaned: 0" in runs.cleaned.stdout and "Another process" in runs.forgetting.stderr
    assert "stdout:\n/tmp/kept" in runs.followed and runs.priced["status"] == "done"
    assert "Projects cleaned: 1" in oxherd("clean").stdout and not list(oxherd.home.rglob("calc.py"))
    assert "+# x" in oxherd("diff", runs.priced["id"]).stdout


def test_doctor_passes_on_a_working_machine_and_calls_no_model(runs):
    calls, parts = len(runs.oxherd.server.requests), runs.oxherd.json("doctor")
    assert {"git", "daily model", "repository"} <= {part["name"] for part in parts if part["ok"]}
    assert len(runs.oxherd.server.requests) == calls


def test_forgetting_a_projects_last_run_removes_its_data_but_not_its_branch(oxherd):
    oxherd.make_repo()
    assert "python -m pytest" in oxherd("init").stdout and "exists already" in oxherd("init", code=2).stderr
    status = oxherd.json("run", "--plan", oxherd.plan({"id": "a", "run": "echo >>calc.py"}))
    assert "Runs forgotten: 1" in oxherd("clean", "--forget", "last", "--forget", status["id"]).stdout
    assert oxherd.json("runs") == [] and not list(oxherd.home.rglob("store.git"))
    assert git(oxherd.repo, "diff", "--name-only", "main", status["branch"]) == "calc.py\noxherd.toml"


@pytest.mark.parametrize(
    ("files", "verify"),
    [
        ({"package.json": '{"scripts": {"test": "tap"}}', "setup.py": "", "a.js": ""}, ["npm test"]),
        ({"package.json": '{"directories": {"test": "t"}}', **CALC}, ["python -m pytest -q"]),
        ({"package.json": "{", "Makefile": "test: all\n"}, ["make test"]),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, []),
    ],
)
def test_init_writes_settings_that_can_be_read(tmp_path, files, verify):
    init(make_repo(tmp_path, files | {"sub/x": ""}) / "sub")
    assert repository_settings(tmp_path).verify == verify
