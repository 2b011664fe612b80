"""Private services, a project's variables, and forwarded ports."""

import asyncio

import pytest

from sandbox.api import Command, SandboxUnavailable, Service
from tests.support import postgres
from tests.support.mirror import serve
from tests.support.repos import make_repo, project_of
from tests.support.sandboxes import open_rig

FETCH = (
    "/usr/bin/python3 -c 'import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())'"
)


def project_with(tmp_path, *services, **settings):
    return project_of(make_repo(tmp_path / "repo", {"a.txt": "a"}), tmp_path, services=services, **settings)[
        0
    ]


@pytest.mark.parametrize("settings", ["bubblewrap", "docker", "ray"], indirect=True)
async def test_each_command_gets_a_new_private_postgresql(settings, tmp_path):
    service = Service(postgres.start("data"), postgres.READY)
    project = project_with(tmp_path, service, env={"DATABASE_URL": postgres.URL})
    script = (
        f"""echo x >>/tmp/mine; {postgres.PSQL} "$DATABASE_URL" -qtAc 'create table t (n int); select 7'"""
    )
    async with open_rig(project, **settings) as rig, rig.session() as session:
        first = await session.run(rig.tree, Command(script, capture=True))
        second = await session.run(rig.tree, Command(f"{script}; cat /tmp/mine"))
    assert (first.stdout, first.stderr, first.tree) == ("7\n", "", rig.tree)
    assert (second.stdout, second.stderr) == ("7\nx\nx\n", "")


async def test_commands_at_once_do_not_share_a_service_that_stays_in_the_foreground(tmp_path):
    service = Service(
        "cd /tmp && exec /usr/bin/python3 -m http.server -b 127.0.0.1 8000", f"{FETCH} http://localhost:8000"
    )
    async with open_rig(project_with(tmp_path, service), commands=2) as rig:
        scripts = (
            f"echo {name} >>/tmp/page; sleep 0.3; wait; {FETCH} http://localhost:8000/page" for name in "ab"
        )
        assert await asyncio.gather(*map(rig.output, scripts)) == ["a\n\n", "b\n\n"]
        assert (await rig.run(f"{FETCH} http://localhost:8000", services=False)).exit_code == 1


async def test_a_service_that_cannot_start_stops_the_run_or_fails_the_change_that_broke_it(tmp_path):
    project = project_with(tmp_path, Service("grep -x a a.txt || { echo no schema; exit 3; }"))
    async with open_rig(project) as rig:
        outcome = await rig.run("echo ran", rig.edited({"a.txt": "b"}))
    assert (outcome.exit_code, outcome.stdout) == (125, "") and "no schema" in outcome.stderr
    with pytest.raises(SandboxUnavailable, match=r"(?s)no-such-server: command not found.*exited with 127"):
        async with open_rig(project_with(tmp_path / "other", Service("no-such-server", "false"))):
            pass


async def test_without_a_private_loopback_a_server_that_already_answers_is_not_used(tmp_path):
    with serve() as (url, _), pytest.raises(SandboxUnavailable, match="a server of yours"):
        async with open_rig(project_with(tmp_path, Service("true", f"{FETCH} {url}")), backend="none"):
            pass


@pytest.mark.parametrize("settings", ["bubblewrap", "docker"], indirect=True)
async def test_only_the_listed_ports_are_forwarded(settings, tmp_path):
    with serve() as (listed, _), serve() as (other, strays):
        port = int(listed.rpartition(":")[2])
        async with open_rig(project_with(tmp_path), ports=[port], commands=4, **settings) as rig:
            assert await rig.output(f"{FETCH} http://localhost:{port}/a && ! {FETCH} {other}/b") == "/a\n"
            assert rig.sandbox.capacity == 1
    assert strays == []


async def test_the_users_variables_beat_the_projects(tmp_path):
    project = project_with(tmp_path, env={"ONE": "the project's $HOME", "TWO": "the project's"})
    async with open_rig(project, env={"TWO": "yours"}) as rig:
        assert await rig.output('echo "$ONE, $TWO"') == "the project's $HOME, yours\n"
