"""Projects that need a database, a package mirror, an editable install or a build, through the command."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
import tomli_w

from tests.support import postgres, toolchains
from tests.support.cli import CALC, UNITTEST, in_turn
from tests.support.forked import GIVE_UP, task
from tests.support.locked_projects import LOCKED
from tests.support.mirror import packages
from tests.support.repos import commit_files, git, write_files

ONE_TRY = {"retries": 0, "replans": 0, "repairs": 0}
QUERY = 'import os, subprocess\n\n\ndef one():\n    command = [%r, os.environ["DATABASE_URL"], "-tAc", "select 1"]\n'
STORE = {
    "store.py": QUERY % postgres.PSQL
    + "    done = subprocess.run(command, text=True, capture_output=True)\n"
    + "    if done.stderr:\n        raise OSError(done.stderr)\n    return done.stdout\n",
    "test_store.py": "import unittest, store\n\n\nclass T(unittest.TestCase):\n"
    '    def test_one(self):\n        self.assertEqual(store.one(), "1\\n")\n',
}


def run(oxherd, command, verify, code=0, **terms):
    """One codemod, with no second try. Returns the run's status, and all that it said."""
    oxherd.script = in_turn(change=[GIVE_UP])
    plan = oxherd.plan(task("change", run=command), verify=[verify], **terms)
    said = oxherd("run", "--plan", plan, "--no-examine", code=code)
    status = None if code == 2 else oxherd.json("status", "last", code=None)
    feedback = [request.text for request in oxherd.requests("change")]
    return status, "\n".join([said.stdout, said.stderr, *feedback])


@pytest.fixture(autouse=True)
def one_try(oxherd):
    oxherd.configure(limits=ONE_TRY)


def test_a_suite_is_told_the_lines_for_its_database_and_then_guards_the_sql(oxherd):
    repo, comment = oxherd.make_repo(STORE), "echo '# Stores.' >>store.py"
    oxherd.env["DATABASE_URL"] = "postgresql://me:private-7731@localhost/mine"
    said = run(oxherd, comment, UNITTEST, code=2)[1]
    assert 'env = { DATABASE_URL = "…" }' in said and "private-7731" not in said
    settings = {"verify": [UNITTEST], "env": {"DATABASE_URL": postgres.URL}}
    commit_files(repo, {"oxherd.toml": tomli_w.dumps(settings)})
    said = oxherd("doctor", code=2).stdout
    assert "\n  [[services]]\n  start = " in said and "ports = [5432]" in said
    settings["services"] = [{"start": postgres.start("/tmp/pg"), "ready": postgres.READY}]
    commit_files(repo, {"oxherd.toml": tomli_w.dumps(settings)})
    assert run(oxherd, comment, UNITTEST)[0]["status"] == "done"
    status, said = run(oxherd, "sed -i s/select/selekt/ store.py", UNITTEST, code=None)
    assert status["status"] != "done" and "selekt" in said


def test_a_repository_cannot_open_ports(oxherd):
    oxherd.make_repo(CALC | {"oxherd.toml": "ports = [5432]\n"})
    assert "belongs under [sandbox]" in run(oxherd, "true", UNITTEST, code=2)[1]


def test_an_upgrade_is_done_only_with_its_lock_file_and_on_the_new_package(oxherd):
    locked, upgrade = LOCKED["uv"], "sed -i s/==1/==2/ pyproject.toml"
    is_new = f'test "$({locked.show})" = 2'
    with packages() as mirror:
        oxherd.env |= locked.set_up(oxherd.repo, oxherd.folder / "person", mirror)
        status, said = run(oxherd, upgrade, locked.show, code=None)
        assert status["status"] != "done" and f'mirrors = ["{mirror}"]' in said
        advice = next(part["detail"] for part in oxherd.json("doctor") if part["name"] == "mirrors")
        oxherd.configure(limits=ONE_TRY, **tomllib.loads(advice[advice.index("[sandbox]") :]))
        status, _ = run(oxherd, upgrade, locked.show, done=[is_new])
        assert (
            git(oxherd.repo, "show", "--format=", "--name-only", status["branch"])
            == "pyproject.toml\nuv.lock"
        )
        assert "tiny-2-py3" in oxherd.show(status, "uv.lock")
        subprocess.run(upgrade, shell=True, cwd=oxherd.repo, check=True)
        stale = oxherd("check", "--verify", locked.show, "--no-examine", code=1)
    assert "uv.lock" in stale.stdout + stale.stderr
    assert list(oxherd.repo.glob(".venv/lib/*/site-packages/tiny-1.dist-info"))


