"""What is said of a lock file when its package manager cannot be asked, or writes another format."""

import pytest

from agents.guard.secrets import Redactor
from agents.verifier.verifier import Verifier
from tests.support.repos import make_repo, project_of
from tests.support.sandboxes import open_rig

LOCK = 'version = 3\n[[package]]\nname = "own"\nversion = "0.1"\n[[package]]\nname = "tiny"\nversion = "1"\nsource = "r"\n'
UPGRADED = {"Cargo.lock": LOCK.replace('"1"', '"2"')}
ASKED = {"Cargo.toml": '[dependencies]\ntiny = "2"\n'}


@pytest.mark.parametrize(
    ("command", "edits", "severity", "said"),
    [
        ("false", {"Cargo.lock": LOCK.replace("0.1", "0.2")}, "note", "changes no outside package"),
        ("false", UPGRADED, "hold", "could not be checked"),
        ("false", UPGRADED | ASKED, "hold", "could not be checked"),
        ("false", ASKED, "refuse", "could not be brought up to date"),
        ("true", {"Cargo.lock": LOCK.replace("= 3", "= 4")}, "note", "from format 3 to 4"),
    ],
)
async def test_only_a_lock_file_that_was_left_behind_is_refused(command, edits, severity, said, tmp_path):
    repo = make_repo(tmp_path / "repo", {"Cargo.toml": '[dependencies]\ntiny = "1"\n', "Cargo.lock": LOCK})
    project, trees, base = project_of(repo, tmp_path, lock=command)
    async with open_rig(project) as rig:
        verifier = Verifier(rig.sandbox, trees, Redactor((), (), lambda text: True), project, 60)
        (finding,) = (await verifier.check_statically(base, rig.edited(edits))).findings
    assert finding.severity == severity and said in finding.text
    assert finding.weakens == (severity == "note")
