"""A rename across a repository of any size, and a model that gets it right first time."""

import re

from tests.support.cli import edit, finish
from tests.support.model_server import Reply, call

GOAL = "Call fetch_user instead of get_user"
ABSENT = {"absent": r"users\.get_user\("}
_OLD, _NEW = "users.get_user(", "users.fetch_user("
_USERS = 'def fetch_user(key):\n    return {"key": key}\n\n\nget_user = fetch_user\n'
_HELPER = '\n\ndef step_{0}(rows):\n    """Keeps the rows above {0}."""\n    return [row for row in rows if row > {0}]\n'
_PROBE = """import importlib
for name in {names}:
    print(name + ":", importlib.import_module(name).load(7))
"""
_TEST = """import importlib
import time
import unittest


class LoadTest(unittest.TestCase):
    def test_load(self):
        time.sleep({seconds})
        for name in {names}:
            self.assertEqual(importlib.import_module(name).load(7), {{"key": 7}})
"""


class Rename:
    """`changed` of `total` modules call the old name. The suite imports a sample of them."""

    def __init__(self, changed, total=None, suite_seconds=0, in_each_folder=50):
        paths = [
            f"app/part{number // in_each_folder}/module{number}.py" for number in range(total or changed)
        ]
        self.paths = paths[:: len(paths) // changed][:changed]
        names = [path[:-3].replace("/", ".") for path in self.paths[:: max(1, changed // 16)]]
        self.before = {
            "app/users.py": _USERS,
            "test_load.py": _TEST.format(seconds=suite_seconds, names=names),
            **{path: _module(path, _NEW) for path in paths},
            **{path: _module(path, _OLD) for path in self.paths},
        }
        self.after = self.renamed(self.paths)

    def renamed(self, paths):
        return self.before | {path: _module(path, _NEW) for path in paths}

    def subtasks(self, chained=False):
        """One for each file."""
        return [
            {"id": f"s{number}", "instruction": f"{GOAL}.", "files": [path], "verify": [ABSENT]}
            | ({"after": [f"s{number - 1}"]} if chained and number else {})
            for number, path in enumerate(self.paths)
        ]


def fan_out(glob="app/**/*.py", batch=5):
    each = {"glob": glob, "contains": ABSENT["absent"], "batch": batch}
    return {"id": "callers", "instruction": f"{GOAL}.", "each": each, "verify": [ABSENT]}


def model(delay=0):
    """A coder edits the files that it was shown."""

    def script(request):
        if request.role == "planner":
            return Reply(call("submit_plan", done=[ABSENT], subtasks=[fan_out()]), delay=delay)
        if request.role == "examiner":
            return Reply(*_probe(request), delay=delay)
        shown = re.findall(r'<file path="([^"]+)">', request.text)
        return Reply(*(edit(path, _OLD, _NEW) for path in shown), finish(), delay=delay)

    return script


def _probe(request):
    """Calls each function that the examiner is shown, and ends in the same reply if none differs."""
    paths = re.findall(r"^## changed: load in (\S+)\.py", request.text, re.MULTILINE)
    content = _PROBE.format(names=[path.replace("/", ".") for path in paths])
    probe = call("run_probe", files=[{"path": "probe.py", "content": content}], command="python probe.py")
    return probe, call("submit_findings", findings=[], if_clean=True)


def _module(path, call_text):
    head = f'"""{path}"""\n\nfrom app import users\n\n\ndef load(key):\n    return {call_text}key)\n'
    return head + "".join(map(_HELPER.format, range(10)))
