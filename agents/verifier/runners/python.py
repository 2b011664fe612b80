"""pytest and unittest, however they are started: directly, or through tox, nox, uv, Poetry or make."""

from functools import partial

from agents.verifier.runners.protocol import Probe, probe_files
from agents.verifier.runners.recorded import RecordedRunner
from core import shell

_SET_UP = """
export PYTHONPATH="$OXHERD_PROBE${PYTHONPATH:+:$PYTHONPATH}"
for oxherd_name in python python3 pytest uv poetry tox nox; do oxherd_stand_in "$oxherd_name" python.sh; done
# Only a pytest that the recorder could not reach ever sees this.
case $OXHERD_EXCHANGE in *[!A-Za-z0-9_./-]*) ;; *)
    export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }--junitxml=$OXHERD_EXCHANGE/pytest.xml" ;;
esac
"""


class PythonRunner(RecordedRunner):
    def instrument(self) -> Probe:
        files = probe_files("recorder.py", "python.sh", "oxherd_probe/*.py")
        files["sitecustomize.py"] = files.pop("recorder.py")
        return Probe(files, _SET_UP, _keeping_probe)


class Pytest(PythonRunner):
    name = "pytest"

    def is_started_by(self, command: shell.Command) -> bool:
        return command.program in ("pytest", "py.test")


class Unittest(PythonRunner):
    name = "unittest"


_keeping_probe = partial(shell.with_prefix, variable="PYTHONPATH", prefix='"$OXHERD_PROBE":')
