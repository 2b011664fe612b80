import pytest

from core.baseline import Suite
from core.results import CheckRun
from core.verdict import Tally


@pytest.mark.parametrize(
    ("command", "warned"),
    [
        ("go vet ./...", False),
        ("node_modules/.bin/tsc --noEmit", False),
        ("python -m mypy", False),
        ("mvn -o -q test-compile", False),
        ("./gradlew testClasses", False),
        ("git diff --exit-code main -- tests", False),
        ("mvn test-compile verify", True),
        ("mypy && ./run-tests", True),
        ("./typical-tests.sh", True),
    ],
)
def test_only_a_command_that_may_run_tests_is_said_to_hide_them(command, warned):
    assert bool(Suite(command, CheckRun(0, 1.0)).notes) == warned


def test_a_command_of_many_lines_is_named_by_its_first():
    script = "python3 - <<'END'\nprint(1)\nEND\n"
    assert Tally(script, 0, 1.0, None).as_text() == "`python3 - <<'END' …`: exit 0 in 1.0 s"
    assert "print" not in Suite(script, CheckRun(0, 1.0)).notes[0]
