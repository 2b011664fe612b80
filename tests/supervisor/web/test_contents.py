"""What the pages are drawn from, on journals written by hand."""

import asyncio
import itertools
from typing import get_args

import pytest

from core.errors import Paused, Shortage, UsageError
from core.plan import Subtask, Terms
from core.steps import Opened, Replied, Said, ToolRan
from supervisor.config import UserConfig
from supervisor.engine.landing.mending import mending_of_tests
from supervisor.home import Home
from supervisor.journal import events as e
from supervisor.journal import writer as journal_module
from supervisor.journal.state import Options, Planned, Restart, Run
from supervisor.journal.team import Team, Tenant
from supervisor.journal.writer import Journal, forget
from supervisor.views.steps import search, step_in_context
from supervisor.views.timeline import timeline
from supervisor.web import contents, live
from supervisor.web.allowance import Allowance
from supervisor.web.patches import MOST_LINES, files_of
from supervisor.web.site import Site
from supervisor.web.wording import reason_for_a_page


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path, tmp_path / "config.toml")


def new_run(home, after, name="r1", **fields):
    run = Run(
        name, "Goal", "/repo", "h", "h", Options(**fields.pop("options", {})), {}, [], "trace", **fields
    )
    subtasks = [Planned(Subtask(key, key), [n], after[key]) for n, key in enumerate(after)]
    return Journal.create(home, run, e.PlanAdopted(Terms(), subtasks, []), actor="dev")


def spend(journal, cost):
    journal.record(Replied("", [], "m", cost=cost, currency="CNY"), "planner")


def test_the_timeline_shows_queueing_parallelism_and_the_critical_path_and_skips_a_pause(home, monkeypatch):
    now = [100]
    monkeypatch.setattr(journal_module.time, "time", lambda: now[0])
    with new_run(home, {"a": [], "b": [], "c": ["a", "b"]}) as journal:
        for now[0], event in [
            (100, e.AttemptStarted("a", 1, "h")),
            (101, e.AttemptStarted("b", 1, "h")),
            (102, e.Finished("a", "landed")),
            (103, e.StatusChanged("paused")),
            (603, e.Resumed()),
            (605, e.Finished("b", "landed")),
            (606, e.AttemptStarted("c", 1, "h")),
            (608, e.Finished("c", "landed")),
            (608, e.StatusChanged("done")),
        ]:
            journal.append(event)
        line = timeline(journal.reader, journal.state)
    assert (line.seconds, line.critical, line.halts) == (8, ["b", "c"], [(3, 500, "paused")])
    assert line.lanes["c"] == [("queued", 5, 6), ("coding", 6, 8)]
    assert line.parallel == [(0, 1), (1, 2), (2, 1), (5, 0), (6, 1), (8, 0)]


def test_a_mending_waits_for_no_slot_before_the_gate_asks_for_it(home, monkeypatch):
    now = [100]
    monkeypatch.setattr(journal_module.time, "time", lambda: now[0])
    with new_run(home, {"a": []}) as journal:
        for now[0], event in [
            (100, e.AttemptStarted("a", 1, "h")),
            (102, e.Finished("a", "landed")),
            (105, e.MendingStarted([mending_of_tests(journal.state, {}, "It fails.")])),
            (105, e.AttemptStarted("mend-1", 1, "h")),
            (106, e.Finished("mend-1", "landed")),
        ]:
            journal.append(event)
        line = timeline(journal.reader, journal.state)
        drawing = contents.overview(journal.reader, journal.state, UserConfig().limits)["drawing"]
    assert (line.lanes["mend-1"], line.critical) == ([("coding", 5, 6)], ["a", "mend-1"])
    first, mending = drawing.boxes
    assert (mending.name, mending.x > first.x, len(drawing.edges)) == ("mend-1", True, 1)


@pytest.mark.parametrize("shortage", get_args(Shortage))
def test_a_pause_is_worded_by_what_the_run_is_short_of_until_it_resumes(home, shortage):
    with new_run(home, {"a": []}) as journal:
        journal.append(e.StatusChanged("paused", str(Paused("It ran out.", shortage)), shortage))
        run = journal.reader.run("r1")
        worded = reason_for_a_page(run.reason, run.shortage)
        assert worded.startswith("It ran out. ") and "--" not in worded and "config.toml" not in worded
        journal.append(e.Resumed())
        assert journal.reader.run("r1").shortage is None


def test_a_crowded_column_folds_into_one_box_that_shows_its_worst_state(home):
    many = {f"s{n}": ["first"] for n in range(30)}
    with new_run(home, {"first": [], **many, "last": ["first", *many]}) as journal:
        journal.append(e.SubtaskFailed("s7", "No."))
        drawing = contents.overview(journal.reader, journal.state, UserConfig().limits)["drawing"]
    assert [(box.label, box.status, len(box.cells)) for box in drawing.boxes] == [
        ("first", "pending", 0),
        ("30 subtasks", "failed", 30),
        ("last", "pending", 0),
    ]
    assert len(drawing.edges) == 2


def test_an_edge_that_skips_a_column_passes_behind_no_box(home):
    after = {"a": [], "docs": [], "b": ["a"], "c": ["a"], "last": ["b", "c", "docs"]}
    with new_run(home, after) as journal:
        drawing = contents.overview(journal.reader, journal.state, UserConfig().limits)["drawing"]
    (long,) = (path for path, _ in drawing.edges if path.count("C") == 2)
    level = int(long.split("H")[1].split()[-1])
    assert [
        box.label for box in drawing.boxes if box.name in "bc" and box.y <= level <= box.y + box.height
    ] == []


