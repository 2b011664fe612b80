import re

import pytest

from tests.support.cli import Oxherd

# These spend their time starting a JVM or a cluster, compiling Go's library or installing a tool.
# `make test-all` runs them.
_THOROUGH = re.compile(
    "|".join(
        [
            r"\[gradle\]",
            r"^test_conformance\[(maven|nextest|vitest)\]",
            r"^test_a_red_maven_module",
            r"^test_runs_tell_an_exact_comparison.*\[maven\]",
            r"^test_a_go_panic",
            r"^test_go_compiles_only",
            r"^test_go_marks_each_kind_of_branch",
            r"^test_each_runner_tells_which_changed_lines_ran\[go",
            r"^test_typescript_is_followed",
            r"^test_a_probe_shows_a_slip\[(go|typescript)\]",
            r"^test_pytest_is_reached_through",
            r"^test_every_package_of_a_workspace.*\[(pnpm|yarn)",
            r"^test_an_upgrade_is_locked.*\[(poetry|yarn-4)",
            r"^test_a_lost_cluster_pauses",
            r"^test_doctor_checks_each_node",
            r"^test_each_command_gets_a_new_private_postgresql\[ray\]",
            r"_in_firefox_too$",
        ]
    )
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _THOROUGH.search(item.name):
            item.add_marker(pytest.mark.thorough)
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture
def oxherd(tmp_path):
    harness = Oxherd(tmp_path)
    with harness.server:
        yield harness
