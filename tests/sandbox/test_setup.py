import pytest

from core.globs import Globs
from sandbox.api import SandboxUnavailable
from tests.support.mirror import packages, serve
from tests.support.repos import make_repo, project_of
from tests.support.sandboxes import open_rig

FETCH = """import sys, urllib.request as web
request = web.Request(sys.argv[1], headers={"Authorization": "Bearer planted"})
sys.stdout.buffer.write(web.urlopen(request, timeout=20).read())
"""
TUNNEL = """import http.client, os, sys
connection = http.client.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"))
connection.set_tunnel(sys.argv[1])
connection.request("GET", "/tunnelled")
print(connection.getresponse().read().decode())
"""
FILES = {"fetch.py": FETCH, "tunnel.py": TUNNEL, "deps.lock": "one", "app.js": "1", ".npmrc": "token"}


def project_with(tmp_path, *setup, files=FILES):
    return project_of(make_repo(tmp_path / "repo", files), tmp_path, setup=setup, denied=Globs([".npmrc"]))[0]


@pytest.mark.parametrize("settings", ["bubblewrap", "docker"], indirect=True)
async def test_setup_runs_once_for_each_lock_file_and_is_shared_read_only(settings, tmp_path):
    with serve() as (mirror, requests), serve() as (elsewhere, strays):
        install = f"mkdir node_modules; /usr/bin/python3 fetch.py {mirror}/$(cat deps.lock) >node_modules/got"
        guards = f"test ! -e .npmrc && ! /usr/bin/python3 fetch.py {elsewhere}/x"
        project = project_with(tmp_path, f"{install} && {guards}")
        async with open_rig(project, mirrors=[mirror], **settings) as rig:
            offline = f"! touch node_modules/x && ! /usr/bin/python3 fetch.py {mirror}/later"
            assert await rig.output(f"cat node_modules/got; {offline}", rig.edited({"app.js": "2"})) == "/one"
            assert await rig.output("cat node_modules/got", rig.edited({"deps.lock": "two"})) == "/two"
        async with open_rig(project, mirrors=[mirror], **settings) as rig:
            assert await rig.changes("grep -q /one node_modules/got") == {}
    assert requests == [("/one", None), ("/two", None)] and strays == []


async def test_a_tunnel_opens_only_to_a_listed_https_mirror(tmp_path):
    with serve() as (secure, requests), serve() as (plain, strays):
        tunnel = "/usr/bin/python3 tunnel.py"
        project = project_with(tmp_path, f"{tunnel} {secure[7:]} && ! {tunnel} {plain[7:]}")
        async with open_rig(project, mirrors=[secure.replace("http", "https"), plain]):
            pass
    assert requests == [("/tunnelled", None)] and strays == []


async def test_pip_installs_from_a_mirror(tmp_path):
    pip = "python3 -m pip"
    project = project_with(tmp_path, f"{pip} install -r requirements.txt", files={"requirements.txt": "tiny"})
    with packages() as mirror:
        async with open_rig(project, mirrors=[mirror], env={"PIP_INDEX_URL": f"{mirror}/simple"}) as rig:
            assert await rig.output("python3 -c 'import tiny; print(tiny.NUMBER)'") == "2\n"


async def test_a_failing_setup_stops_the_run_or_fails_the_change_that_broke_it(tmp_path):
    project = project_with(tmp_path, "grep one deps.lock || { echo no such package >&2; exit 7; }")
    async with open_rig(project) as rig:
        outcome = await rig.run("echo ran", broken := rig.edited({"deps.lock": "bad"}), sees_denied=True)
        coders = await rig.run("echo ran", broken)
    assert (outcome.exit_code, outcome.stdout, outcome.tree) == (7, "", broken)
    assert "no such package" in outcome.stderr
    assert (
        coders.stdout == "ran\n"
        and "old dependencies" in coders.stderr
        and "no such package" in coders.stderr
    )
    with pytest.raises(SandboxUnavailable, match=r"`exit 3` exited with 3.*no network.*mirrors"):
        async with open_rig(project_with(tmp_path / "other", "exit 3")):
            pass


async def test_a_link_that_setup_leaves_is_not_mounted(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/secret").touch()
    async with open_rig(project_with(tmp_path, f"ln -s {tmp_path}/private node_modules")) as rig:
        await rig.output("test ! -e node_modules/secret")


async def test_a_fixed_copy_of_the_project_is_refused(tmp_path):
    folder = ".venv/lib/python3/site-packages/app-1.dist-info"
    origin = '{"dir_info": {}, "url": "file://%s"}'
    record = f"mkdir -p {folder}; printf '{origin}' $PWD >{folder}/direct_url.json"
    with pytest.raises(SandboxUnavailable, match="Install it with -e"):
        async with open_rig(project_with(tmp_path, record)):
            pass
