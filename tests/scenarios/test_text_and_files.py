"""Every check reads a file as the tools do, and a change holds the files that were meant, as what they were."""

import pytest

from tests.supervisor.git.helpers import files_of
from tests.support.cli import edit, finish, in_turn, shell
from tests.support.forked import GIVE_UP, NOTES, task
from tests.support.model_server import Reply, call
from tests.support.repos import commit_files, git

TEXT = "# 旧的名字在这里\r\ncall old_name now\r\n"
ENCODED = {
    "utf-16.rc": TEXT.encode("utf-16"),
    "utf-32.rc": TEXT.encode("utf-32"),
    "unmarked.rc": TEXT.encode("utf-16-be"),
    "gb18030.rc": TEXT.encode("gb18030"),
    "nul.rc": f"{TEXT}separator = '\0'\r\n".encode(),
}
A = task("a", run="echo A > a.txt", files=["a.txt"])


@pytest.fixture(autouse=True)
def no_second_plan(oxherd):
    oxherd.configure(limits={"replans": 0})
    oxherd.script = lambda request: GIVE_UP


@pytest.mark.parametrize("pattern", ["^call old_name now$", "旧的名字"])
def test_absent_finds_text_in_every_encoding(oxherd, pattern):
    japanese = {"sjis.rc": "call old_name now\n旧的名字です\n".encode("cp932")}
    oxherd.make_repo(NOTES | ENCODED | japanese)
    oxherd.run(A | {"verify": [{"absent": pattern, "in": ["*.rc"]}]}, code=None)
    told = oxherd.requests("a")[0].text
    assert "6 lines in 6 files" in told and all(name in told for name in ENCODED | japanese)


def test_a_fan_out_finds_what_the_tools_can_edit(oxherd):
    repo = oxherd.make_repo(NOTES | ENCODED)
    edits = [edit(path, "old_name now\n", "new_name now\n") for path in ENCODED]
    oxherd.script = lambda request: Reply(*edits, finish())
    each = {"glob": "*.rc", "contains": "old_name", "batch": 9}
    status = oxherd.run(task("each", each=each), done=[{"absent": "old_name"}])
    renamed = TEXT.replace("old", "new")
    result = files_of(repo, status["branch"])
    for name, codec in {"utf-16": "utf-16", "utf-32": "utf-32", "unmarked": "utf-16-be"}.items():
        assert result[f"{name}.rc"] == renamed.encode(codec)
    assert status["subtasks"][0]["changed"] == sorted(ENCODED)


def test_a_fan_out_owns_a_call_that_is_wrapped_at_its_dot(oxherd):
    wrapped = "import client\n\nrows = (client\n    .get(1))\n"
    oxherd.make_repo(NOTES | {"rows.py": wrapped})
    oxherd.script = lambda request: Reply(edit("rows.py", ".get(", ".fetch("), finish())
    each = {"glob": "*.py", "contains": r"client\.get\("}
    status = oxherd.run(task("each", each=each), done=[{"absent": each["contains"]}])
    assert status["subtasks"][0]["changed"] == ["rows.py"]


def test_files_that_cannot_be_searched_are_named_and_fail_a_check_that_asks_for_them(oxherd):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    oxherd.make_repo(NOTES | {"names.mo": b"\0\1^a$", "rows.csv": pointer, "logo.png": b"\x89PNG\0\1"})
    oxherd.run(A, done=[{"absent": "^a$"}])
    report = oxherd("report", "last").stdout
    assert "could not search 2 files: names.mo (binary), rows.csv (stored in Git LFS)" in report
    oxherd.run(A | {"verify": [{"absent": "^a$", "in": ["a.txt", "names.mo"]}]}, code=None)
    assert "cannot search names.mo (binary)" in oxherd.requests("a")[0].text


def test_a_secret_is_refused_and_redacted_in_any_encoding(oxherd):
    token = "ghp_" + "Zk3Vb8Nq1Xw7Lr5Ty2Hd9Fs4Gc6Jm0PaUe1O"
    oxherd.make_repo(NOTES | ENCODED | {".env": "PASSWORD=q8Zr-x2Lm-77Kp\n".encode("utf-16")})
    leaking = task("a", verify=["! iconv -f utf-16 .env"])
    oxherd.script = in_turn(
        a=[
            Reply(edit("utf-16.rc", "old_name", token), finish()),
            Reply(edit("utf-16.rc", token, "new_name"), finish()),
            GIVE_UP,
        ]
    )
    oxherd.run(leaking, code=None)
    _, second, third = oxherd.requests("a")
    assert "utf-16.rc gains a secret" in second.last
    assert "PASSWORD=[REDACTED" in third.last


SHOP = NOTES | {
    "shop/__init__.py": "",
    "shop/cart.py": "TOTAL = 1\n",
    "shop/old.py": "def gone():\n    return 1\n",
}


def test_a_scratch_script_goes_and_a_module_that_is_used_stays(oxherd):
    repo = oxherd.make_repo(SHOP)
    work = """rm shop/old.py; echo 'print("trying things out")' > shop/try_it.py
        mkdir shop/fees; touch shop/fees/__init__.py; echo 'RATE = 2' > shop/fees/rates.py
        echo 'from shop.fees.rates import RATE' >> shop/cart.py"""
    oxherd.script = in_turn(a=[Reply(shell(work), finish())])
    status = oxherd.run(task("a", files=["shop/cart.py", "shop/old.py"]))
    added = git(repo, "diff", "--name-only", "--diff-filter=A", "main", status["branch"]).split()
    assert added == ["shop/fees/__init__.py", "shop/fees/rates.py"]


