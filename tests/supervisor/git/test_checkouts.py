"""Repositories as people really have them, through the real command."""

import subprocess
import sys

import pytest

from tests.supervisor.git.helpers import PATIENT, files_of, fingerprint, tool_results
from tests.support.cli import CALC, UNITTEST, edit, finish, in_turn, shell, states, write
from tests.support.model_server import Reply, call
from tests.support.repos import commit_files, git, make_repo, write_files

PEM = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA7bq9Zx1Lk2Vw8sTn4Hc6Yd0PmJf3RgUa5EoWiX\n" * 4
PEM += "-----END RSA PRIVATE KEY-----\n"
ENCODED = {
    "crlf.txt": b"old one\r\nold two\r\nend\r\n",
    "mixed.txt": b"old one\r\nold two\nend\r\n",
    "bom.txt": b"\xef\xbb\xbfold one\nold two\n",
    "gbk.txt": "# 中文注释内容\r\nold one\r\nold two\r\n".encode("gbk"),
    "latin.txt": b"caf\xe9\nold one\nold two",
}
ODD_NAMES = ["a b.txt", 'it\'s "x".txt', "{{ name }}.txt", "文档/说明.txt", "-rf.txt", "[id]/$(x).txt"]
UNDECODABLE = "caf\udce9/r\udce9sum\udce9.txt"
AWKWARD = {
    **CALC,
    **ENCODED,
    **dict.fromkeys([*ODD_NAMES, UNDECODABLE], "old\n"),
    "template.py": "def {{ old }}(:\n",
    "nested.py": "class A:\n    def f(self):\n        x = 1\n        return x\n\n    def g(self):\n        x = 1\n",
    "tests/keys_test.py": f'OLD = """{PEM}"""\nSIZE = 1\n',
    "tests/server.pem": PEM,
}


def plant_failing_hooks(git_folder, witness):
    for name in ("pre-commit", "post-checkout", "post-index-change", "reference-transaction", "pre-auto-gc"):
        write_files(git_folder, {f"hooks/{name}": f"#!/bin/sh\ntouch {witness}\nexit 1\n"})
        (git_folder / "hooks" / name).chmod(0o755)


def test_odd_encodings_names_and_fixtures_are_edited_like_any_other_file(oxherd):
    repo = oxherd.make_repo(AWKWARD)
    (repo / "crlf.txt").chmod(0o755)
    git(repo, "commit", "-qam", "Make it executable")
    git(repo, "config", "core.autocrlf", "true")
    write_files(oxherd.repo, {"oxherd.toml": "format = 'ls -- {files}'\n"})
    oxherd.configure(limits=PATIENT)
    names = [*ENCODED, *ODD_NAMES, "template.py", "nested.py", "tests", "caf*/**"]
    misses = Reply(edit("nested.py", "x = 1", "x = 2"), edit("nested.py", "x = 11\n  return y", ""), finish())
    edits = Reply(
        *(edit(path, "old one\nold two", "new one\nnew two") for path in ENCODED),
        *(edit(path, "old", "new") for path in [*ODD_NAMES, "template.py"]),
        edit("nested.py", "x = 1\nreturn x", "y = 1\nreturn y"),
        edit("tests/keys_test.py", "OLD", "NEW"),
        call("move_lines", path="tests/keys_test.py", start=1, end=7, to="tests/keys.py"),
        call("search", pattern="^old$"),
        shell("sed -i s/old/new/ caf*/*; git mv tests/server.pem tests/tls.pem"),
        finish(),
    )
    subtask = {"id": "renew", "instruction": "Say new.", "files": names}
    done = [{"absent": "old", "in": ["**/*.txt"]}]
    oxherd.script = in_turn(
        planner=[Reply(call("submit_plan", subtasks=[subtask], done=done))], renew=[misses, edits]
    )

    status = oxherd.json("run", "Say new", "--verify", UNITTEST, "--yes", cwd=repo / "文档")

    twice, nowhere, not_run = tool_results(oxherd.requests("renew")[1])
    assert (
        "matches 2 times, at lines 3, 7" in twice and "        return x" in nowhere and "Not run" in not_run
    )
    assert "REDACTED" not in oxherd.requests("renew")[0].text and len(oxherd.requests("renew")) == 2
    result = files_of(repo, status["branch"])
    for path in [*ENCODED, *ODD_NAMES, UNDECODABLE, "template.py"]:
        assert result[path] == (repo / path).read_bytes().replace(b"old", b"new"), path
    assert b"        y = 1\n        return y\n" in result["nested.py"]
    assert (
        result["tests/keys.py"] == f'NEW = """{PEM}"""\n'.encode() and result["tests/tls.pem"] == PEM.encode()
    )
    assert git(repo, "ls-tree", status["branch"], "crlf.txt").startswith("100755")
    assert "r\\udce9sum" in oxherd("transcript", "last").stdout
    oxherd("apply", "last")
    assert (repo / "crlf.txt").read_bytes() == b"new one\r\nnew two\r\nend\r\n"
    assert (repo / UNDECODABLE).read_text() == "new\n"


