"""The real `oxherd` command, with a home of its own and a scripted model on loopback."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

from tests.support.model_server import ModelServer, Reply, call
from tests.support.repos import git, make_repo

LAUNCH = Path(__file__).parents[2] / "supervisor" / "launch.py"
KEY = "sk-test-0f3a9c1d7e5b4a68"
PRICES = {
    "daily": {"currency": "CNY", "input": 1.0, "cached": 0.1, "output": 2.0},
    "reasoning": {"currency": "CNY", "input": 8.0, "cached": 2.0, "output": 28.0},
}
CALC = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return a - b\n",
    "test_calc.py": (
        "import unittest\n\nimport calc\n\n\nclass CalcTest(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n\n"
        "    def test_sub(self):\n        self.assertEqual(calc.sub(3, 2), 1)\n"
    ),
}
UNITTEST = "python -m unittest"


def finish(summary="Done.", **more):
    return call("finish", summary=summary, **more)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def write(path, content):
    return call("write_file", path=path, content=content)


def shell(command):
    return call("run_command", command=command)


def in_turn(**replies):
    """A script from a list of replies for each subtask or role. The last of a list repeats."""

    def script(request):
        own = (
            replies.get(request.subtask)
            or replies.get(request.role)
            or [Reply(text="I have nothing to add.")]
        )
        return own[min(request.step, len(own) - 1)]

    return script


class Oxherd:
    """Set `script` to play the models, and call the object to run a command in `repo`."""

    def __init__(self, folder):
        self.folder, self.home, self.repo = folder, folder / "home", folder / "repo"
        self.script = in_turn()
        self.server = ModelServer(lambda request: self.script(request))
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder / "person"),
            "LANG": "C.UTF-8",
            "OXHERD_HOME": str(self.home),
            "TEST_MODEL_KEY": KEY,
        }
        self.home.mkdir()
        (folder / "person").mkdir()
        self.configure()

    def configure(self, protocol="openai", **tables):
        url = self.server.url + ("" if protocol == "anthropic" else "/v1")
        endpoint = {"protocol": protocol, "base_url": url, "api_key_env": "TEST_MODEL_KEY"}
        self.models = {
            name: endpoint | {"id": f"{name}-model", "price": price} for name, price in PRICES.items()
        }
        (self.home / "config.toml").write_text(tomli_w.dumps({"models": self.models} | tables))

    def make_repo(self, files=CALC):
        return make_repo(self.repo, files)

    def plan(self, *subtasks, **terms):
        """Writes a plan file outside the repository, and returns its path."""
        with tempfile.NamedTemporaryFile("w", suffix=".toml", dir=self.folder, delete=False) as file:
            filled = [{"instruction": f"Do {subtask['id']}."} | subtask for subtask in subtasks]
            file.write(tomli_w.dumps({"goal": "Tidy up", "verify": [UNITTEST], **terms, "subtasks": filled}))
        return file.name

    def start(self, *arguments, cwd=None, **options):
        command = [sys.executable, "-P", str(LAUNCH), *map(str, arguments)]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | options
        folder = cwd or (self.repo if self.repo.exists() else self.folder)
        return subprocess.Popen(command, cwd=folder, env=self.env, text=True, **streams)

    def __call__(self, *arguments, code=0, cwd=None):
        process = self.start(*arguments, cwd=cwd)
        stdout, stderr = process.communicate()
        assert code in (None, process.returncode), f"exit {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, code=0, cwd=None):
        return json.loads(self(*arguments, "--json", code=code, cwd=cwd).stdout)

    def show(self, status, path):
        return git(self.repo, "show", f"{status['branch']}:{path}")

    def requests(self, who):
        return [request for request in self.server.requests if who in (request.subtask, request.role)]


def states(status):
    return {subtask["id"]: subtask["status"] for subtask in status["subtasks"]}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