def linked(oxherd):
    repo = oxherd.make_repo(
        NOTES | {"README.md": "old\n", "run.sh": "#!/bin/sh\necho old\n", "docs/more.md": "x\n"}
    )
    (repo / "docs/index.md").symlink_to("../README.md")
    (repo / "run.sh").chmod(0o755)
    commit_files(repo, {})
    return repo


def test_a_link_stays_a_link_when_an_edit_goes_over_it_and_its_target(oxherd):
    repo = linked(oxherd)
    status = oxherd.run(task("a", run="sed -i s/old/new/ *.md docs/*.md", files=["*.md"]))
    assert git(repo, "diff", "--name-only", "main", status["branch"]) == "README.md"


@pytest.mark.parametrize(
    ("command", "question"),
    [
        ("sed -i s/old/new/ docs/*.md", "docs/index.md was a symbolic link and is now a file"),
        ("ln -sf a.txt README.md", "README.md was a file and is now a symbolic link"),
        ("mv README.md INTRO.md", "docs/index.md led to README.md"),
        ("mkdir site; mv docs site", "site/docs/index.md led to README.md"),
        ("sed s/old/new/ run.sh > x; mv x run.sh", "run.sh was an executable script"),
    ],
)
def test_a_change_that_a_diff_hardly_shows_is_held(oxherd, command, question):
    linked(oxherd)
    oxherd.script = in_turn(a=[Reply(finish("That is meant."))])
    status = oxherd.run(task("a", run=command), code=3)
    assert question in status["asks"][0]["text"]
    assert oxherd.json("approve", "last")["status"] == "done"


@pytest.mark.parametrize(
    ("command", "stranded"),
    [
        ("mv app core", "app/certs/server.key"),
        ("mkdir net; mv app/tls.txt net", "app/certs/server.key"),
        ("mkdir net; mv app/other.txt net", None),
    ],
)
def test_a_move_that_leaves_a_denied_file_behind_is_held(oxherd, command, stranded):
    files = {"app/tls.txt": "certs/server.key\n", "app/other.txt": "other\n", "app/certs/server.key": "k3y\n"}
    oxherd.make_repo(NOTES | files)
    oxherd.script = in_turn(a=[Reply(call("finish", summary="That is meant."))])
    status = oxherd.run(task("a", run=command), code=3 if stranded else 0)
    assert not stranded or f"{stranded} is denied" in status["asks"][0]["text"]


MONEY = "mkdir -p shop/lib; echo 'RATE = 2' > shop/lib/money.py"
USE_IT = "echo 'from shop.lib.money import RATE' >> shop/cart.py"
BUILD = "mkdir -p web/lib dist; echo built | tee web/lib/app.js dist/app.js; echo \"import './app'\" >> web/main.ts"


@pytest.mark.parametrize(
    ("files", "command", "added"),
    [
        (["shop/lib/money.py"], MONEY, ["shop/lib/money.py"]),
        (
            ["shop/lib/*"],
            f"{MONEY}; echo 1 > shop/lib/rates.csv",
            ["shop/lib/money.py", "shop/lib/rates.csv"],
        ),
        (["**"], f"{MONEY}; {USE_IT}; {BUILD}", ["shop/lib/money.py"]),
        (
            [],
            f"{MONEY}; {USE_IT}; {BUILD}; echo 'X = 1' > shop/new.py; echo x > run.log",
            ["shop/lib/money.py", "shop/new.py"],
        ),
    ],
)
def test_new_files_that_were_meant_are_kept_although_git_ignores_them(oxherd, files, command, added):
    repo = oxherd.make_repo(SHOP | {".gitignore": "lib/\ndist/\n", "web/app.ts": "\n", "web/main.ts": "\n"})
    status = oxherd.run(task("a", run=command, files=files))
    assert git(repo, "diff", "--name-only", "--diff-filter=A", "main", status["branch"]).split() == added


def test_markers_and_names_that_git_rejects_are_refused_but_a_file_about_markers_may_move(oxherd):
    conflict = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
    marker = "[REDACTED by oxherd: key or token]\n"
    oxherd.make_repo(NOTES | {"markers.md": conflict + marker})
    wrong = r"head -5 markers.md > b.txt; tail -1 markers.md > c.txt; echo x > '.git '"
    right = "git checkout -q b.txt c.txt; rm '.git '; mv markers.md manual.md"
    oxherd.script = in_turn(a=[Reply(shell(command), finish()) for command in (wrong, right)])
    status = oxherd.run(task("a", files=["**"]))
    told = oxherd.requests("a")[1].last
    assert "b.txt still holds conflict markers" in told and "c.txt holds a redaction marker" in told
    assert "git takes for .git" in told
    assert status["subtasks"][0]["changed"] == ["manual.md", "markers.md"]


def test_a_slow_pattern_over_many_files_gets_a_message(oxherd):
    oxherd.make_repo(NOTES | {f"rows/{number}.md": f"{'a' * 60}!{number}\n" for number in range(25)})
    oxherd.script = in_turn(a=[Reply(edit("rows/9.md", "!", "?"), finish()), GIVE_UP])
    slow = task("a", files=["rows"], verify=[{"absent": "(a|aa)+$"}])
    stopped = oxherd("run", "--plan", oxherd.notes_plan(slow), code=None)
    assert stopped.returncode in (1, 2, 3) and "Traceback" not in stopped.stderr
    assert "took over 5 s on rows/" in oxherd("transcript", "last").stdout