def test_a_fan_out_takes_any_name_for_itself_and_never_for_a_pattern(oxherd):
    names = [*ODD_NAMES, UNDECODABLE, "a\\b.txt", " x.txt", "{1..9999}.txt", "two\nlines.txt", "~/x.txt"]
    repo = oxherd.make_repo(CALC | dict.fromkeys(names, "old\n"))
    each = {"id": "a", "each": {"glob": "*.txt", "batch": 6}, "run": "sed -i s/old/old-new/ {files}"}
    plan = oxherd.plan(each | {"verify": [{"absent": "^old$"}]})
    status = oxherd.json("run", "--plan", plan, "--no-examine")
    result = files_of(repo, status["branch"])
    assert [result[name] for name in names] == [b"old-new\n"] * len(names) and not oxherd.server.requests


NEEDS = """\
import os, socket, subprocess, unittest
import shop
from shop._version import VERSION

class Needs(unittest.TestCase):
    def test_price(self):
        self.assertEqual(shop.price(), 3)

    def test_surroundings(self):
        self.assertEqual(subprocess.check_output(["git", "describe", "--abbrev=0"], text=True), f"v{VERSION}\\n")
        self.assertEqual(open("node_modules/pad/index.js").read() + open("vendor/lib/data.txt").read(), "ab")
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()
        open("test.db", "w").write("rows")
"""


def test_tests_find_what_they_need_and_import_the_changed_copy_of_an_editable_install(oxherd):
    source = "src/shop/__init__.py"
    repo = oxherd.make_repo({source: "def price():\n    return 3\n", "test_shop.py": NEEDS})
    library = make_repo(oxherd.folder / "library", {"data.txt": "b"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library), "vendor/lib")
    commit_files(repo, {"src/shop/.gitignore": "_version.py\n"})
    git(repo, "tag", "-am", "Release", "v1.0")
    # Nothing ignores the environments, or what the tests write.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    (repo / ".venv/.gitignore").unlink(missing_ok=True)
    write_files(next(repo.glob(".venv/lib/*/site-packages")), {"shop.pth": f"{repo}/src\n"})
    write_files(repo, {"src/shop/_version.py": "VERSION = '1.0'\n", "node_modules/pad/index.js": "a"})
    before, verify = fingerprint(repo), ".venv/bin/python -m unittest"
    install = shell("echo x >$(echo .venv/lib/*/site-packages)/shop.pth")
    oxherd.script = in_turn(
        price=[
            Reply(edit(source, "3", "4"), install, finish()),
            Reply(edit(source, "4", "1 + 2"), shell(f"env -u PYTHONDONTWRITEBYTECODE {verify}"), finish()),
        ]
    )

    status = oxherd.json("run", "--plan", oxherd.plan({"id": "price", "files": ["**"]}, verify=[verify]))

    _, installed, refused = tool_results(oxherd.requests("price")[1])
    assert "Read-only file system" in installed and "4 != 3" in refused
    assert git(repo, "diff", "--name-only", "main", status["branch"]) == source
    assert not any("outside" in note for note in status["subtasks"][0]["notes"])
    assert fingerprint(repo) == before


