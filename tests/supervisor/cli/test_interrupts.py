"""Ctrl-C, before a run has its own handler for it."""

import pytest

from tests.support.forked import NOTES, task

# Python runs this at start-up. It sends the signal when a given module is first looked for.
INTERRUPTING = """
import os, signal, sys

class Finder:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            sys.meta_path.remove(self)
            os.kill(os.getpid(), signal.SIGINT)

# A suite that was started in the background inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
"""


@pytest.mark.parametrize("module", ["typer", "supervisor.actions.submit", "supervisor.engine.driver"])
def test_it_gives_a_message_and_no_traceback(oxherd, module):
    oxherd.make_repo(NOTES)
    (oxherd.folder / "sitecustomize.py").write_text(INTERRUPTING.format(module=module))
    oxherd.env["PYTHONPATH"] = str(oxherd.folder)
    ran = oxherd("run", "--plan", oxherd.plan(task("a", run="echo new > a.txt"), verify=["true"]), code=None)
    assert "nterrupted" in ran.stderr + ran.stdout and "Traceback" not in ran.stderr
    assert ran.returncode == (3 if module.endswith("driver") else 130)
