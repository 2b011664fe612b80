"""The pages in a browser say what really became of attempts, checks, money and releases."""

import re
import threading

import pytest
from playwright.sync_api import expect

from supervisor.money import show_amount
from tests.support.cli import CALC, UNITTEST, finish, in_turn, shell, wait_until, write
from tests.support.fees import FEES, REASON, SLIPPED, examining, with_examiner
from tests.support.forked import GIVE_UP, task, writes
from tests.support.model_server import Reply, call
from tests.support.repos import git, make_repo

pytestmark = pytest.mark.xdist_group("page outcomes")
PASSES = "test -e calc.py"
NOTE = task("note", files=["note.txt"])
DEPLOY = '[deploy]\nbuild = "mkdir dist && cp note.txt dist/index.html"\nartifacts = "dist"\n'
CUT_OFF = """all => all
    .filter(each => each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().right > innerWidth)
    .map(each => each.outerHTML.slice(0, 200))"""


def assert_nothing_is_cut_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("html, nav, table, .scroll:has(table), .num, .attempts").evaluate_all(CUT_OFF) == []
    page.set_viewport_size({"width": 1280, "height": 720})


def test_each_attempt_has_its_own_outcome_and_diff_and_an_ended_run_follows_what_others_do(
    shared, served, page
):
    shared.script = in_turn(note=[writes("note.txt", "first\n")])
    run = shared.run(NOTE, verify=[PASSES], done=["grep -q s note.txt"])["id"]
    page.goto(f"{served.url}/runs/{run}/subtasks/note")
    shared.script = in_turn(note=[writes("note.txt", "second\n")])
    shared("rerun", run, "note")
    # This one lands, and then fails the final gate.
    shared.script = in_turn(note=[writes("note.txt", "third\n")], planner=[GIVE_UP])
    shared("rerun", run, "note", code=1)

    reached, released = threading.Event(), threading.Event()

    def hanging(request):
        if "fourth" in request.text:
            reached.set()
            released.wait(60)
        return Reply(write("note.txt", "fourth\n"))

    shared.script = hanging
    rerun = shared.start("rerun", run, "note")
    wait_until(reached.is_set)
    shared("cancel", run)
    released.set()
    rerun.communicate()

    outcomes = {1: "replaced", 2: "landed", 3: "undone", 4: "cancelled"}
    for (number, outcome), text in zip(outcomes.items(), ("first", "second", "third", "fourth"), strict=True):
        attempt = page.locator(f"#attempt-note-{number}")
        expect(attempt.locator("> header .chip")).to_have_text(outcome)
        expect(attempt.locator(".current")).to_have_count(int(number == 2))
        expect(attempt.locator(".own-diff tr.added")).to_contain_text(text)
    page.reload()
    expect(page.get_by_role("heading", name="Attempt 4")).to_be_in_viewport()
    assert_nothing_is_cut_on_a_phone(page)


def test_counts_and_downloads_leave_out_held_work_and_say_what_they_apply_to(shared, served, page):
    (shared.repo / "draft.txt").write_text("Uncommitted\n")
    pruned = writes("test_calc.py", CALC["test_calc.py"].partition("\n    def test_sub")[0])
    shared.script = in_turn(
        note=[writes("note.txt", "Hello\n")], prune=[pruned], last=[writes("last.txt", "Bye\n")]
    )
    subtasks = [NOTE, task("prune", after=["note"]), task("last", after=["prune"])]
    status = shared.run(*subtasks, verify=[UNITTEST], options=["--no-examine"], code=3)
    (shared.repo / "draft.txt").unlink()
    run = status["id"]
    page.goto(served.url)
    expect(page.locator(f"#run-{run}")).to_contain_text("1 of 3 landed")
    page.goto(f"{served.url}/runs/{run}")
    expect(page.locator("#budget")).to_contain_text(
        re.compile("1 of 3.*1 file changed; 1 held; 1 kept back", re.DOTALL)
    )
    expect(page.locator("#delivery")).to_contain_text(
        re.compile("leave out 2 subtasks.*uncommitted.*bundle hold that")
    )
    assert git(shared.repo, "diff", "--name-only", "main", status["branch"]).split() == [
        "draft.txt",
        "note.txt",
    ]
    assert re.findall(r"^\+\+\+ b/(.*)", served.owner.get(f"/api/runs/{run}/patch").text, re.MULTILINE) == [
        "note.txt"
    ]

    description = served.owner.get(f"/api/runs/{run}/report.md").text
    assert "leave out 2 subtasks" in description and "| `last` | kept back |" in description

    page.get_by_label("What to do instead").press("Enter")
    shared("cancel", run)
    expect(page.locator("#timeline .state")).to_have_text(["landed", "not accepted", "kept back"])
    shared("resume", run, code=3)
    shared("approve", run)
    expect(page.locator("#budget")).to_contain_text("3 of 3")
    page.goto(f"{served.url}/runs/{run}/subtasks/prune")
    expect(page.locator(".attempt > header .chip")).to_have_text("landed")


