"""`oxherd split`, with each branch tested again outside Oxherd."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.supervisor.git.helpers import sign_with_ssh
from tests.support.cli import UNITTEST
from tests.support.forked import task
from tests.support.repos import git, write_files

TEAMS = ("ads", "pay", "web")
SHOP = {
    ".github/CODEOWNERS": "/lib/ @org/core\n" + "".join(f"/{team}/ @org/{team}\n" for team in TEAMS),
    ".gitignore": "__pycache__\n",
    "lib/users.py": "def get_user():\n    return 1\n",
    "notes/a.txt": "a\n",
    "notes/b.txt": "b\n",
    "test_shop.py": (
        "import unittest\n\nimport ads.use\nimport pay.use\nimport web.use\n\n\n"
        "class ShopTest(unittest.TestCase):\n    def test_all(self):\n"
        "        self.assertEqual(ads.use.one() + pay.use.one() + web.use.one(), 3)\n"
    ),
    **{
        f"{team}/use.py": "from lib import users\n\n\ndef one():\n    return users.get_user()\n"
        for team in TEAMS
    },
}
RENAME = "sed -i s/get_user/fetch_user/"
USERS = [f"{team}/use.py" for team in TEAMS]
ADD = task(
    "add",
    run=f"{RENAME} lib/users.py; printf '\\n\\nget_user = fetch_user\\n' >> lib/users.py",
    files=["lib/*"],
)
CALLERS = task("callers", run=f"{RENAME} {' '.join(USERS)}", files=USERS, after=["add"])
DROP = task("drop", run="sed -i '3,$d' lib/users.py", files=["lib/*"], after=["callers"])
NOTES = task("notes", run="echo x >> notes/a.txt; mv notes/b.txt notes/c.txt", files=["notes/*"])


def result_of(oxherd, *subtasks):
    oxherd.make_repo(SHOP)
    return oxherd.run(*subtasks, verify=[UNITTEST], options=["--no-examine"])


def assert_sound(oxherd, status, slices):
    """Each passes on its branch and once merged, has the files that it names, and together they are the result."""
    clone = oxherd.folder / f"clone-{len(list(oxherd.folder.glob('clone-*')))}"
    git(oxherd.folder, "clone", "-q", str(oxherd.repo), str(clone))
    merged = []
    for one in slices:
        branch = f"origin/{one['branch']}"
        assert set(one["after"]) <= set(merged)
        git(clone, "checkout", "-q", branch)
        subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=clone, check=True, capture_output=True)
        git(clone, "checkout", "-q", "main")
        git(clone, "merge", "-q", "--no-ff", branch)
        assert git(clone, "diff", "--name-only", "HEAD~", "HEAD").split() == one["files"]
        merged.append(one["branch"])
    assert git(clone, "diff", "main", f"origin/{status['branch']}") == ""


def layout(slices):
    numbers = {one["branch"]: number for number, one in enumerate(slices)}
    return [(one["owners"], [numbers[branch] for branch in one["after"]]) for one in slices]


def test_a_rename_in_three_steps_becomes_a_slice_for_each_owner_between_two_of_the_library(oxherd):
    status = result_of(oxherd, ADD, CALLERS, DROP)
    sign_with_ssh(oxherd.repo)
    slices = oxherd.json("split", "last")["slices"]
    assert layout(slices) == [
        (["@org/core"], []),
        *(([f"@org/{team}"], [0]) for team in TEAMS),
        (["@org/core"], [1, 2, 3]),
    ]
    assert_sound(oxherd, status, slices)
    assert set(git(oxherd.repo, "log", "--format=%G?", f"main..{slices[-1]['branch']}").split()) == {"G"}
    pay = slices[2]
    assert "pay/use.py" in pay["text"] and "ads/use.py" not in pay["text"] and "1 passed" in pay["text"]
    push, create = map(shlex.split, pay["commands"])
    assert push == ["git", "push", "origin", pay["branch"]]
    assert create[:7] == ["gh", "pr", "create", "--head", pay["branch"], "--base", slices[0]["branch"]]
    assert Path(create[-1]).read_text() == pay["text"]


def test_what_cannot_pass_alone_is_joined_with_the_reason_and_the_rest_is_independent(oxherd):
    at_once = task("rename", run=f"{RENAME} */*.py", files=["*/*.py"])
    status = result_of(oxherd, at_once, NOTES)
    git(oxherd.repo, "remote", "add", "origin", "git@gitlab.example.com:org/shop.git")
    slices = oxherd.json("split", "last", "--max-files", "1")["slices"]
    assert layout(slices) == [([], []), ([], []), (["@org/ads", "@org/core", "@org/pay", "@org/web"], [])]
    assert [one["files"] for one in slices[:2]] == [["notes/a.txt"], ["notes/c.txt"]]
    assert_sound(oxherd, status, slices)
    reasons = slices[2]["reasons"]
    assert any("@org/pay" in reason and "get_user" in reason for reason in reasons)
    assert "over the limit of 1" in reasons[-1]

    branches = git(oxherd.repo, "for-each-ref")
    shown = oxherd("split", "last", "--max-files", "1").stdout
    assert f"glab mr create --yes --source-branch {slices[0]['branch']} --target-branch main" in shown
    assert git(oxherd.repo, "for-each-ref") == branches


def test_a_split_by_subtask_stacks_those_that_share_a_file_and_warns_of_uncommitted_work(oxherd):
    oxherd.make_repo(SHOP)
    write_files(oxherd.repo, {"notes/a.txt": "mine\n"})
    oxherd.run(ADD, CALLERS, DROP, verify=[UNITTEST], options=["--no-examine"])
    result = oxherd.json("split", "last", "--by", "subtask")
    assert [after for _, after in layout(result["slices"])] == [[], [0], [1]]
    assert [one["files"] for one in result["slices"]] == [["lib/users.py"], USERS, ["lib/users.py"]]
    assert "your uncommitted work" in result["notes"][0]


def test_with_no_owners_the_cut_is_by_folder_and_asking_for_owners_says_why_not(oxherd):
    paths = ["src/a/x.txt", "src/a/deep/x.txt", "src/b/x.txt", "x.txt"]
    oxherd.make_repo(dict.fromkeys(paths, "x\n"))
    oxherd.run(task("all", run=f"sed -i s/x/y/ {' '.join(paths)}", files=paths), verify=["true"])
    assert "CODEOWNERS" in oxherd("split", "last", "--by", "owner", code=2).stderr
    slices = oxherd.json("split", "last")["slices"]
    assert [one["files"] for one in slices] == [
        ["src/a/deep/x.txt", "src/a/x.txt"],
        ["src/b/x.txt"],
        ["x.txt"],
    ]


@pytest.mark.parametrize(
    ("command", "why"), [("split", "Only a verified result"), ("draft", "no held change")]
)
def test_a_failed_run_is_neither_split_nor_drafted(oxherd, command, why):
    oxherd.make_repo(SHOP)
    write_files(oxherd.repo, {"notes/a.txt": "mine\n"})
    oxherd.run(task("fail", run="false", files=["notes/*"]), verify=[UNITTEST], code=None)
    assert why in oxherd(command, "last", code=2).stderr
