"""Forms in a browser: each acts once, or comes back with a message beside the text that was typed."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from supervisor.home import Home
from supervisor.journal.events import Answered, Noted, Told
from supervisor.journal.writer import Journal
from tests.support.cli import PRICES, in_turn
from tests.support.firefox import firefox
from tests.support.forked import GIVE_UP, submit, task, writes
from tests.support.model_server import Reply, call
from tests.support.repos import make_repo
from tests.support.served import Served, admin, tls_proxy

pytestmark = pytest.mark.xdist_group("page forms")
PASSES = "test -e calc.py"
NOTE = task("note", files=["note.txt"])
WRITTEN = writes("note.txt", "Hello\n")
CODEMOD = "\n".join(f"echo {number} >> counted.txt" for number in range(20))
TERMINAL_WORDS = re.compile(r"--[a-z]|oxherd [a-z]|Input should|Field required|Bad Request")


def awaiting_approval(shared, goal="Write a note", subtasks=(NOTE,)):
    shared.script = in_turn(planner=[submit(*subtasks)], note=[WRITTEN])
    return shared.json("run", goal, "--verify", PASSES, code=3)["id"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def status(page):
    return page.locator(".heading .chip")


def test_an_edited_plan_survives_its_mistakes_and_live_updates_and_approve_runs_it(shared, served, page):
    run = awaiting_approval(shared)
    page.goto(f"{served.url}/runs/{run}")
    page.get_by_text("Edit the plan").click()
    editor, alert = page.get_by_label("The plan, as TOML"), page.get_by_role("alert")
    edited = editor.input_value().replace("Do note.", "Be brief.")

    editor.fill(edited.replace('brief."', "brief."))
    press(page, "Run the edited plan")
    expect(alert).to_contain_text("The plan is not valid TOML")
    shared("tell", run, "From elsewhere")
    expect(page.get_by_text("You said: From elsewhere")).to_be_visible()
    expect(alert).to_be_visible()
    expect(editor).to_be_visible()
    expect(editor).to_have_value(edited.replace('brief."', "brief."))
    assert page.evaluate("location.pathname") == f"/runs/{run}"

    editor.fill(edited.replace(PASSES, "tset -e calc.py"))
    press(page, "Run the edited plan")
    expect(alert).to_contain_text("tset")
    expect(editor).to_be_visible()
    expect(editor).to_have_value(re.compile("tset.*Be brief", re.DOTALL))

    editor.fill(edited)
    press(page, "Approve")
    expect(status(page)).to_have_text("done")
    expect(page.locator("#unsent")).to_be_hidden()
    assert "Be brief." in shared.requests("note")[-1].text
    page.get_by_role("link", name="Audit").click()
    expect(page.locator("tr", has_text="Edited the plan and approved it")).to_have_count(2)


def test_the_plan_editor_keeps_its_text_in_firefox_too(shared, served, tmp_path):
    run, editor = awaiting_approval(shared), "//details[@open]/textarea"
    with firefox(tmp_path) as page:
        page.send("Navigate", url=f"{served.url}/runs/{run}?token={served.token}")
        page.click("//summary[.='Edit the plan']")
        edited = page.value(editor).replace("Do note.", "Be quick.")
        broken = edited.replace('quick."', "quick.")
        page.fill(editor, broken)
        page.click("//button[.='Run the edited plan']")
        page.find("//*[@role='alert'][contains(., 'not valid TOML')]")
        shared("tell", run, "From elsewhere")
        page.find("//p[.='You said: From elsewhere']")
        assert page.value(editor) == broken

        page.fill(editor, edited.replace(PASSES, "tset -e calc.py"))
        page.click("//button[.='Run the edited plan']")
        page.find("//*[@role='alert'][contains(., 'tset')]")
        assert re.search("tset.*Be quick", page.value(editor), re.DOTALL)

        page.fill(editor, edited)
        page.click("//button[.='Approve']")
        page.find("//*[@class='heading']//*[@class='chip done']")
    assert "Be quick." in shared.requests("note")[-1].text


def test_a_plan_is_in_sight_under_a_long_goal_and_nothing_is_dropped_or_cancelled_unasked(
    shared, served, browser
):
    goal = "\n".join(f"Line {number} of the goal." for number in range(24))
    run = awaiting_approval(shared, goal, [NOTE, task("count", run=CODEMOD)])
    page = browser.new_page(java_script_enabled=False)
    page.goto(f"{served.url}/runs/{run}?token={served.token}")
    expect(page.locator(".ask pre").first).to_have_text(re.compile(r"^\s*├─ note"))
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_in_viewport()
    page.get_by_text("The whole codemod of count").click()
    expect(page.locator(".codemod pre")).to_have_text(CODEMOD)

    feedback = page.get_by_label("What to do instead")
    feedback.fill("Smaller steps")
    press(page, "Approve")
    expect(page.get_by_role("button", name="Approve anyway")).to_be_in_viewport()
    expect(feedback).to_have_value("Smaller steps")
    for _ in range(2):
        feedback.fill("")
        feedback.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("cancels the run")
    assert shared.entries(Answered, run) == []
    press(page, "Deny and cancel the run")
    assert served.stopped(run)["status"] == "cancelled"
    page.close()


def test_an_unsent_answer_is_kept_when_another_is_sent_and_when_its_question_goes(shared, served, page):
    asking = [Reply(call("ask_human", question="Which?")), Reply(call("ask_human", question="And then?"))]
    shared.script = in_turn(left=asking, right=asking)
    run = shared.run(task("left"), task("right"), verify=[PASSES], code=3)["id"]
    page.goto(f"{served.url}/runs/{run}")
    left, right = (page.locator(".ask", has_text=f"from {name}") for name in ("left", "right"))
    right.get_by_label("Your answer").fill("The second")
    left.get_by_label("Your answer").fill("The first")
    left.get_by_role("button", name="Answer").click()
    expect(left).to_contain_text("And then?")
    expect(left.get_by_label("Your answer")).to_have_value("")
    expect(right.get_by_label("Your answer")).to_have_value("The second")

    key = right.locator("[name=ask]").input_value()
    shared("cancel", run)
    expect(page.locator("#unsent textarea")).to_have_value("The second")
    expect(page.locator("#timeline .state")).to_have_text(["stopped", "stopped"])
    press(page, "Discard")
    late = served.owner.post(f"/runs/{run}/answer", data={"ask": key, "text": "Too late"})
    assert "no longer waiting" in late.text and "Too late</textarea>" in late.text and "Timeline" in late.text
    page.get_by_role("link", name="Audit").click()
    expect(page.locator("tr", has_text="Answered a question from left")).to_contain_text("The first")


def test_a_comment_on_a_hunk_is_kept_until_it_is_sent_and_becomes_the_hint_of_a_rerun(shared, served, page):
    shared.script = in_turn(note=[WRITTEN])
    many = task("many", run="for n in $(seq 51); do echo $n > f$n.txt; done", files=["f*.txt"])
    run = shared.run(many, NOTE, verify=[PASSES], options=["--no-examine"])["id"]
    page.goto(f"{served.url}/runs/{run}/changes")
    shown = page.locator(".group tr.added td:last-child").all_text_contents()
    page.get_by_label("Comment on f1.txt").fill("For later")
    page.get_by_role("link", name="Next page").first.click()
    comment = page.get_by_label("Comment on note.txt")
    comment.fill("Be warmer")
    shown += page.locator(".group tr.added td:last-child").all_text_contents()
    assert sorted(shown) == sorted([*map(str, range(1, 52)), "Hello"])
    page.reload()
    expect(comment).to_have_value("Be warmer")
    expect(page.locator("#unsent")).to_be_hidden()

    with Journal.open(Home(shared.home, shared.home / "config.toml"), run):
        comment.press("Enter")
        expect(page.locator("form", has=comment).get_by_role("alert")).to_contain_text("still working")
    expect(comment).to_have_value("Be warmer")
    assert page.evaluate("location.pathname + location.search") == f"/runs/{run}/changes?page=2"

    shared.script = in_turn(note=[writes("note.txt", "Hello, friend\n")])
    press(page, "Rerun note")
    expect(page.locator("#timeline")).to_contain_text("landed ×2")
    assert shared.show(served.stopped(run), "note.txt") == "Hello, friend"
    assert "Be warmer" in shared.requests("note")[-1].text
    page.get_by_role("link", name="Changes", exact=True).click()
    expect(page.get_by_label("Comment on f1.txt")).to_have_value("For later")
    page.goto(f"{served.url}/runs/{run}/changes?page=2")
    expect(comment).to_have_value("")
    expect(page.locator("#unsent")).to_be_hidden()


def test_advice_goes_with_plan_again(shared, served, page):
    shared.script = in_turn(planner=[submit(NOTE)], note=[GIVE_UP])
    stalled = shared.json("run", "Write a note", "--verify", PASSES, "--yes", code=3)
    assert [ask["kind"] for ask in stalled["asks"]] == ["stalled"]
    shared.script = in_turn(planner=[submit(NOTE | {"instruction": "Be short."})], note=[WRITTEN])
    page.goto(f"{served.url}/runs/{stalled['id']}")
    page.get_by_label("Your answer").fill("Keep it short")
    press(page, "Plan again")
    expect(status(page)).to_have_text("done")
    assert "Keep it short" in shared.requests("planner")[-1].text


def test_a_form_that_is_sent_twice_acts_once_with_no_error(shared, served, page):
    shared.script = in_turn(note=[Reply(call("ask_human", question="Sure?"))])
    run = shared.run(NOTE, verify=[PASSES], code=3)["id"]

    def send_twice(path, form, **typed):
        """Two clicks can overlap, and the second can come after the first is over."""
        page.goto(f"{served.url}/runs/{run}{path}")
        fields = page.locator(f"#form-{form}").evaluate("form => Object.fromEntries(new FormData(form))")
        with ThreadPoolExecutor() as pool:
            sent = [
                pool.submit(served.owner.post, f"/runs/{run}/{form}", data=fields | typed) for _ in range(2)
            ]
        answers = [
            *(each.result() for each in sent),
            served.owner.post(f"/runs/{run}/{form}", data=fields | typed),
        ]
        assert [answer.status_code for answer in answers] == [303] * 3
        return served.stopped(run)["status"]

    page.goto(f"{served.url}/runs/{run}")
    page.get_by_label("A note for every agent").fill("Hurry")
    page.get_by_role("button", name="Send note").dblclick()
    expect(page.get_by_text("You said: Hurry")).to_have_count(1)
    send_twice("", "tell", text="Hurry")
    assert len(shared.entries(Told, run)) == 2
    assert send_twice("", "cancel") == "cancelled"
    assert send_twice("", "resume") == "waiting_human"
    shared.script = in_turn(note=[WRITTEN])
    assert send_twice("/subtasks/note", "rerun", hint="Just write it", model="reasoning") == "done"
    assert [entry.event.topic for entry in shared.entries(Noted, run) if entry.actor] == ["resume", "rerun"]
    page.goto(f"{served.url}/runs/{run}/audit")
    expect(page.locator("tr").last).to_contain_text(re.compile(r"Reran note on reasoning\s*Just write it"))


def test_a_mistyped_test_command_is_corrected_and_every_message_is_in_the_pages_words(shared, served, page):
    shared.script = in_turn(note=[WRITTEN])
    run = shared.run(NOTE, verify=[], options=["--verify", "tset -e calc.py"], code=None).get("id", "last")
    page.goto(f"{served.url}/runs/{run}")
    page.get_by_label("New budget").fill("lots")
    press(page, "Resume")
    expect(page.locator("#stopped [role=alert]")).to_contain_text("“Budget”: 'lots' is not an amount")
    expect(page.get_by_label("New budget")).to_have_value("lots")
    assert not TERMINAL_WORDS.search(page.locator("main").inner_text())

    page.get_by_role("link", name="Correct and submit again").click()
    expect(page.get_by_label("Must keep passing")).to_have_value("tset -e calc.py")
    page.get_by_label("Must keep passing").fill(PASSES)
    page.get_by_label("Model calls at once").fill("99999")
    press(page, "Start run")
    expect(page.get_by_role("alert")).to_contain_text("“Model calls at once” must be at most")
    page.get_by_label("Model calls at once").fill("")
    press(page, "Start run")
    expect(status(page)).to_have_text("done")

    done = page.url.removeprefix(served.url)
    answers = [
        *(served.owner.get(path) for path in ("/runs/none", f"{done}/steps/x", "/nowhere")),
        *(served.owner.post(f"{done}/{action}") for action in ("tell", "cancel", "approve", "rerun")),
        served.owner.post(f"{done}/rerun", data={"subtask": "note", "from_step": "9"}),
        served.owner.post("/runs"),
    ]
    for answer in answers:
        message = re.search(r'role="alert".*?</(?:p|span)>', answer.text, re.DOTALL)[0]
        assert not TERMINAL_WORDS.search(message), message


def test_signing_in_and_out_behind_a_tls_proxy(shared, browser):
    run = shared.run(task("touch", run="touch new.txt"), verify=[PASSES])["id"]
    admin(shared, "tenant", "set", "hasty", "--rate", 1)
    hasty, revoked = (admin(shared, "token", "create", "hasty", name) for name in ("dev", "leaver"))
    admin(shared, "token", "revoke", revoked.split("_")[1])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tls_proxy(shared.folder, port) as url, Served(shared, "--url", url, port=port) as served:
        page = browser.new_page(ignore_https_errors=True)

        def sign_in(token):
            page.get_by_label("Token").fill(token)
            press(page, "Sign in")

        wanted = f"{url}/runs/{run}/subtasks/touch?q=new#diff"
        page.goto(wanted)
        sign_in(revoked)
        expect(page.get_by_role("alert")).to_contain_text("has been revoked")
        sign_in(served.link)
        expect(page).to_have_url(wanted)
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in page.context.cookies()] == [(True, True)]

        page.goto(url)
        later = shared.run(task("touch", run="touch new.txt"), verify=[PASSES])["id"]
        expect(page.locator(f"#run-{later} .chip")).to_have_text("done")
        press(page, "Sign out")
        sign_in(hasty)
        page.goto(f"{url}/cost")
        expect(page.get_by_role("alert")).to_contain_text("Try again in")
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.context.cookies() == []
        page.close()
        for elsewhere in ("//127.0.0.1:1/", "/\\127.0.0.1:1", "http://127.0.0.1:1/"):
            answer = served.client().post(
                "/sign-in", params={"then": elsewhere}, data={"token": served.token}
            )
            assert answer.headers["location"] == "/"


def test_a_cap_in_two_currencies_is_named_when_it_refuses_and_resume_works_once_there_is_room(
    shared, served, browser
):
    dollars = shared.models["reasoning"] | {"price": PRICES["reasoning"] | {"currency": "USD"}}
    shared.configure(models=shared.models | {"reasoning": dollars})
    admin(
        shared, "tenant", "set", "thrifty", "--repo", make_repo(shared.folder / "thrifty", {"calc.py": "\n"})
    )
    admin(shared, "tenant", "set", "thrifty", "--cap", "0.5CNY+0.01USD")
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(f"{served.url}/?token={admin(shared, 'token', 'create', 'thrifty', 'dev')}")
    page.get_by_label("Goal").fill("Write a note")
    page.get_by_label("Must keep passing").fill(PASSES)
    page.get_by_label("Approve the plan unseen").check()
    press(page, "Start run")
    expect(page.get_by_role("alert")).to_contain_text(
        "0.0100 USD left of its spending cap of 0.5000 CNY + 0.0100 USD"
    )

    admin(shared, "tenant", "set", "thrifty", "--cap", "0.5CNY+1USD")
    dear = Reply(
        call("read_file", path="calc.py"), usage={"prompt_tokens": 1000, "completion_tokens": 249_000}
    )
    shared.script = in_turn(planner=[submit(NOTE)], note=[dear, WRITTEN])
    press(page, "Start run")
    expect(page.locator("#allowance")).to_contain_text("left of its spending cap")
    assert not TERMINAL_WORDS.search(page.locator("main").inner_text())
    press(page, "Resume")
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile("CNY left of its spending cap.*Have the cap raised")
    )

    admin(shared, "tenant", "set", "thrifty", "--cap", "5CNY+1USD")
    press(page, "Resume")
    expect(status(page)).to_have_text("done")
    for path in (page.url, f"{page.url}/cost", served.url):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(re.compile(r"CNY \+ [\d.]+ USD"))
        overflowing = (
            "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText)"
        )
        assert page.locator(".num, .tiles dd, nav, html").evaluate_all(overflowing) == []
    page.close()
    shared.configure()