def test_an_upgrade_that_nothing_installs_is_held(oxherd):
    oxherd.make_repo(CALC | {"requirements.txt": "pydantic<2\n"})
    _, said = run(oxherd, "echo 'pydantic>=2' >requirements.txt", UNITTEST, code=3)
    assert "now asks for pydantic >=2" in said and "setup" in said


SHOP = {
    ".gitignore": ".venv\n*.egg-info\n_version.py\n",
    "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
    '[project]\nname = "shop"\nversion = "1"\nscripts = { sell = "shop.cli:main" }\n'
    '[tool.setuptools]\npackages = ["shop"]\n',
    "shop/__init__.py": "from ._version import VERSION\n",
    "shop/cli.py": "def main():\n    print('sold')\n",
}
SELLS = 'cd /tmp && test "$(sell)" = sold'


@pytest.fixture(scope="module")
def setuptools():
    def fill(folder):
        command = [f"{toolchains.python_tools()}/pip", "install", "-q", "--target", folder, "setuptools"]
        subprocess.run(command, check=True)

    return toolchains.cached("setuptools", 1, fill)


def test_an_editable_install_follows_a_move_a_rename_and_a_script(oxherd, setuptools):
    repo = oxherd.make_repo(SHOP)
    write_files(repo, {"shop/_version.py": "VERSION = 1\n"})
    install = (
        f"uv venv -q -p {sys.executable} && uv pip install -q -p .venv --offline --no-build-isolation -e ."
    )
    env = oxherd.env | {"PATH": f"{toolchains.python_tools()}:{os.defpath}", "PYTHONPATH": str(setuptools)}
    subprocess.run(install, shell=True, cwd=repo, env=env, check=True)
    before = {path: path.read_bytes() for path in repo.glob(".venv/**/*") if path.is_file()}
    move = "mkdir src && git mv shop src"
    assert (
        run(oxherd, f"""{move} && echo 'package-dir = {{ "" = "src" }}' >>pyproject.toml""", SELLS)[0][
            "status"
        ]
        == "done"
    )
    rename = "git mv shop store && mv store/{cli,main}.py && sed -i 's/shop/store/g; s/[.]cli/.main/' *.toml"
    is_renamed = "cd /tmp && python -c \"import importlib.metadata as m; m.version('store')\" && ! python -c 'import shop'"
    assert run(oxherd, rename, SELLS, done=[is_renamed])[0]["status"] == "done"
    status, said = run(oxherd, move, SELLS, code=None)  # Without its setting, this would not install.
    assert status["status"] != "done" and "No module named 'shop'" in said
    assert {path: path.read_bytes() for path in repo.glob(".venv/**/*") if path.is_file()} == before


def built_package(oxherd, scripts, ignored="dist\n"):
    test = "require('node:test')('adds', () => require('assert').equal(require('./dist/add')(1, 2), 3))\n"
    source = "module.exports = (a, b) => a + b\n"
    files = {"package.json": json.dumps({"scripts": scripts}), "src/add.js": source, "add.test.js": test}
    oxherd.make_repo(
        files | {".gitignore": ignored, "oxherd.toml": 'include = ["dist/**"]\n', "dist/add.js": source}
    )


