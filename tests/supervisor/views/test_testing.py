from core.results import Progress
from supervisor.views.testing import progress_in_words


def test_a_long_command_is_seen_to_be_cut():
    def shown(command):
        return progress_in_words(Progress(1, command, 120, 480, 30, 120))

    assert shown("pytest -q") == "pytest -q: 120 of 480 tests, 30 s so far, about 90 s left"
    assert shown("x" * 61).startswith("x" * 59 + "…: 120 of")
