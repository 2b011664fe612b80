"""Reading a result: in groups, on the Changes page, and as the patch and bundle that it offers."""

import html
import re
import tomllib

import pytest

from tests.support.cli import CALC, UNITTEST, edit, finish, in_turn, shell, write
from tests.support.fees import FEES, SLIPPED, examining, with_examiner
from tests.support.forked import Forked, edits, submit, task
from tests.support.model_server import Reply
from tests.support.repos import git, write_files
from tests.support.served import Served

TEST_SUB = "\n    def test_sub(self):\n        self.assertEqual(calc.sub(3, 2), 1)\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    oxherd = Forked(tmp_path_factory.mktemp("reviewing"))
    oxherd.make_repo(CALC | {"list.txt": "".join(f"item {n}\n" for n in range(40))})
    with oxherd.server, Served(oxherd) as served:
        yield oxherd, served


def listed_files(page):
    listing = page.partition('id="changed-files"')[2].partition("</details>")[0]
    return re.findall(r'\?path=[^"]*">([^<]*)<', listing)


def patched_files(patch):
    return re.findall(r"^diff --git a/(\S+)", patch, re.MULTILINE)


def bundled_files(oxherd, served, run):
    bundle = oxherd.folder / "result.bundle"
    bundle.write_bytes(served.owner.get(f"/api/runs/{run}/bundle").content)
    commit = git(oxherd.repo, "bundle", "unbundle", str(bundle)).split()[0]
    return git(oxherd.repo, "diff", "--name-only", "main", commit).split()


def test_a_probes_difference_leads_the_grouped_diff_and_a_rename_is_shown_once(oxherd):
    callers = {f"docs/page{n}.txt": "Prices\n\nAsk get_user first.\n\nThe end.\n" for n in range(30)}
    oxherd.script = with_examiner(examiner=examining())
    repo = oxherd.make_repo(FEES | callers)
    write_files(repo, {path: text.replace("get_", "fetch_") for path, text in callers.items()})
    write_files(repo, {"fees.py": SLIPPED})
    oxherd("check", "--verify", UNITTEST, code=1)
    lines = oxherd("diff", "last", "--grouped").stdout.splitlines()
    assert lines[1].startswith("regression: fee of 100: was 0, is now 10")
    assert lines[2:4] == ["== Where a probe showed a difference in behaviour", "@@ fees.py:2 fee"]
    assert "@@ `get_user` → `fetch_user`: 30 times in 30 files" in lines
    assert all(f"page{n}.txt:3" in "".join(lines) for n in range(30))
    assert len(lines) * 10 < len(oxherd("diff", "last").stdout.splitlines())
    stat = oxherd("diff", "last", "--stat").stdout.splitlines()
    assert stat[-2].split() == ["fees.py", "1", "3"]
    assert stat[-1] == "31 files changed, 31 lines added, 33 removed"


def test_each_hunk_leads_to_the_step_that_made_it_and_to_a_rerun_of_that_subtask(site):
    oxherd, served = site
    oxherd.script = in_turn(
        first=[
            Reply(edit("list.txt", "item 30\n", "<b>thirty</b>\n")),
            Reply(edit("list.txt", "item 20\n", "")),
            Reply(edit("list.txt", "item 10\n", "ten\nand a half\n"), finish()),
        ],
        second=[edits("list.txt", "item 0\n", "zero\nnil\nnought\n")],
    )
    run = oxherd.run(task("first"), task("second", after=["first"]), verify=[UNITTEST])["id"]
    steps = {
        entry.event.arguments["old"]: f"/runs/{run}/subtasks/{entry.subtask}#step-1-{entry.seq}"
        for entry in oxherd.entries()
        if getattr(entry.event, "tool", "") == "edit_file"
    }
    for query in ("", "?path=list.txt"):
        page = served.owner.get(f"/runs/{run}/changes{query}").text
        links = re.findall(r'href="([^"]*)">The transcript step', page)
        assert [html.unescape(link) for link in links] == [steps[f"item {n}\n"] for n in (0, 10, 20, 30)]
        assert re.findall(r'name="subtask" value="(\w+)"', page) == ["second", "first", "first", "first"]
        assert "<b>thirty" not in page and "thirty" in page
    address, anchor = steps["item 20\n"].split("#")
    assert f'id="{anchor}"' in served.owner.get(address).text
    assert served.owner.get(f"/runs/{run}/changes?path=calc.py").status_code == 404


