"""Crashes, full disks, missing programs and bad settings."""

import asyncio
import errno
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from core.new_file import create_file
from sandbox.api import Command, SandboxLost, SandboxUnavailable
from sandbox.backends import diagnose
from sandbox.cgroups import Cgroups, limit_reached
from sandbox.policy import Policy
from tests.support.repos import make_repo, project_of, write_files
from tests.support.sandboxes import Nap, open_rig, start_supervisor, until

FILES = {f"pkg{number % 3}/m{number}.py": f"N = {number}\n" for number in range(30)}
LOOK = "git status --short --ignored; cat */*.py | wc -l"


@pytest.fixture
def project(tmp_path):
    return project_of(make_repo(tmp_path / "repo", FILES), tmp_path)[0]


def fake_bwrap(tmp_path, monkeypatch, text):
    write_files(tmp_path, {"bin/bwrap": f'#!/bin/sh\n{text}\nexec {shutil.which("bwrap")} "$@"\n'})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


@pytest.mark.parametrize("settings", ["bubblewrap", "docker", "none"], indirect=True)
async def test_a_killed_supervisor_leaves_no_process_and_a_usable_workspace(settings, project):
    nap = Nap()
    supervisor = start_supervisor(project, settings, f"rm -r pkg0; touch litter; {nap} & {nap}")
    await until(lambda: len(nap.processes()) == 2)
    async with open_rig(project, **settings) as rig:
        assert await rig.output(LOOK) == "30\n"
        assert len(nap.processes()) == 2
        supervisor.kill()
        supervisor.wait()
        await until(lambda: not nap.processes(), 20)
        assert await rig.output(LOOK) == "30\n"
    assert sorted(path.name for path in project.scratch.glob("workspaces/*/*")) == ["0", "1"]


async def test_a_workspace_is_reused_and_only_changed_files_are_written(project):
    look = "stat -c '%i %z' pkg0/m0.py pkg1/m1.py"
    async with open_rig(project) as rig:
        first = (await rig.output(look)).splitlines()
    async with open_rig(project) as rig:
        second = (await rig.output(look, rig.edited({"pkg1/m1.py": "N = 0\n"}))).splitlines()
    assert first[0] == second[0] and first[1] != second[1]


async def test_a_disk_that_fills_at_any_write_is_reported_and_harms_nothing(project, monkeypatch):
    room = 0

    def create_until_full(path, content, *arguments, **options):
        nonlocal room
        room -= 1
        create_file(path, content if room else content[:2], *arguments, **options)
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")

    async with open_rig(project) as rig:
        for name, module in list(sys.modules.items()):
            if name.startswith("sandbox.") and hasattr(module, "create_file"):
                monkeypatch.setattr(module, "create_file", create_until_full)
        changed = rig.edited({"pkg0/m0.py": "N = 9\nM = 9\n", "pkg1/m1.py": "N = 8\n"})
        for room in range(1, 9):  # noqa: B007 - read by the function above
            async with rig.session() as session:
                with pytest.raises(OSError, match="No space"):
                    await session.run(changed, Command("true"))
                again = await session.run(changed, Command(LOOK))
            assert again.stdout == "31\n" and await rig.output(LOOK) == "30\n"


async def test_damaged_records_and_endless_nesting_are_survived(project):
    async with open_rig(project) as rig:
        nest = '/usr/bin/python3 -c \'import os\nfor _ in range(1500): os.mkdir("deep"); os.chdir("deep")\''
        outcome = await rig.run(nest, capture=True)
    assert "nested folders too deeply" in outcome.stderr
    (project.scratch / "workspaces/bubblewrap/0/stamps").write_bytes(b"{\x00")
    async with open_rig(project) as rig:
        assert await rig.output(f"{LOOK}; test ! -e deep") == "30\n"


async def test_cancelling_at_any_instant_leaves_nothing_running(project):
    nap = Nap()
    async with open_rig(project) as rig:
        for milliseconds in range(0, 40, 2):
            running = asyncio.ensure_future(rig.run(str(nap)))
            await asyncio.sleep(milliseconds / 1000)
            running.cancel()
            await asyncio.wait([running])
            assert running.cancelled()
        assert await rig.output(LOOK) == "30\n"
    assert not nap.processes() and os.listdir(project.scratch / "workspaces/bubblewrap") == ["0"]


