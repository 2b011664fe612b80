"""Wall time in suite-times, when the suite is slow and some first tries are wrong."""

import random
import re

from benchmarks.rig import Row, new_rig, require, timed
from tests.support.cli import UNITTEST, finish, write
from tests.support.model_server import Reply, call

SUBTASKS, WRONG = 40, 12
SUITE_SECONDS = 30
MODEL_SECONDS = 0.5
_OLD = "def double(number):\n    return number + number\n"
_RIGHT = "def double(number):\n    return 2 * number\n"
_WRONG = "def double(number):\n    return 3 * number\n"
_TEST = """import time
import unittest

from app import {name}


class DoubleTest(unittest.TestCase):
    def test_double(self):
        time.sleep({seconds})
        self.assertEqual({name}.double(2), 4)
"""
_NAMES = [f"part{number:02}" for number in range(SUBTASKS)]
_SUBTASKS = [{"id": name, "instruction": "Multiply by two.", "files": [f"app/{name}.py"]} for name in _NAMES]
# A script with no test runner in it, which therefore gives only an exit code.
_ONLY_AN_EXIT_CODE = "sleep 0.2; ! grep -rq '3 \\*' app"


def slow():
    """With per-test results."""
    with new_rig(_files(_OLD), _model(WRONG)) as rig:
        suite = _suite_seconds(rig)
        yield _row("40 subtasks, 30% wrong at first", 3, _run(rig).seconds, suite)
        rig.script = _model(0)
        rerun = rig.time("rerun", "last", _NAMES[7], "--hint", "Again")
        yield _row("Rerunning one subtask of that run", 1.5, rerun.seconds, suite)
    with new_rig(_files(_OLD), _model(0)) as rig:
        yield _row("40 subtasks, all right", 2.2, _run(rig).seconds, suite)
        yield _row("The same, with the baseline cached", 1.5, _run(rig).seconds, suite)


def exit_codes():
    with new_rig(_files(_OLD), _model(WRONG)) as rig:
        _run(rig, verify=[_ONLY_AN_EXIT_CODE])
        runs = len(_runs_of(rig, _ONLY_AN_EXIT_CODE))
    # The baseline, each first try, each mended one, and a second run of each failure in case it was a flake.
    one_at_a_time = 1 + SUBTASKS + 2 * WRONG
    measure = "40 subtasks, 30% wrong at first, with only an exit code: runs of the suite"
    yield Row(measure, f"under {one_at_a_time}", str(runs), runs < one_at_a_time)


def shards():
    """The first run leaves its baseline, so that the second has only the final suite to run."""
    with new_rig(_files(_OLD), _model(0)) as rig:
        rig.configure(sandbox={"commands": 4})
        _run(rig)
        whole = _runs_of(rig, UNITTEST, "baseline")[0]["seconds"]
        _run(rig)
        [sharded] = (step["seconds"] for step in _runs_of(rig, UNITTEST, "merge"))
    measured = f"{whole / sharded:.2f}x ({sharded:.1f} s, whole {whole:.1f} s)"
    yield Row(
        "The final suite in four local shards of sleeping tests",
        "at least 3x",
        measured,
        whole >= 3 * sharded,
    )


def _files(source):
    tests = {f"test_{name}.py": _TEST.format(name=name, seconds=SUITE_SECONDS / SUBTASKS) for name in _NAMES}
    return {"app/__init__.py": ""} | {f"app/{name}.py": source for name in _NAMES} | tests


def _model(wrong):
    wrong_at_first = set(random.Random(1).sample(_NAMES, wrong))

    def script(request):
        if request.role == "examiner":
            names = re.findall(r"^## changed: double in app/(\w+)\.py", request.text, re.MULTILINE)
            lines = [f"from app import {name}; print('{name}:', {name}.double(7))\n" for name in names]
            probe = call(
                "run_probe",
                files=[{"path": "probe.py", "content": "".join(lines)}],
                command="python probe.py",
            )
            return Reply(probe, call("submit_findings", findings=[], if_clean=True), delay=MODEL_SECONDS)
        source = _WRONG if request.subtask in wrong_at_first and not request.step else _RIGHT
        return Reply(write(f"app/{request.subtask}.py", source), finish(), delay=MODEL_SECONDS)

    return script


def _run(rig, **terms):
    return rig.time_run("--plan", rig.plan(*_SUBTASKS, **terms), expected=_files(_RIGHT))


def _suite_seconds(rig):
    timing = timed(["python", "-B", "-m", "unittest"], rig.repo, rig.env)
    require(timing.seconds >= SUITE_SECONDS, "the suite did not run")
    return timing.seconds


def _runs_of(rig, command, purpose=None):
    steps = rig.json("transcript", "last", "--role", "verifier")
    return [
        s for s in steps if s["command"] == command and not s["cached"] and purpose in (None, s["purpose"])
    ]


def _row(measure, most, seconds, suite):
    measured = f"{seconds / suite:.2f} ({seconds:.1f} s, the suite {suite:.1f} s)"
    return Row(f"{measure}, a slow suite: suite-times", f"at most {most}", measured, seconds <= most * suite)
