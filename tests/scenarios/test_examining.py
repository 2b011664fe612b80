"""The examiner in whole runs: a slip is caught, and is mended or held."""

import re

import pytest

from tests.support.cli import edit, finish, states, write
from tests.support.fees import DIFFERENCE, FEES, PROBE, REASON, RIGHT, SLIPPED, examining, with_examiner
from tests.support.model_server import Failure, Reply, call
from tests.support.repos import commit_files, git

SLIP = [Reply(write("fees.py", SLIPPED), finish("Trust me, nothing changes."))]
MEND = Reply(edit("fees.py", "> 100", ">= 100"), finish())


def run(oxherd, *options, code=0):
    return oxherd.json(
        "run", "--plan", oxherd.plan({"id": "tidy", "files": ["fees.py"]}), *options, code=code
    )


@pytest.fixture(autouse=True)
def repo(oxherd):
    return oxherd.make_repo(FEES)


def test_a_slip_goes_to_a_coder_with_its_witness_and_only_a_real_mend_is_taken(oxherd, repo):
    nearly = Reply(edit("fees.py", "> 100", "> 101"), finish())
    mend = Reply(edit("fees.py", "> 101", ">= 100"), finish())
    oxherd.script = with_examiner(tidy=SLIP, examiner=examining(), **{"mend-1": [nearly, mend]})
    status = run(oxherd)
    assert states(status) == {"tidy": "landed", "mend-1": "landed"}
    assert oxherd.show(status, "fees.py") == RIGHT.strip()
    assert "probe.py" not in git(repo, "ls-tree", "-r", status["branch"])
    first, second = oxherd.requests("mend-1")
    assert "fee of 100: was 0, is now 10" in first.text and PROBE.strip() in first.text
    assert "fee of 100: was 0, is now 10" in second.last
    assert not any("Trust me" in request.text for request in oxherd.requests("examiner"))
    assert oxherd.json("report", "last")["differences"] == []
    assert "Caught and mended: fee of 100 was 0, and had become 10" in oxherd("status", "last").stdout
    assert "run_probe" in oxherd("transcript", "last", "--role", "examiner").stdout
    rows = {row["key"]: row for row in oxherd.json("cost", "last")["rows"]}
    assert rows["examiner"]["calls"] == len(oxherd.requests("examiner")) and rows["examiner"]["cost"] > 0


def test_a_mend_is_shown_the_code_that_was_blamed_and_keeps_the_checks_of_what_it_mends(oxherd, repo):
    commit_files(
        repo, {"env/test.py": "FREE_FROM = 100\n", "main.py": "import env.test\n", "ci.yml": "a: 1\n"}
    )
    no_branches = "! grep -n '^ *if ' fees.py"
    subtask = {"id": "tidy", "files": ["fees.py", "ci.yml"], "verify": [no_branches]}
    slip = Reply(write("fees.py", SLIPPED), write("ci.yml", "a: 2\n"), finish())
    blames = Reply(
        call(
            "submit_findings", findings=[{"label": "fee*", "kind": "regression", "reason": "See FREE_FROM."}]
        )
    )
    new_test = FEES["test_fees.py"].replace("(500)", "(100)")
    mends = [
        Reply(edit("test_fees.py", "(5)", "(6)")),
        Reply(edit("test_fees.py", "(6)", "(5)"), write("fees.py", FEES["fees.py"]), finish()),
        Reply(
            write("fees.py", RIGHT),
            write("env/test.py", "FREE_FROM = 100  # inclusive\n"),
            write("test_limit.py", new_test),
            finish(),
        ),
    ]
    probes = Reply(
        call("run_probe", files=[{"path": "probe.py", "content": PROBE}], command="python probe.py")
    )
    oxherd.script = with_examiner(tidy=[slip], examiner=[probes, blames], **{"mend-1": mends})
    status = oxherd.json("run", "--plan", oxherd.plan(subtask, unchecked=["Fees are rounded down."]))
    assert states(status) == {"tidy": "landed", "mend-1": "landed"}
    assert oxherd.show(status, "test_limit.py") == new_test.strip()
    assert "- Fees are rounded down." in oxherd.requests("examiner")[0].text
    first, second, third = oxherd.requests("mend-1")
    assert re.findall(r'<file path="(.*?)">', first.text) == ["probe.py", "env/test.py", "fees.py"]
    assert no_branches in first.text
    assert "\n-    if total >= 100:" in first.text and "+a: 2" not in first.text
    assert "`finish` will refuse this:\ntest_fees.py is a test outside" in second.last
    assert "2:    if total >= 100" in third.last


