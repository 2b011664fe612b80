"""What every backend must do. The guards run on those that isolate."""

import asyncio
import os
import socket
import tracemalloc
from pathlib import Path

import pytest
import pytest_asyncio

from core.globs import Globs
from sandbox.api import Command
from tests.support.ray_cluster import PORT
from tests.support.repos import commit_files, git, make_repo, project_of, write_files
from tests.support.sandboxes import Nap, open_rig, until

pytestmark = [
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.parametrize("settings", ["bubblewrap", "docker", "ray", "none"], indirect=True),
]

SECRET = "planted-7f3a9c"
PYTHON = "/usr/bin/python3"
TRACKED = {
    ".gitignore": "*.log\nbuild/\n_version.py\ngenerated/\n.env\n",
    "app/core.py": "VALUE = 1\n",
    "app/util.py": "HELP = 10\n",
    "notes.txt": "notes\n",
    "prod/db.toml": f"password = '{SECRET}'\n",
}
IGNORED = {
    ".env": SECRET,
    "app/_version.py": "VERSION = '1.0'\n",
    "build/stale.txt": "stale\n",
    "generated/schema.json": "{}\n",
    "generated/private.key": SECRET,
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def rig(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")
    checkout = make_repo(folder / "my project", {"old.key": f"{SECRET} once", "kept.log": "tracked\n"})
    git(checkout, "tag", "-am", "First", "v1.0")
    git(checkout, "rm", "-q", "old.key")
    commit_files(checkout, TRACKED, "Second")
    write_files(checkout, IGNORED)
    write_files(folder, {"outside/secret.txt": SECRET})
    denied, include = Globs([".env", "*.key", "prod/**"], loose=True), Globs(["generated/**"])
    project, _, _ = project_of(checkout, folder, denied=denied, include=include)
    limits = {"memory": "200MiB", "processes": 40, "tmp_size": "16MiB", "capture_size": "4MiB", "commands": 2}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANTED_API_KEY", SECRET)
        async with open_rig(project, env={"FROM_POLICY": "yes"}, **limits, **settings) as rig:
            rig.outside = folder / "outside"
            yield rig


@pytest.fixture
def isolated(rig):
    if rig.policy.backend == "none":
        pytest.skip("this backend promises no isolation")
    return rig


async def test_a_command_gives_its_exit_code_and_both_streams(rig):
    outcome = await rig.run("cat notes.txt; printf '.错\\377' >&2; cat; exit 3")
    assert (outcome.exit_code, outcome.stdout, outcome.stderr) == (3, "notes\n", ".错\ufffd")
    assert (outcome.tree, outcome.limit) == (rig.tree, None)
    assert bool(outcome.node) == (rig.policy.backend == "ray")


async def test_the_environment_holds_only_what_was_given(rig):
    output = await rig.output("env; ast-grep --version; ls -A ~/.ssh; :", env={"GIVEN": "a 'b' $c"})
    assert "GIVEN=a 'b' $c\n" in output and "FROM_POLICY=yes\n" in output and "\nast-grep 0." in output
    assert SECRET not in output and "RAY_AUTH" not in output


async def test_capture_holds_edits_deletions_modes_links_and_new_files(rig):
    script = """echo 'VALUE = 2' >app/core.py; rm notes.txt; chmod +x app/util.py; ln -s app link
        mkdir -p new build; echo 1 >'new/-文 "{{x}}".py'; echo 2 >':(glob)x'; echo more >>kept.log
        echo x >run.log; echo x >build/out; echo x >app/_version.py; mkfifo pipe"""
    assert await rig.changes(script) == {
        "app/core.py": "VALUE = 2\n",
        "app/util.py": "HELP = 10\n",
        "kept.log": "tracked\nmore\n",
        "link": "app",
        'new/-文 "{{x}}".py': "1\n",
        ":(glob)x": "2\n",
        "notes.txt": None,
    }


async def test_a_file_moved_to_an_ignored_name_is_still_captured_but_its_copy_is_not(rig):
    script = """mkdir build; git mv notes.txt build/notes.txt; cp build/notes.txt build/copy.txt
        mv kept.log app; sed -i s/tracked/edited/ app/kept.log"""
    moves = {"notes.txt": None, "build/notes.txt": "notes\n", "kept.log": None, "app/kept.log": "edited\n"}
    assert await rig.changes(script) == moves


async def test_an_ignored_file_is_captured_when_it_was_planned_but_a_cache_beside_it_is_not(rig):
    script = "mkdir -p app/build/.mypy_cache; echo 1 | tee app/build/a.py app/build/.mypy_cache/a b.log"
    assert await rig.changes(script, keep=Globs(["app/build"])) == {"app/build/a.py": "1\n"}


async def test_a_copy_that_takes_a_deleted_files_inode_keeps_its_own_content(rig):
    changes = await rig.changes("rm app/core.py; cp -p app/util.py app/copy.py")
    assert changes == {"app/core.py": None, "app/copy.py": "HELP = 10\n"}


async def test_changes_past_the_size_limit_are_refused_and_the_session_goes_on(rig):
    async with rig.session() as session:
        refused = await session.run(rig.tree, Command("head -c 5000000 /dev/zero >big", capture=True))
        after = await session.run(rig.tree, Command("test ! -e big", capture=True))
    assert (refused.exit_code, refused.tree) == (1, rig.tree) and "most in big" in refused.stderr
    assert (after.exit_code, after.tree) == (0, rig.tree)


async def test_a_session_follows_its_trees_and_keeps_its_other_files(rig):
    second = rig.edited({"app/core.py": "VALUE = 2\n", "app/new.py": "NEW = 1\n", "notes.txt": None})
    async with rig.session() as session:
        await session.run(
            rig.tree, Command('echo a >"${TMPDIR:-/tmp}/a"; echo b >b.log; echo x >app/util.py')
        )
        script = 'cat "${TMPDIR:-/tmp}/a" b.log app/util.py; git grep -l NEW; git status --short'
        outcome = await session.run(second, Command(script))
    assert outcome.stdout == "a\nb\nHELP = 10\napp/new.py\n M app/core.py\nA  app/new.py\nD  notes.txt\n"


async def test_a_quick_edit_of_the_same_size_is_not_hidden_by_bytecode(rig):
    command = Command(f"{PYTHON} -c 'import app.core; print(app.core.VALUE)'")
    async with rig.session() as session:
        for value in range(2, 6):
            outcome = await session.run(rig.edited({"app/core.py": f"VALUE = {value}\n"}), command)
            assert outcome.stdout == f"{value}\n"


async def test_a_new_session_finds_nothing_of_the_last(rig):
    look = 'find . -path ./.git -prune -o -printf "%p %m %y\\n" | sort; cat app/*; git stash list; git tag'
    look += '; find ~ "${TMPDIR:-/tmp}" -name litter'
    before = await rig.output(look)
    litter = """touch litter x.log ~/litter "${TMPDIR:-/tmp}/litter"; git init -q app; git tag mine
        cp -p app/core.py copy; echo 'VALUE = 9' >app/core.py; touch -r copy app/core.py
        echo x >>notes.txt; git stash -q -- notes.txt
        mkdir -p locked/in; touch locked/in/a; chmod 0 locked/in locked; rm notes.txt; mkdir notes.txt
        echo x >app/_version.py; chmod 500 app"""
    await rig.changes("chmod 400 app/util.py")
    assert await rig.output(look) == before
    await asyncio.gather(*(rig.output(litter) for _ in range(rig.sandbox.capacity)))
    assert await rig.output(look) == before


async def test_git_has_history_tags_an_identity_and_no_remote(rig):
    script = """git status --short; git remote; git describe --dirty | cut -d- -f1,2; git log --format=%s
        git mv notes.txt moved.txt && git stash -q && git stash pop -q && git commit -qam Mine
        git log -1 --format=%s && git fsck --no-dangling"""
    assert await rig.output(script) == "v1.0-1\nSecond\nStart\nMine\n"
    changed = rig.edited({"app/core.py": "VALUE = 5\n"})
    assert await rig.output("git status --short; git show HEAD:app/core.py", changed) == "VALUE = 5\n"
    assert git(rig.project.checkout, "log", "--all", "--format=%s") == "Second\nStart"


async def test_needed_ignored_files_are_writable_copies_and_others_stay_out(rig):
    output = await rig.output("cat app/_version.py; echo x >app/_version.py; ls generated; test ! -e build")
    assert output == "VERSION = '1.0'\nschema.json\n"
    assert (rig.project.checkout / "app/_version.py").read_text() == IGNORED["app/_version.py"]


async def test_denied_files_are_in_neither_the_files_nor_any_object(rig):
    script = "grep -rs planted- .; git log --all -p; git cat-file --batch-all-objects --batch"
    assert "password" in await rig.output(script, sees_denied=True)
    hidden = await rig.output(script, rig.edited({"prod/more.toml": SECRET}))
    assert "VALUE = 1" in hidden and SECRET not in hidden and "db.toml" not in hidden
    assert await rig.output("ls -A generated; test ! -e .env", sees_denied=True) == "schema.json\n"


async def test_no_command_can_change_a_denied_path(rig):
    assert await rig.changes("mkdir prod; echo x >prod/db.toml; echo x >new.key") == {}
    assert await rig.changes("echo x >prod") == {}
    assert await rig.changes("rm -r prod", sees_denied=True) == {}


async def test_files_pass_through_the_exchange_folder_but_links_do_not(rig):
    script = f"""cd "$OXHERD_EXCHANGE"; mkdir out; cat in/a >out/b; mkfifo pipe
        ln -s {rig.outside}/secret.txt file; ln -s {rig.outside} folder"""
    async with rig.session() as session:
        first = await session.run(rig.tree, Command(script, inputs={"in/a": b"\xff"}))
        second = await session.run(rig.tree, Command('ls "$OXHERD_EXCHANGE"', inputs={"folder/c": b""}))
    assert first.outputs == {"out/b": b"\xff"} and second.stdout == "folder\n"
    assert os.listdir(rig.outside) == ["secret.txt"]


async def test_a_link_in_the_workspace_is_never_followed_by_the_host(rig):
    async with rig.session() as session:
        script = f"rm -r app .gitignore; ln -s {rig.outside} app; ln -s {rig.outside}/secret.txt .gitignore"
        linked = await session.run(rig.tree, Command(script, capture=True))
        restored = await session.run(rig.tree, Command("cat app/core.py"))
    assert SECRET not in rig.trees.patch(rig.tree, linked.tree) and restored.stdout == "VALUE = 1\n"
    assert os.listdir(rig.outside) == ["secret.txt"]


async def test_planted_hooks_and_filters_never_run_on_the_host(rig):
    script = f"""git init -q sub; echo '* filter=x' | tee .gitattributes >sub/.gitattributes; echo 1 >sub/a
        for git in .git sub/.git; do
            mkdir -p $git/hooks; printf '#!/bin/sh\\ntouch {rig.outside}/ran' >$git/hooks/post-index-change
            chmod +x $git/hooks/post-index-change
            for key in filter.x.clean filter.x.smudge core.fsmonitor; do
                git config -f $git/config $key 'touch {rig.outside}/ran'
            done
        done"""
    assert set(await rig.changes(script)) == {".gitattributes", "sub/.gitattributes", "sub/a"}
    assert await rig.output("git status --short; git config core.fsmonitor; :") == ""
    assert os.listdir(rig.outside) == ["secret.txt"]


async def test_huge_output_keeps_its_ends_in_flat_memory(rig):
    tracemalloc.start()
    try:
        outcome = await rig.run("echo first; head -c 200000000 /dev/zero; echo last", keep_bytes=1000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert outcome.stdout.startswith("first\n") and outcome.stdout.endswith("last\n")
    assert "[199999011 bytes left out]" in outcome.stdout and peak < 20_000_000


async def test_a_timeout_ends_every_process_and_keeps_the_output(rig):
    nap = Nap()
    async with rig.session() as session:
        await session.run(rig.tree, Command("touch kept.log2"))
        outcome = await session.run(
            rig.tree, Command(f"trap '' TERM; echo begun; {nap} & {nap}", timeout=0.7)
        )
        assert (outcome.limit, outcome.exit_code, outcome.stdout) == ("time", 124, "begun\n")
        await until(lambda: not nap.processes(), 5)
        assert (await session.run(rig.tree, Command("test -e kept.log2"))).exit_code == 0


async def test_a_daemon_ends_with_its_command(rig):
    nap = Nap()
    async with rig.session() as session:
        script = f"(setsid sh -c 'touch up; exec {nap}' &); until test -e up; do sleep 0.01; done"
        assert (await session.run(rig.tree, Command(script))).exit_code == 0
        await until(lambda: not nap.processes(), 5)


async def test_cancelling_ends_every_process(rig):
    nap = Nap()
    async with rig.session() as session:
        running = asyncio.ensure_future(session.run(rig.tree, Command(f"setsid {nap} & {nap}")))
        await until(lambda: len(nap.processes()) == 2)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        await until(lambda: not nap.processes(), 5)
        assert (await session.run(rig.tree, Command("echo again"))).stdout == "again\n"


async def test_no_more_commands_run_at_once_than_the_capacity(rig):
    nap = Nap()
    runs = [asyncio.ensure_future(rig.run(str(nap))) for _ in range(3)]
    await until(lambda: len(nap.processes()) == 2)
    await asyncio.sleep(0.3)
    first = nap.processes()
    assert len(first) == rig.sandbox.capacity == 2
    first[0].kill()
    await until(lambda: set(nap.processes()) - set(first))
    nap.end()
    assert [outcome.exit_code for outcome in await asyncio.gather(*runs)] == [137] * 3


async def test_a_memory_hog_is_stopped(rig):
    outcome = await rig.run(f"{PYTHON} -c 'import time; held = b\"x\" * 400_000_000; time.sleep(30)'")
    assert outcome.limit == "memory" and "200 MiB" in outcome.stderr


async def test_a_flood_of_processes_is_stopped(rig):
    nap = Nap()
    outcome = await rig.run(f"for i in $(seq 200); do {nap} & done; wait", timeout=30)
    assert outcome.limit == "processes"
    await until(lambda: not nap.processes(), 5)


async def test_tmp_cannot_be_filled_past_its_size(isolated):
    async with isolated.session() as session:
        outcome = await session.run(isolated.tree, Command("head -c 40000000 /dev/zero >/tmp/big"))
        after = await session.run(isolated.tree, Command("cat /tmp/big | wc -c"))
    assert "No space left" in outcome.stderr or "sandbox.tmp_size" in outcome.why_stopped
    assert outcome.limit in (None, "tmp")
    assert outcome.exit_code and int(after.stdout) <= 16 << 20


async def test_the_workspace_is_at_the_checkouts_path_and_the_user_is_not_root(isolated):
    output = await isolated.output("pwd; id -un; grep -E 'NoNewPrivs|CapEff' /proc/self/status")
    assert output == f"{isolated.project.checkout}\noxherd\nCapEff:\t{'0' * 16}\nNoNewPrivs:\t1\n"


async def test_planted_secrets_are_out_of_reach(isolated):
    places = f"{isolated.outside.parent} /oxherd/control /oxherd/objects /run /proc/[0-9]*/environ"
    script = (
        f"grep -rsa 'planted-7f3a9[c]' {places}; ls {isolated.project.store} /etc/shadow {Path(__file__)}"
    )
    outcome = await isolated.run(script)
    assert outcome.stdout == "" and outcome.stderr.count("No such file") == 3


async def test_nothing_outside_the_workspace_can_be_written(isolated):
    script = f"""mkdir -p {isolated.outside}; touch {isolated.outside}/x written
        for folder in / /usr /etc /oxherd/objects /oxherd/control; do
            test -w $folder && echo $folder
        done; :"""
    assert await isolated.output(script) == ""
    assert os.listdir(isolated.outside) == ["secret.txt"]
    assert git(isolated.project.checkout, "status", "--short") == ""


async def test_loopback_works_but_is_private(isolated):
    with socket.create_server(("127.0.0.1", 0)) as server:
        # Nodes are in a namespace of their own, where the test's open port is that of its cluster.
        port = PORT if isolated.policy.backend == "ray" else server.getsockname()[1]
        program = f"""import socket
own = socket.create_server(("localhost", 0))
print([socket.socket().connect_ex(to) == 0 for to in (("127.0.0.1", {port}), own.getsockname())])"""
        assert await isolated.output(f"{PYTHON} -c '{program}'") == "[False, True]\n"
