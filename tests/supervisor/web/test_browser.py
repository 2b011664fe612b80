"""The pages in Chromium: submit, read a transcript, rerun and compare cost."""

import re
import threading

import pytest
from playwright.sync_api import expect

from supervisor.money import show_amount
from tests.support.cli import CALC, UNITTEST, edit, finish, in_turn, write
from tests.support.model_server import Reply, call

pytestmark = pytest.mark.xdist_group("browser")
MARKUP = "</pre></textarea><img src=x onerror=alert(1)><script>alert(1)</script>"
GOAL = f"Tidy up {MARKUP}"
PLAN = {
    "done": ["grep -q 'b + a' calc.py"],
    "subtasks": [
        {"id": "swap", "instruction": f"Swap the operands. {MARKUP}", "files": ["calc.py"]},
        {"id": "说明", "instruction": "Write notes.", "files": ["*.html"]},
    ],
}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 400}}
SWAP = edit("calc.py", "a + b", "b + a")


@pytest.fixture(scope="module")
def run(shared, served, page):
    """Submitted by keyboard, approved and answered, all on pages that keep themselves current."""
    typing = threading.Event()
    replies = in_turn(
        planner=[Reply(call("submit_plan", **PLAN), usage=USAGE)],
        swap=[
            Reply(call("ask_human", question=f"Which way? {MARKUP}"), reasoning="I wonder.", usage=USAGE),
            Reply(SWAP, finish("Swapped."), text=MARKUP, usage=USAGE),
        ],
        说明=[Reply(write("<b>.html", f"{MARKUP}\u202e\n"), finish(), usage=USAGE)],
    )
    shared.script = lambda request: (request.subtask == "说明" and typing.wait(60), replies(request))[1]
    page.get_by_label("Goal").focus()
    page.keyboard.insert_text(GOAL)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.insert_text(UNITTEST)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="Proposed plan")).to_be_visible()
    page.get_by_role("button", name="Approve", exact=True).press("Enter")
    page.get_by_label("Your answer").fill("The other")
    typing.set()
    expect(page.locator(".box.landed")).to_contain_text("说明")
    # The page has changed under the cursor, and both the text and the focus are still there.
    page.keyboard.insert_text(" way round")
    page.keyboard.press("Enter")
    expect(page.locator(".facts .chip")).to_have_text("done")
    return page.url


def test_a_submitted_goal_ends_as_a_verified_branch_with_its_evidence(shared, served, page, run):
    page.goto(f"{run}?token={served.token}")
    assert page.url == run
    expect(page.get_by_role("heading", level=1)).to_have_text(GOAL)
    expect(page.locator(".box.landed")).to_have_count(2)
    expect(page.locator("#evidence tr", has_text=UNITTEST)).to_contain_text(
        re.compile(r"2 passed\s+2 passed")
    )
    expect(page.locator("#timeline")).to_contain_text("waiting for a person)")
    assert "The other way round" in shared.requests("swap")[1].last
    assert "b + a" in shared.show(served.stopped(run.rpartition("/")[2]), "calc.py")


def test_a_transcript_is_searched_and_read_down_to_the_exact_context(shared, page, run):
    page.goto(run)
    page.keyboard.press("/")
    page.keyboard.type("i WONDER\n")
    page.get_by_role("link", name="swap").click()
    expect(page.locator(".step:target")).to_contain_text("1,000 in (400 cached) · 50 out · 0.0007")
    page.keyboard.press("j")
    expect(page.locator(".step:focus")).to_contain_text(MARKUP)
    expect(page.locator(".check", has_text=UNITTEST)).to_contain_text("passed")
    expect(page.locator("#diff tr.added .w")).to_have_text("b + a")

    page.locator(".step:focus").get_by_role("link", name="Context sent").click()
    expect(page.locator("#context")).to_be_visible()
    sent = shared.requests("swap")[1].messages
    shown = page.locator("#context .step > pre").all_text_contents()
    assert [text for text in shown if not text.startswith("ask_human")] == [
        message["content"] for message in sent if message.get("content")
    ]


def test_a_rerun_with_a_hint_and_another_model_stands_beside_the_first_attempt(shared, page, run):
    shared.script = in_turn(
        swap=[Reply(write("calc.py", CALC["calc.py"].replace("a + b", "b + a  # so")), finish())]
    )
    page.goto(f"{run}/subtasks/swap")
    page.get_by_label("Hint").fill("Say why")
    page.get_by_label("Model").select_option("reasoning")
    page.get_by_role("button", name="Rerun").click()
    expect(page.locator("#timeline")).to_contain_text("landed ×2")
    expect(page.locator(".facts .chip")).to_have_text("done")
    page.locator("#plan").get_by_role("link", name="swap").click()
    first, second = page.locator(".attempt").nth(0), page.locator(".attempt").nth(1)
    expect(second).to_contain_text("reasoning-model")
    assert first.bounding_box()["y"] == second.bounding_box()["y"]
    assert "Say why" in shared.requests("swap")[-1].text