async def test_a_start_that_fails_is_retried_and_then_reported(project, tmp_path, monkeypatch):
    monkeypatch.setattr("sandbox.session._RETRY_PAUSES", (0, 0))
    fake_bwrap(
        tmp_path,
        monkeypatch,
        f"for f in {tmp_path}/fail?; do /bin/rm $f 2>&- && echo busy >&2 && exit 1; done",
    )
    async with open_rig(project) as rig:
        write_files(tmp_path, {"fail1": "", "fail2": ""})
        assert await rig.output("echo ran") == "ran\n"
        write_files(tmp_path, {"fail1": "", "fail2": "", "fail3": ""})
        with pytest.raises(SandboxLost, match="busy"):
            await rig.run("echo ran")


async def test_a_bubblewrap_that_cannot_start_stops_with_the_fix(project, tmp_path, monkeypatch):
    fake_bwrap(tmp_path, monkeypatch, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    with pytest.raises(SandboxUnavailable, match=r"apparmor_parser .*bwrap-userns-restrict"):
        async with open_rig(project):
            pass
    monkeypatch.setenv("PATH", str(tmp_path))
    [missing] = await diagnose(Policy())
    assert not missing.ok and "install bubblewrap" in missing.detail


async def test_diagnosis_says_how_limits_are_held_and_what_was_found():
    found = {item.name: item for item in await diagnose(Policy())}
    assert all(item.ok for item in found.values())
    assert "2048 MiB" in found["limits"].detail and "memory by" in found["limits"].detail
    assert "git, ast-grep" in found["toolchains"].detail


async def test_the_watchdog_alone_stops_a_flood_of_processes(project, monkeypatch):
    monkeypatch.setattr(Cgroups, "find", lambda: None)
    nap = Nap()
    async with open_rig(project, processes=20) as rig:
        outcome = await rig.run(f"for i in $(seq 60); do {nap} & done; wait")
        assert await rig.output("ulimit -u") == "80\n"
    assert outcome.limit == "processes" and not nap.processes()


def test_a_delegated_version_2_group_gets_every_limit(tmp_path):
    write_files(tmp_path, {"own": "0::/app/shell\n", "app/cgroup.subtree_control": "cpu memory pids\n"})
    write_files(tmp_path, {"app/cgroup.procs": ""})
    group = Cgroups.find(tmp_path, tmp_path / "own").create(Policy(memory="1GiB", cpus=0.5, processes=10))
    written = {path.name: path.read_text() for path in group.iterdir()}
    assert written == {"memory.max": str(1 << 30), "cpu.max": "50000 100000", "pids.max": "12"}
    assert group.parent == tmp_path / "app" and limit_reached(group) is None
    write_files(group, {"memory.events": "max 4\noom_kill 1\n"})
    assert limit_reached(group) == "memory"


@pytest.mark.parametrize(
    "setting",
    [
        {"backend": "chroot"},
        {"memroy": "1GB"},
        {"memory": 512},
        {"memory": "lots"},
        {"timeout": float("nan")},
        {"timeout": True},
        {"commands": 0},
        {"network": "no"},
        {"mounts": ["relative"]},
        {"env": {"A B": "c"}},
        {"mirrors": ["https://user:token@mirror.example"]},
        {"mirrors": ["https://mirror.example:port"]},
    ],
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(ValidationError) as refusal:
        Policy(**setting)
    assert refusal.value.errors()[0]["loc"][0] in setting


def test_the_default_backend_imports_neither_docker_nor_ray(project):
    program = """import asyncio, pickle, sys
from sandbox.backends import Policy, open_sandbox
asyncio.run(open_sandbox(Policy(), pickle.load(sys.stdin.buffer), print))
print({"docker", "ray"} & set(sys.modules))"""
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(project), cwd=root)
    assert output == b"set()\n"


async def test_choosing_ray_without_the_extra_says_how_to_install_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(SandboxUnavailable, match=r"oxherd\[ray\].*pip install"):
        async with open_rig(project, backend="ray"):
            pass
