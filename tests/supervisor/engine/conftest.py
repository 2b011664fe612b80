import pytest

from core.plan import Subtask, Terms
from supervisor.git.store import Store
from supervisor.home import Home
from supervisor.journal.events import PlanAdopted
from supervisor.journal.state import Options, Planned, Run
from supervisor.journal.writer import Journal
from tests.support.repos import git, make_repo


@pytest.fixture
def planned_run(tmp_path):
    """Opens the journal and the store of a run whose plan has these subtasks, each with those that it waits for."""
    repo, journals = make_repo(tmp_path / "repo", {"shared.txt": "start\n"}), []
    store, head = Store(tmp_path / "store.git"), git(repo, "rev-parse", "HEAD")
    store.fetch(repo, head)

    def open_run(after):
        run = Run(
            f"r{len(journals)}", "Goal", str(repo), head, head, Options(), {}, ["A", "a@example.com"], "trace"
        )
        subtasks = [Planned(Subtask(name, name), [at], after[name]) for at, name in enumerate(after)]
        home = Home(tmp_path / "home", tmp_path / "config.toml")
        journals.append(Journal.create(home, run, PlanAdopted(Terms(), subtasks, []), actor="dev"))
        return journals[-1], store

    yield open_run
    for journal in journals:
        journal.close()