def test_two_runs_are_compared_by_cost_with_scripts_off(shared, served, browser, run):
    shared.script = in_turn(swap=[Reply(SWAP, finish(), usage=USAGE)])
    page = browser.new_page(java_script_enabled=False)
    page.goto(served.url)
    page.get_by_label("Token").fill(served.token)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_text("More options").click()
    page.get_by_label("Your own plan").fill("not TOML")
    page.get_by_role("button", name="Start run").click()
    expect(page.get_by_role("alert")).to_contain_text("The plan is not valid TOML")
    expect(page.get_by_label("Your own plan")).to_have_value("not TOML")
    with open(shared.plan({"id": "swap", "files": ["calc.py"]})) as plan:
        page.get_by_label("Your own plan").fill(plan.read())
    page.get_by_role("button", name="Start run").click()
    page.wait_for_url("**/runs/*")
    assert served.stopped("last")["status"] == "done"

    page.goto(served.url)
    for box in page.get_by_label("Compare run").all():
        box.check()
    page.get_by_role("button", name="Compare cost").click()
    totals = [
        served.owner.get(f"/api/runs/{each['id']}/cost").json()
        for each in served.owner.get("/api/runs").json()
    ]
    expect(page.locator(".figure")).to_have_text([show_amount(cost["total"], "CNY") for cost in totals])
    cached, sent = (sum(row[name] for row in totals[0]["rows"]) for name in ("cached_tokens", "input_tokens"))
    expect(page.locator(".totals")).to_contain_text(f"{cached / sent:.0%} of input cached")
    new, old = (
        bar.bounding_box()["width"]
        for bar in page.locator("#by-role .bars", has_text="coder").locator("rect").all()
    )
    coders = [next(row["cost"] for row in cost["rows"] if row["key"] == "coder") for cost in totals]
    assert new / old == pytest.approx(coders[0] / coders[1], rel=0.05)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    page.close()


def test_markup_stays_text_on_every_page_and_each_fits_a_phone(served, page, run):
    inside = [
        "",
        "/subtasks/swap",
        "/subtasks/说明",
        "/changes",
        "/roles/planner",
        "/search?q=<img",
        "/audit",
        "/cost",
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    for url in [served.url, f"{served.url}/cost", *(run + path for path in inside)]:
        page.goto(url)
        assert MARKUP in page.locator("main").text_content(), url
        assert page.locator("main img, main script").count() == 0, url
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
    page.goto(f"{run}/changes")
    expect(page.locator(".file", has_text="<b>.html")).to_contain_text(f"{MARKUP}\\u202e")
    page.set_viewport_size({"width": 1280, "height": 720})


def test_the_report_is_one_styled_file_with_the_same_views(shared, page, run):
    report = shared.folder / "report.html"
    shared("report", run.rpartition("/")[2], "--html", "-o", report)
    page.goto(report.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(GOAL)
    expect(page.locator("#timeline .lane").first).to_have_css("display", "grid")
    page.locator("#plan").get_by_role("link", name="swap").click()
    expect(page.get_by_text("I wonder.")).to_be_visible()
    assert page.locator("script, img, form, link, a:not([href^='#'])").count() == 0


def test_a_plan_is_denied_with_feedback_and_a_held_change_approved(shared, served, page):
    plan = {"subtasks": [{"id": "prune", "instruction": "Prune.", "files": ["test_calc.py"]}]}
    pruned = write("test_calc.py", CALC["test_calc.py"].partition("\n    def test_sub")[0])
    shared.script = in_turn(planner=[Reply(call("submit_plan", **plan))], prune=[Reply(pruned, finish())])
    run = shared.json("run", "Prune the tests", "--verify", UNITTEST, code=3)["id"]
    page.goto(f"{served.url}/runs/{run}")
    page.get_by_label("What to do instead").fill("Think again")
    page.keyboard.press("Enter")
    page.locator("#ask-plan-2").get_by_role("button", name="Approve", exact=True).click()
    assert "Think again" in shared.requests("planner")[-1].text
    held = page.locator(".ask", has_text="Accept these held changes?")
    expect(held).to_contain_text("test_sub")
    assert served.stopped(run)["branch"] is None
    held.get_by_role("button", name="Approve").click()
    expect(page.locator(".facts .chip")).to_have_text("done")
    assert "test_sub" not in shared.show(served.stopped(run), "test_calc.py")