def test_the_page_patch_and_bundle_of_a_held_run_agree_and_never_hold_what_was_denied(site):
    oxherd, served = site
    oxherd.script = in_turn(drop=[edits("test_calc.py", TEST_SUB, ""), Reply(finish("It is obsolete."))])
    subtasks = task("before", run="echo x > x.txt", files=["x.txt"]), task("drop", after=["before"])
    run = oxherd.run(*subtasks, verify=[UNITTEST], options=["--yes"], code=3)["id"]
    deciding = oxherd("diff", run)
    assert patched_files(deciding.stdout) == ["test_calc.py", "x.txt"] and "held" in deciding.stderr
    for _ in ("held", "denied"):
        page = served.owner.get(f"/runs/{run}/changes").text
        patch = served.owner.get(f"/api/runs/{run}/patch").text
        assert listed_files(page) == patched_files(patch) == bundled_files(oxherd, served, run) == ["x.txt"]
        assert "test_sub" in page.partition("Held, and not on the branch")[2]
        oxherd("deny", run, code=None)
    assert patched_files(oxherd("diff", run).stdout) == ["x.txt"]


def test_the_page_shows_what_the_bundle_holds_besides_the_runs_own_patch(site):
    oxherd, served = site
    write_files(oxherd.repo, {"list.txt": "my own work\n"})
    first = oxherd.run(task("x", run="echo x > x.txt", files=["x.txt"]), verify=[UNITTEST])["id"]
    git(oxherd.repo, "checkout", "list.txt")
    more = task("y", run="echo y > y.txt", files=["y.txt"])
    second = oxherd.run(more, verify=[UNITTEST], options=["--from", first])["id"]
    for run, own, below in ((first, "x.txt", ["list.txt"]), (second, "y.txt", ["list.txt", "x.txt"])):
        page = served.owner.get(f"/runs/{run}/changes").text
        assert listed_files(page) == patched_files(served.owner.get(f"/api/runs/{run}/patch").text) == [own]
        assert bundled_files(oxherd, served, run) == [*below, own]
        assert all(path in page.partition("What it builds on")[2] for path in below)


def test_a_transcript_drops_colour_and_folds_long_output_unless_it_is_asked_to_be_exact(oxherd):
    noisy = shell("printf '\\033[31mred\\033[0m\\n'; seq 1000 1200")
    oxherd.script = in_turn(a=[Reply(noisy), Reply(write("a.txt", "one\ntwo\n"), finish())])
    oxherd.run(task("a"), options=["--no-examine"])
    story, exact = (oxherd("transcript", "last", "a", *more).stdout for more in ([], ["--exact"]))
    assert "\nred\n1000\n" in story and "\n1200\n" in story and "\n1100\n" not in story
    assert "lines folded: see them with --exact" in story and "  content:\n    one\n    two\n" in story
    assert "\\x1b[31mred" in exact and "\n1100\n" in exact and "folded" not in exact
    results = [step["result"] for step in oxherd.json("transcript", "last", "a") if step["kind"] == "tool"]
    assert "\x1b[31mred" in results[0] and "\n1100\n" in results[0]


def test_a_plan_shows_the_start_of_a_long_codemod_and_the_command_that_shows_the_rest(oxherd):
    codemod = "".join(f"echo {number} >> a.txt\n" for number in range(40))
    oxherd.make_repo()
    oxherd.script = in_turn(planner=[submit(task("a", run=codemod, files=["a.txt"]), verify=[UNITTEST])])
    shown = oxherd("run", "Count", code=3).stdout
    assert "echo 7 " in shown and "echo 8 " not in shown and "32 more lines will also run" in shown
    command = re.search(r"oxherd (status \w+ --plan)", shown)[1]
    assert tomllib.loads(oxherd(*command.split()).stdout)["subtasks"][0]["run"].strip() == codemod.strip()
