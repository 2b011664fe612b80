"""The real command, forked from a process that has already imported everything, so a run costs little.

Run as a module, this is that process. It reads one JSON request a line and answers each with a number.
"""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import psutil

from supervisor.home import Home
from supervisor.journal.reader import Reader
from tests.support.cli import Oxherd, edit, finish, wait_until, write
from tests.support.model_server import Reply, call
from tests.support.repos import git
from tests.support.warm import warm_up

ROOT = Path(__file__).parents[2]
# Text files and a shell check make the cheapest run: any file that says BROKEN fails it.
NOTES = {"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n"}
SOUND = 'test -z "$(cat *.txt | grep BROKEN)"'
GIVE_UP = Reply(call("give_up", reason="Too hard."))


def task(name, **fields):
    return {"id": name, "instruction": f"Do {name}."} | fields


def submit(*subtasks, **terms):
    return Reply(call("submit_plan", subtasks=list(subtasks), **terms))


def writes(path, content, **more):
    return Reply(write(path, content), finish(**more))


def edits(path, old, new):
    return Reply(edit(path, old, new), finish())


def transition(entry):
    """A name for the kind of a journal entry."""
    event = entry.event
    details = (getattr(event, name, "") for name in ("kind", "status", "phase", "tool", "ok", "purpose"))
    return " ".join(str(part) for part in (type(event).__name__, entry.role, *details) if part != "")


class Forked(Oxherd):
    """`start` takes `kill_after`, a count of journal entries, or `spare`, the transitions not to die at."""

    def start(self, *arguments, cwd=None, **killing):
        folder = cwd or (self.repo if self.repo.exists() else self.folder)
        output = tempfile.mkdtemp(dir=self.folder)
        request = {"argv": list(map(str, arguments)), "cwd": str(folder), "env": self.env, "output": output}
        return _Child(_ask(request | killing), Path(output))

    def notes_plan(self, *subtasks, **terms):
        if not self.repo.exists():
            self.make_repo(NOTES)
        return self.plan(*subtasks, **{"verify": [SOUND]} | terms)

    def run(self, *subtasks, code=0, options=(), **terms):
        plan = self.notes_plan(*subtasks, **terms)
        # A repository of text files has no behaviour to probe.
        no_code = all(path.suffix in (".txt", ".md", ".sh") for path in self.repo.glob("[!.]*"))
        return self.json("run", "--plan", plan, *options, *["--no-examine"] * no_code, code=code)

    def entries(self, kind=object, run=None):
        reader = Reader(Home(self.home, self.home / "config.toml"))
        try:
            runs = [run] if run else [latest.id for latest in reader.runs(1)]
            return [entry for name in runs for entry in reader.entries(name) if isinstance(entry.event, kind)]
        finally:
            reader.close()

    def subjects(self, status, since="main"):
        return git(self.repo, "log", "--reverse", "--format=%s", f"{since}..{status['branch']}").splitlines()


class _Child:
    def __init__(self, pid, output):
        self.pid, self.returncode, self.output = pid, None, output
        self._process = psutil.Process(pid)

    def send_signal(self, number):
        with _asking:
            if self.returncode is None:
                os.kill(self.pid, number)

    def first_line(self):
        """Waits for it. Empty if the command ends without one."""
        stdout = self.output / "1"
        wait_until(lambda: self._has_ended() or (stdout.exists() and "\n" in stdout.read_text()))
        return stdout.read_text().partition("\n")[0]

    def _has_ended(self):
        # It is another process's child, and stays a zombie until that one is asked to reap it.
        return self._process.status() == psutil.STATUS_ZOMBIE

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def communicate(self, timeout=120):
        deadline = time.monotonic() + timeout
        while not (ended := self._has_ended()) and time.monotonic() < deadline:
            time.sleep(0.01)
        if not ended:
            self.send_signal(signal.SIGKILL)
        with _asking:
            self.returncode = _ask({"reap": self.pid})
        self.stdout, stderr = ((self.output / name).read_text() for name in ("1", "2"))
        assert ended, f"it never ended\n{stderr[-3000:]}"
        return self.stdout, stderr


_asking = threading.RLock()


@cache
def _parent():
    env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-m", "tests.support.forked"], cwd=ROOT, env=env, **pipes)
    atexit.register(process.communicate)
    return process


def _ask(request):
    with _asking:
        print(json.dumps(request), file=_parent().stdin, flush=True)
        return int(_parent().stdout.readline())


def _serve():
    warm_up()
    for request in map(json.loads, sys.stdin):
        if "reap" in request:
            answer = os.waitstatus_to_exitcode(os.waitpid(request["reap"], 0)[1])
        elif not (answer := os.fork()):
            os._exit(_command(request))
        print(answer, flush=True)


def _command(request):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (1, 2):
        os.dup2(os.open(f"{request['output']}/{number}", os.O_WRONLY | os.O_CREAT), number)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = ["oxherd", *request["argv"]]
    if "spare" in request or "kill_after" in request:
        _arm(request)
    if request["argv"][:1] == ["serve"]:
        _detach_by_forking()
    return _main()


def _main():
    from supervisor.cli.app import main

    try:
        main()
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 70


def _detach_by_forking():
    """A server has threads, so it cannot fork its runs. A copy that is made before it starts does so for it."""
    from supervisor.actions import detach

    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if not os.fork():
        ours.close()
        os._exit(_fork_runs(theirs))
    theirs.close()

    def popen(command, *, stdout, cwd, env, pass_fds, **_):
        request = {"argv": command[command.index("drive") :], "cwd": str(cwd), "env": env}
        with _asking:
            socket.send_fds(ours, [json.dumps(request).encode()], [stdout.fileno(), *pass_fds])
            assert ours.recv(1)
        return SimpleNamespace(wait=lambda: None)

    detach.subprocess = SimpleNamespace(Popen=popen, DEVNULL=subprocess.DEVNULL)


def _fork_runs(server):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that none is left a zombie
    while True:
        message, descriptors, _, _ = socket.recv_fds(server, 100_000, 2)
        if not message:
            return 0
        if not os.fork():
            server.close()
            os._exit(_drive(json.loads(message), *descriptors))
        for descriptor in descriptors:
            os.close(descriptor)
        server.send(b".")


def _drive(request, log, lock):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    for number in (1, 2):
        os.dup2(log, number)
    os.close(log)
    os.chdir(request["cwd"])
    os.environ.update(request["env"])
    # The lock has another number in this process.
    sys.argv = ["oxherd", *request["argv"][:-1], str(lock)]
    return _main()


def _arm(request):
    from supervisor.journal.writer import Journal

    heard, construct = [], Journal.__init__

    def listen(entry):
        heard.append(transition(entry))
        if heard[-1] not in request.get("spare", heard) or len(heard) == request.get("kill_after"):
            print(heard[-1], flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    def construct_and_listen(journal, *arguments):
        construct(journal, *arguments)
        journal.listeners.append(listen)

    Journal.__init__ = construct_and_listen


if __name__ == "__main__":
    _serve()