BREAK_ADD = "sed -i 's/a + b/a - b/' src/add.js"
COPY = "mkdir -p dist && cp src/*.js dist"


def test_a_build_that_the_tests_load_is_made_again(oxherd):
    built_package(oxherd, {"build": COPY})
    status, said = run(oxherd, BREAK_ADD, "node --test", code=None)
    assert status["status"] != "done" and "-1 == 3" in said
    rename = "git mv src/add.js src/sum.js && sed -i s,dist/add,dist/sum, add.test.js"
    status, _ = run(oxherd, rename, "node --test", done=["test ! -e dist/add.js"])
    assert "dist" not in git(oxherd.repo, "ls-tree", "--name-only", status["branch"])


@pytest.mark.parametrize("ignored", ["dist\n", "# dist is committed\n"])
def test_a_build_that_nothing_makes_again_is_held_by_name(oxherd, ignored):
    built_package(oxherd, {}, ignored)
    assert (
        "dist/add.js was built before src/add.js changed" in run(oxherd, BREAK_ADD, "node --test", code=3)[1]
    )


def test_a_compiled_library_is_held_unless_the_tests_or_a_makefile_rebuild_it(oxherd):
    compile_it, works = (
        "cc -shared -o add.so add.c",
        "python -c \"import ctypes; assert ctypes.CDLL('./add.so').add(1, 2) == 3\"",
    )
    repo = oxherd.make_repo({"add.c": "int add(int a, int b) { return a + b; }\n", ".gitignore": "*.so\n"})
    subprocess.run(compile_it, shell=True, cwd=repo, check=True)
    swap = "sed -i 's/a + b/b + a/' add.c"
    assert "add.so was built before add.c changed" in run(oxherd, swap, works, code=3)[1]
    assert run(oxherd, swap, f"{compile_it} && {works}")[0]["status"] == "done"
    commit_files(repo, {"Makefile": f"add.so: add.c\n\t{compile_it}\n"})
    status, said = run(oxherd, "sed -i 's/a + b/a +/' add.c", works, code=None)
    assert status["status"] != "done" and "`make add.so` no longer builds add.so" in said


def test_the_sandbox_keeps_the_terminal_and_certificates_and_names_the_limit_that_it_sets(oxherd):
    write_files(oxherd.folder, {"ca.pem": "ours"})
    oxherd.env |= {"TERM": "xterm-256color", "SSL_CERT_FILE": str(oxherd.folder / "ca.pem")}
    oxherd.make_repo(CALC | {"oxherd.toml": """setup = ['grep ours "$SSL_CERT_FILE"']\n"""})
    oxherd.configure(limits=ONE_TRY, sandbox={"mirrors": ["https://localhost"], "tmp_size": "2MiB"})
    comment = "echo '# Adds.' >>calc.py"
    assert run(oxherd, comment, f'test "$TERM" = xterm-256color && {UNITTEST}')[0]["status"] == "done"
    said = run(oxherd, comment, f"head -c 5000000 /dev/zero >/tmp/big; {UNITTEST}", code=2)[1]
    assert "tmp_size = " in said and "memory" not in said


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '{"scripts": {"test": "vitest"}}', "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"pyproject.toml": "[tool.poetry]\n", "poetry.lock": "", **CALC}, "poetry run pytest -q"),
    ],
)
def test_init_chooses_the_projects_own_command(oxherd, files, command):
    oxherd.make_repo(files)
    oxherd("init")
    assert tomllib.loads((oxherd.repo / "oxherd.toml").read_text())["verify"] == [command]


def test_clean_frees_the_build_caches(oxherd):
    oxherd.make_repo()
    run(oxherd, "echo >>calc.py", f'mkdir -p "$GOCACHE/ab" && echo 1 >"$GOCACHE/ab/built" && {UNITTEST}')
    assert list(oxherd.home.rglob("built"))
    oxherd("clean")
    assert not list(oxherd.home.rglob("built"))