def test_only_the_check_that_failed_is_red_in_a_check_of_an_existing_change(shared, served, page):
    (shared.repo / "draft.txt").write_text("Uncommitted\n")
    checks = ("--verify", PASSES, "--verify", "test -e test_calc.py", "--done", "grep -q Committed draft.txt")
    run = shared.json("check", *checks, code=1)["id"]
    (shared.repo / "draft.txt").unlink()
    page.goto(f"{served.url}/runs/{run}")
    expect(page.locator("#checks tr:has(.verdict.failed)")).to_contain_text(["grep -q Committed"])
    expect(page.locator("#checks .verdict.failed")).to_have_count(1)
    expect(page.locator("#evidence pre")).to_contain_text("exits 1")
    expect(page.locator(".heading .chip")).to_have_text("not passed")
    assert not re.search("Planner|Subtasks|Send note|submit again|Resume", page.locator("main").inner_text())
    assert_nothing_is_cut_on_a_phone(page)


def test_the_verdict_opens_with_the_account_then_differences_and_the_examiner_has_a_transcript(
    shared, served, page
):
    folder = make_repo(shared.folder / "fees", FEES)
    shared.script = with_examiner(tidy=[writes("fees.py", SLIPPED)], examiner=examining("minor"))
    plan = shared.plan({"id": "tidy", "files": ["fees.py"]})
    run = shared.json("run", "--plan", plan, cwd=folder)["id"]
    report = shared.folder / "report.html"
    shared("report", run, "--html", "-o", report)
    for url in (report.as_uri(), f"{served.url}/runs/{run}"):
        page.goto(url)
        expect(page.locator("#evidence > header + #account")).to_contain_text("1 definition: 1 changed")
        expect(page.locator("#account + #differences td")).to_have_text(
            ["minor fee of 100", "0", "10", REASON]
        )
        expect(page.locator("#differences")).to_be_in_viewport()
        assert_nothing_is_cut_on_a_phone(page)
        page.get_by_role("link", name="The examiner's transcript").click()
        expect(page.locator(".call", has_text="run_probe")).to_be_visible()
    expect(page.locator(".attempt h2")).to_have_text("fee")

    page.get_by_label("Search transcripts").fill("for total in (99")
    page.keyboard.press("Enter")
    page.locator(".step").get_by_role("link", name="examiner").first.click()
    expect(page.locator(":target mark").first).to_be_in_viewport()
    page.goto(f"{served.url}/runs/{run}/cost")
    for by in ("role", "subtask"):
        expect(page.locator(f"#by-{by} .bars", has_text="examiner")).to_contain_text("2 calls")