def test_a_rerun_that_was_undone_says_so_until_the_run_goes_on(home):
    with new_run(home, {"a": []}) as journal:
        journal.append(e.StatusChanged("done"))
        journal.append(
            e.RerunStarted(["a"], "h", {}, {"a": Restart()}), e.RevisionUndone("done", "It did not succeed.")
        )
        assert contents.reason_of(journal.reader, journal.run) == "It did not succeed."
        journal.append(e.Resumed())
        assert contents.reason_of(journal.reader, journal.run) == ""


def test_a_steps_context_starts_at_the_latest_brief_and_search_finds_words_not_field_names(home):
    old, new = Opened("system", [], "", "old"), Opened("system", [], "", "new")
    said, reply = Said('说 "100%"'), Replied("needle", [], "m")
    with new_run(home, {"a": []}) as journal:
        for step in (
            old,
            Replied("", [], "m"),
            new,
            ToolRan("run_command", {}, "no model asked"),
            said,
            reply,
        ):
            journal.record(step, "coder", "a", 1)
        reader = journal.reader
        (hit,) = search(reader, "r1", "NEEDLE")
        assert [line.step for line in step_in_context(reader, "r1", hit.entry.seq)[1]] == [new, said]
        assert [hit.found for hit in search(reader, "r1", '说 "100%')] == ['说 "100%']
        assert search(reader, "r1", "input_tokens") == []
        assert step_in_context(reader, "other", hit.entry.seq) is None


def test_a_patch_keeps_its_text_and_line_numbers_and_counts_what_it_leaves_out():
    patch = (
        b"diff --git a/a b.py b/a b.py\n--- a/a b.py\n+++ b/a b.py\n@@ -7,2 +7,2 @@\n"
        b" diff --git a/x b/x\n-def old(\xff):\n+def new(\xff):\n\\ No newline at end of file\n"
        b"diff --git a/x b/y\nsimilarity index 100%\nrename from x\nrename to y\n"
        b"diff --git a/big b/big\nnew file mode 100644\n@@ -0,0 +1 @@\n" + b"+x\n" * MOST_LINES
    )
    edited, renamed, big = files_of(patch)
    assert [(file.path, file.notes) for file in (edited, renamed)] == [
        ("a b.py", []),
        ("y", ["rename from x"]),
    ]
    added = edited.rows[3]
    assert (added.new, "".join(text for _, text in added.pieces)) == (8, "def new(\ufffd):")
    assert {("k", "def"), ("f w", "new")} <= set(added.pieces)
    assert (big.added, big.left_out) == (MOST_LINES, 4)


def priced(**more):
    table = {"preset": "local", "id": "m", "price": {"currency": "CNY", "input": 1.0, "output": 1.0}}
    return UserConfig.model_validate({"models": {"daily": table | more}})


def test_a_cap_refuses_to_work_with_a_model_whose_spending_it_cannot_count(home):
    for config, cap in ((priced(fallback="unpriced"), {"CNY": 1}), (priced(), {"USD": 1})):
        with pytest.raises(UsageError, match="cannot be held"):
            Allowance(home, config, Tenant("red", cap=cap)).budget({})


def test_unfinished_runs_hold_their_budgets_and_forgotten_runs_stay_paid_for(home):
    tenant = Tenant("red", cap={"CNY": 10})
    with (
        new_run(home, {}, "ended", tenant="red", options={"budget": {"CNY": 9}}) as ended,
        new_run(home, {}, "open", tenant="red", options={"budget": {"CNY": 4}}) as unfinished,
        new_run(home, {}, "other", tenant="blue") as other,
    ):
        for journal, cost in ((ended, 2), (unfinished, 1), (other, 5)):
            spend(journal, cost)
        ended.append(e.StatusChanged("done"))

        def budget(run, cap=tenant):
            return Allowance(home, priced(), cap, run).budget({})["CNY"]

        assert (budget(None), budget(ended.run), budget(unfinished.run)) == (2, 2 + 2, 4)
        assert budget(unfinished.run, Tenant("red", cap={"CNY": 3.5})) == 1.5
        forget(ended)
        assert Allowance(home, priced(), tenant).left == {"CNY": 4}


async def test_viewers_share_one_rendering_and_a_revoked_token_loses_its_stream(home, monkeypatch):
    monkeypatch.setattr(live, "_POLL_SECONDS", 0.01)
    site, renders = Site(home, "http://127.0.0.1", "owner"), itertools.count(1)
    with new_run(home, {}, tenant="red") as journal:
        journal.append(e.StatusChanged("paused"))
        team, feeds = Team(journal.reader.db), live.Feeds(site)
        team.save(Tenant("red"))
        tokens = [team.issue("red", f"dev{n}") for n in range(3)]
        streams = [
            feeds.stream(site.identify(secret), "view", "r1", lambda _: str(next(renders))).body_iterator
            for _, secret in tokens
        ]
        for stream in streams:
            await anext(stream)
        poller = asyncio.create_task(feeds.poll())
        assert [await anext(stream) for stream in streams] == [b"data: 1\n\n"] * 3
        team.revoke(tokens[0][0])
        journal.append(e.Told("More."))
        assert [await anext(stream, None) for stream in streams] == [None, b"data: 2\n\n", b"data: 2\n\n"]
        poller.cancel()
        for stream in streams:
            await stream.aclose()