def test_coders_who_use_git_disturb_neither_each_other_nor_a_worktree_of_a_shallow_clone(oxherd):
    origin = make_repo(oxherd.folder / "origin", CALC | {"a.txt": "a\n", "b.txt": "b\n"})
    commit_files(origin, {"c.txt": "c\n"})
    clone, repo, witness = oxherd.folder / "clone", oxherd.repo, oxherd.folder / "ran"
    git(oxherd.folder, "clone", "-q", "--depth=1", f"file://{origin}", str(clone))
    git(clone, "worktree", "add", "-q", "--detach", str(repo))
    write_files(repo, {"c.txt": "stashed\n"})
    git(repo, "stash", "-q")
    plant_failing_hooks(clone / ".git", witness)
    settings = "[safe]\nbareRepository = explicit\n[commit]\ngpgSign = true\n[diff]\nnoprefix = true\n"
    write_files(oxherd.folder, {"person/.gitconfig": settings + "[user]\nuseConfigOnly = true\n"})
    oxherd.env |= {"GIT_DIR": str(origin / ".git"), "GIT_INDEX_FILE": str(origin / ".git/index")}
    nested = f"""git init -q sub; echo '* filter=x' >sub/.gitattributes; echo 1 >sub/file
        for key in filter.x.clean core.fsmonitor; do git -C sub config $key 'touch {witness}'; done"""

    def coder(name):
        stash = shell(f"echo {name}{name} >>{name}.txt && git stash -q")
        commit = (
            f"git stash pop -q && git stash list && git mv {name}.txt {name}2.txt && git commit -qam Mine"
        )
        return [Reply(stash), Reply(shell(commit), shell(nested), finish())]

    oxherd.script = in_turn(a=coder("a"), b=coder("b"))
    before = fingerprint(repo, clone, origin)

    status = oxherd.json("run", "--plan", oxherd.plan(*({"id": n, "files": [f"{n}.txt"]} for n in "ab")))

    assert states(status) == {"a": "landed", "b": "landed"} and not witness.exists()
    assert fingerprint(repo, clone, origin) == before
    texts = {path: text for path, text in files_of(repo, status["branch"]).items() if path not in CALC}
    assert texts == {"a2.txt": b"a\naa\n", "b2.txt": b"b\nbb\n", "c.txt": b"c\n"}
    assert git(repo, "log", "--format=%an", f"HEAD..{status['branch']}") == "Oxherd\nOxherd"
    assert git(repo, "fsck", "--no-dangling") == ""


def test_uncommitted_work_is_listed_at_approval_and_the_result_applies_on_top_of_it_once(oxherd):
    repo = oxherd.make_repo(CALC | {".gitignore": "*.out\n", "gone.txt": "x\n", "staged.txt": "1\n"})
    write_files(repo, {"staged.txt": "2\n"})
    git(repo, "add", "staged.txt")
    (repo / "gone.txt").unlink()
    unstaged = CALC["calc.py"] + "# mine\n"
    write_files(repo, {"calc.py": unstaged, "new notes.txt": "n\n", "run.out": "x", ".env": "A=1\n"})
    subtask = {"id": "note", "instruction": "Add a note.", "files": ["calc.py", "docs.txt"]}
    oxherd.script = in_turn(
        planner=[Reply(call("submit_plan", subtasks=[subtask]))],
        note=[Reply(edit("calc.py", "def sub", "# Subtracts.\ndef sub"), write("docs.txt", "d\n"), finish())],
    )
    before = fingerprint(repo)

    asked = oxherd("run", "Add a note", "--verify", UNITTEST, code=3).stdout
    assert "with the untracked new notes.txt\n" in asked
    assert "Only a verified result" in oxherd("apply", "last", code=2).stderr
    branch = oxherd.json("approve", "last")["branch"]

    assert fingerprint(repo) == before
    assert git(repo, "log", "--format=%s", f"main..{branch}") == "Add a note\nSnapshot of uncommitted work"
    snapshot = git(repo, "diff", "--name-status", "main", f"{branch}^").splitlines()
    assert snapshot == ["M\tcalc.py", "D\tgone.txt", "A\tnew notes.txt", "M\tstaged.txt"]
    oxherd("apply", "last")
    applied = fingerprint(repo)
    assert {path for path in applied if applied[path] != before.get(path)} == {
        f"{repo}/calc.py",
        f"{repo}/docs.txt",
    }
    assert (repo / "calc.py").read_text() == unstaged.replace("def sub", "# Subtracts.\ndef sub")
    assert "already" in oxherd("apply", "last").stdout and fingerprint(repo) == applied


def without_commits(repo):
    git(repo, "update-ref", "-d", "HEAD")


def in_a_merge(repo):
    git(repo, "switch", "-qc", "side")
    commit_files(repo, {"side.txt": "x\n"})
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "--no-commit", "--no-ff", "side")


def without_lfs(repo):
    commit_files(repo, {".gitattributes": "*.bin filter=lfs\n", "model.bin": "pointer\n"})
    git(repo, "config", "filter.lfs.process", "/nowhere/git-lfs filter-process")


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (without_commits, "has no commits"),
        (in_a_merge, "merge is in progress"),
        (without_lfs, "git-lfs is not"),
    ],
)
def test_a_repository_that_cannot_be_started_from_gets_one_line(oxherd, prepare, cause):
    prepare(oxherd.make_repo())
    refused = oxherd("run", "Tidy up", "--yes", code=2)
    assert cause in refused.stderr and refused.stderr.count("\n") == 1
    assert not refused.stdout and not oxherd.server.requests
