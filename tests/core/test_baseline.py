import pytest

from core.baseline import Suite
from core.results import CheckRun


@pytest.mark.parametrize(
    ("command", "warned"),
    [
        ("go vet ./...", False),
        ("node_modules/.bin/tsc --noEmit", False),
        ("python -m mypy", False),
        ("mypy && ./run-tests", True),
        ("./typical-tests.sh", True),
    ],
)
def test_only_a_command_that_may_run_tests_is_said_to_hide_them(command, warned):
    assert bool(Suite(command, CheckRun(0, 1.0)).notes) == warned
