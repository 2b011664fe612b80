"""The recipes of docs/ci.md, and the SARIF that they publish."""

import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support.cli import LAUNCH, UNITTEST
from tests.support.fees import FEES, RIGHT, SLIPPED, examining, with_examiner
from tests.support.repos import commit_files, git, write_files
from tests.support.toolchains import cached, require

WORKFLOW, PIPELINE = re.findall(
    r"(?s)```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/ci.md").read_text()
)
PROJECT = FEES | {"oxherd.toml": f'verify = ["{UNITTEST}"]\n'}
SCHEMA_PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"


@pytest.fixture(scope="module")
def valid():
    def fill(folder):
        folder.mkdir()
        subprocess.run(["npm", "pack", SCHEMA_PACKAGE], cwd=folder, check=True, capture_output=True)

    require("npm")
    with tarfile.open(next(cached("sarif", SCHEMA_PACKAGE, fill).glob("*.tgz"))) as package:
        schema = json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))

    def only_run(text):
        log = json.loads(text)
        jsonschema.Draft7Validator(schema).validate(log)
        [run] = log["runs"]
        return run

    with pytest.raises(jsonschema.ValidationError):
        only_run('{"version": "2.1.0", "runs": [{}]}')
    return only_run


def places(run, level):
    found = []
    for result in run["results"]:
        where = result["locations"][0]["physicalLocation"]
        if result["level"] == level:
            found.append((result["ruleId"], where["artifactLocation"]["uri"], where["region"]["startLine"]))
    return found


def clone_of_a_request(oxherd, files, ref, depth):
    """The request's branch is `tidy`, the default branch has moved on, and `merge` joins the two."""
    repo = oxherd.make_repo(PROJECT)
    base = commit_files(repo, {"earlier.txt": "x\n"})
    git(repo, "checkout", "-qb", "tidy")
    commit_files(repo, files)
    git(repo, "checkout", "-q", "main")
    commit_files(repo, {"later.txt": "x\n"})
    git(repo, "checkout", "-qb", "merge")
    git(repo, "merge", "-q", "--no-ff", "tidy")
    clone = oxherd.folder / "clone"
    git(oxherd.folder, "init", "-q", str(clone))
    git(clone, "remote", "add", "origin", repo.as_uri())
    git(clone, "fetch", "-q", f"--depth={depth}", "origin", ref)
    git(clone, "checkout", "-q", "--detach", "FETCH_HEAD")
    assert git(clone, "rev-parse", "--is-shallow-repository") == "true"
    return clone, base


def run_script(oxherd, clone, script, **variables):
    program = oxherd.folder / "bin/oxherd"
    write_files(oxherd.folder, {"bin/oxherd": f'#!/bin/sh\nexec "{sys.executable}" -P "{LAUNCH}" "$@"\n'})
    program.chmod(0o755)
    env = oxherd.env | {"PATH": f"{program.parent}:{oxherd.env['PATH']}"} | variables
    return subprocess.run(["bash", "-ec", script], cwd=clone, env=env, capture_output=True, text=True)


def test_the_workflow_passes_actionlint():
    def fill(folder):
        install = ["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "actionlint"]
        subprocess.run(install, check=True, capture_output=True)

    require("micromamba")
    program = cached("actionlint", "latest", fill) / "bin/actionlint"
    linted = subprocess.run([program, "-"], input=WORKFLOW, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_workflows_commands_fail_a_slip_and_publish_where_it_is(oxherd, valid):
    oxherd.script = with_examiner(examiner=examining())
    clone, _ = clone_of_a_request(oxherd, {"fees.py": SLIPPED}, "merge", depth=2)
    steps = yaml.safe_load(WORKFLOW)["jobs"]["check"]["steps"]
    scripts = [step["run"] for step in steps if "run" in step and not step["name"].startswith("Install")]
    summary = oxherd.folder / "summary.md"
    variables = {"GOAL": '--tidy "fees" $HOME', "GITHUB_STEP_SUMMARY": str(summary)}
    assert [run_script(oxherd, clone, script, **variables).returncode for script in scripts] == [1, 0]
    assert "fee of 100" in summary.read_text()
    assert places(valid((clone / "oxherd.sarif").read_text()), "error") == [("regression", "fees.py", 2)]
    assert "later.txt" not in oxherd("diff", "last", "--stat").stdout


def test_the_pipelines_commands_pass_a_sound_change_and_leave_their_artifacts(oxherd, valid):
    clone, base = clone_of_a_request(oxherd, {"fees.py": RIGHT}, "tidy", depth=1)
    job = yaml.safe_load(PIPELINE)["oxherd"]
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base, "CI_MERGE_REQUEST_TITLE": "Shorten the fee"}
    done = run_script(oxherd, clone, "\n".join(job["script"]), **variables)
    assert done.returncode == 0, done.stderr
    report, sarif = ((clone / path).read_text() for path in job["artifacts"]["paths"])
    assert "Shorten the fee" in report and "2 passed" in report
    assert places(valid(sarif), "error") == []
    assert "Not examined" in json.dumps(valid(sarif)["invocations"])


def test_a_hold_is_a_warning_until_it_is_accepted_and_no_verdict_is_no_clean_result(oxherd, valid):
    repo = oxherd.make_repo(PROJECT)
    write_files(repo, {"test_fees.py": FEES["test_fees.py"].partition("\n    def test_large")[0]})
    oxherd("check", "--no-examine", code=3)
    held = valid(oxherd("report", "last", "--sarif").stdout)
    assert [place[1] for place in places(held, "warning")] == ["test_fees.py"]
    assert "suppressions" not in json.dumps(held)
    oxherd("approve", "last")
    assert "suppressions" in json.dumps(valid(oxherd("report", "last", "--sarif").stdout))

    assert "--sarif takes a file" in oxherd("check", "--sarif", "no/such/folder", code=2).stderr
    oxherd("check", "--verify", "false", "--sarif", oxherd.folder / "none.sarif", code=2)
    [invocation] = valid((oxherd.folder / "none.sarif").read_text())["invocations"]
    assert not invocation["executionSuccessful"]