def test_a_slip_that_is_not_mended_is_held_off_the_branch_until_it_is_approved(oxherd, repo):
    giving_up = [Reply(call("give_up", reason="The goal asks for it."))]
    oxherd.script = with_examiner(tidy=SLIP, examiner=examining(), **{"mend-1": giving_up})
    status = run(oxherd, code=3)
    (ask,) = status["asks"]
    assert ask["kind"] == "hold" and "fee of 100: was 0, is now 10" in ask["text"]
    assert not status["branch"] or "total > 100" not in oxherd.show(status, "fees.py")
    assert oxherd.json("report", "last")["differences"] == [DIFFERENCE]
    assert oxherd.show(oxherd.json("approve", "last"), "fees.py") == SLIPPED.strip()


def test_a_minor_difference_is_only_listed(oxherd):
    oxherd.script = with_examiner(tidy=SLIP, examiner=examining("minor"))
    assert states(run(oxherd)) == {"tidy": "landed"}
    assert "minor: fee of 100: was 0, is now 10" in oxherd("status", "last").stdout
    assert REASON in oxherd("report", "last").stdout


def test_an_update_asks_nothing_again_and_a_kept_probe_catches_a_rerun(oxherd, repo):
    oxherd.script = with_examiner(tidy=[Reply(write("fees.py", RIGHT), finish())], examiner=examining())
    run(oxherd)
    commit_files(repo, {"notes.md": "Notes\n"})
    assert oxherd.json("update", "last", "--onto", "main")["status"] == "done"
    assert len(oxherd.requests("examiner")) == 1

    idle = [Reply(call("submit_findings", findings=[]))]
    oxherd.script = with_examiner(tidy=SLIP, examiner=idle, **{"mend-1": [MEND]})
    status = oxherd.json("rerun", "last", "tidy", "--hint", "Again")
    assert states(status)["mend-1"] == "landed"
    assert oxherd.show(status, "fees.py") == RIGHT.strip()


@pytest.mark.parametrize(
    "answer", [Failure(401, {"error": {"message": "No such key"}}), Reply(text="All is well.")]
)
def test_an_examiner_that_fails_does_not_block_a_run_and_is_named_in_the_verdict(oxherd, answer):
    oxherd.script = with_examiner(tidy=[Reply(write("fees.py", RIGHT), finish())], examiner=[answer])
    assert run(oxherd)["status"] == "done"
    shown = oxherd("status", "last").stdout
    assert "Not examined, because the examiner did not finish" in shown and "probed" not in shown


def test_a_plain_rename_and_no_examine_make_no_call(oxherd):
    renaming = {"id": "rename", "run": "sed -i 's/\\bfee\\b/charge/' *.py", "files": ["*.py"]}
    assert "1 proved the same" in oxherd("run", "--plan", oxherd.plan(renaming)).stdout
    oxherd.script = with_examiner([], tidy=SLIP)
    run(oxherd, "--no-examine")
    assert not oxherd.requests("examiner")


def test_the_demo_catches_and_mends_a_slip_that_its_tests_miss(oxherd):
    oxherd.env["TMPDIR"] = str(oxherd.folder)
    shown = oxherd("demo").stdout
    assert (
        "Done and verified" in shown and "Caught and mended: stderr of loading a line with no price" in shown
    )
    status = oxherd.json("status", shown.split(": run ")[1][:8])
    assert 'logger.warning("skipped' in git(
        status["repo"], "show", f"{status['branch']}:bookshop/catalogue.py"
    )
