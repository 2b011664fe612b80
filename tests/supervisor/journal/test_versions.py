"""Journals of other versions."""

import sqlite3
from contextlib import closing

import pytest

from supervisor.home import Home
from supervisor.journal.reader import Reader
from supervisor.journal.tables import state_from_events
from tests.support.forked import Forked, task
from tests.support.released_home import NAMES, restore


@pytest.fixture
def oxherd(tmp_path):
    harness = Forked(tmp_path)
    with harness.server:
        yield harness


def test_the_state_derived_from_migrated_events_is_what_the_released_version_stored(oxherd):
    restore(oxherd, "http://127.0.0.1:1")
    run_fields = [
        "status",
        "reason",
        "head",
        "base",
        "tip",
        "branch",
        "delivered",
        "replans",
        "repairs",
        "proposals",
    ]
    subtask_fields = ["id", "status", "attempts", "commit", "base", "summary", "changed", "failures", "after"]

    def stored():
        with closing(sqlite3.connect(oxherd.home / "journal.db")) as db:
            return [
                sorted(
                    db.execute(
                        f"SELECT {key}, json_extract(data, {', '.join(repr(f'$.{n}') for n in names)}) FROM {table}"
                    )
                )
                for table, key, names in (("runs", "id", run_fields), ("subtasks", "run", subtask_fields))
            ]

    before = stored()
    with closing(Reader(Home(oxherd.home, oxherd.home / "config.toml"))) as reader:
        assert stored() == before
        for run in NAMES["runs"].values():
            assert state_from_events(reader.db, run) == reader.stored_state(run)


@pytest.mark.parametrize(
    "change",
    [
        "PRAGMA user_version = 99",
        "UPDATE runs SET data = json_set(data, '$.from_the_future', 1)",
        "UPDATE events SET data = json_set(data, '$.from_the_future', 1)",
        "UPDATE events SET kind = 'from the future' WHERE kind = 'check'",
    ],
)
def test_a_journal_from_a_newer_version_gets_a_message(oxherd, change):
    oxherd.run(task("a", run="echo new > a.txt"))
    with closing(sqlite3.connect(oxherd.home / "journal.db")) as db, db:
        db.execute(change)
    assert "newer Oxherd" in oxherd("transcript", "last", "a", code=2).stderr
    for command in (["runs"], ["status"], ["report", "last"], ["rerun", "last", "a"]):
        assert "Traceback" not in oxherd(*command, code=None).stderr