def test_a_transcript_is_a_story_and_a_search_hit_deep_in_it_is_in_sight(shared, served, page):
    noisy = shell(
        r"printf '\033[31mred\033[0m\n'; seq 1000 2900; for n in $(seq 300); do echo $n > f$n.txt; done"
    )
    shared.script = in_turn(note=[Reply(noisy), Reply(finish())])
    run = shared.run(task("note", files=["*.txt"]), verify=[PASSES], options=["--no-examine"])["id"]
    page.goto(f"{served.url}/runs/{run}/subtasks/note")
    output = page.locator(".call", has_text="run_command").locator(".output")
    expect(output).to_be_hidden()
    assert "red\n1000" in output.text_content() and "1999" not in output.text_content()
    page.locator("#diff .file-list").get_by_role("link", name="f99.txt").click()
    expect(page.locator("#diff .file", has_text="f99.txt")).to_be_in_viewport()
    page.get_by_role("link", name="exact").first.click()
    expect(page.locator(".output")).to_contain_text(r"\x1b[31mred")

    page.get_by_label("Search transcripts").fill("1999")
    page.keyboard.press("Enter")
    page.locator(".step", has_text="1998").get_by_role("link", name="note").click()
    expect(page.locator(":target mark")).to_be_in_viewport()


def test_kept_steps_and_recorded_replies_are_not_paid_for_again(shared, served, page):
    usage = {"prompt_tokens": 1000, "completion_tokens": 500}  # 0.002 CNY
    steps = [
        Reply(call("read_file", path="calc.py"), usage=usage),
        Reply(write("note.txt", "Hi\n"), finish(), usage=usage),
    ]
    shared.script = in_turn(note=steps)
    plan = shared.plan(NOTE, verify=[PASSES])
    run = shared.json("run", "--plan", plan, "--no-examine")["id"]
    shared("rerun", run, "note", "--from-step", 1)
    page.goto(f"{served.url}/runs/{run}/subtasks/note")
    expect(page.locator(".attempt > header .end")).to_contain_text(
        ["0.0040 CNY", "1 step after 1 kept · 1.5k tokens · 0.0020 CNY"]
    )
    assert shared.json("cost", run)["total"] == pytest.approx(0.006)

    replayed = shared.json("replay", run)["id"]
    shared("rerun", replayed, "note")
    cost = shared.json("cost", replayed)
    assert (cost["total"], cost["recorded"]) == (pytest.approx(0.004), {"CNY": pytest.approx(0.004)})
    assert "leaves out 0.0040 CNY of recorded replies" in shared("cost", replayed).stdout
    for command, name in ((["runs"], replayed), (["status", replayed], "note")):
        rows = [line for line in shared(*command).stdout.splitlines() if line.split()[:1] == [name]]
        assert "0.0040 CNY" in rows[0]
    for path, place in (
        (f"/runs/{replayed}", "#budget"),
        (f"/runs/{replayed}/cost", ".figure"),
        ("/", f"#run-{replayed}"),
    ):
        page.goto(served.url + path)
        expect(page.locator(place)).to_contain_text(show_amount(cost["total"], "CNY"))


def test_a_rolled_back_release_is_not_shown_as_live_and_the_audit_names_who_did_it(shared, served, page):
    folder = make_repo(shared.folder / "site", {"oxherd.toml": DEPLOY})
    plans = [shared.plan(task("note", run=f"echo {text} > note.txt"), verify=["true"]) for text in "AB"]
    first, second = (shared.json("run", "--plan", plan, "--no-examine", cwd=folder)["id"] for plan in plans)
    try:
        shared("deploy", first)
        link = shared.json("deploy", second)["url"]
        page.goto(f"{served.url}/runs/{second}")
        expect(page.locator("#releases").get_by_role("link", name=link)).to_be_visible()
        shared("rollback")
        expect(page.locator("#releases")).to_contain_text(
            f"This run's release is not live. That of run {first} is."
        )
        expect(page.get_by_role("link", name=link)).to_have_count(0)
        assert_nothing_is_cut_on_a_phone(page)
    finally:
        shared("preview", "--stop", code=None)
    for run, words in (
        (first, ["Started", "Deployed", "Replaced", "Rolled local back to"]),
        (second, ["Started", "Deployed", "Rolled back"]),
    ):
        page.goto(f"{served.url}/runs/{run}/audit")
        expect(page.locator("td:last-child")).to_contain_text(words)
        assert len(set(page.locator(".who").all_text_contents())) == 1
        assert_nothing_is_cut_on_a_phone(page)
    audit = served.owner.get(f"/api/runs/{second}/audit").json()
    assert [line["tool"] for line in audit if line["role"] == "person"] == ["submit", "deploy", "rollback"]
