import asyncio
import os
import subprocess

import pytest

from sandbox.api import Command, SandboxUnavailable
from sandbox.backends import diagnose, remove_orphans
from sandbox.container import engine as engine_module
from sandbox.container.engine import LABEL, Engine
from sandbox.policy import Policy
from tests.support.docker_engine import HOST_TOOLS
from tests.support.repos import make_repo, project_of
from tests.support.sandboxes import Nap, open_rig, until


@pytest.fixture
def project(tmp_path):
    return project_of(make_repo(tmp_path / "repo", {"a.txt": "a\n"}), tmp_path)[0]


@pytest.fixture
def busybox(engine):
    return {"backend": "docker", "address": engine.address, "image": "busybox"}


def containers(engine, project):
    listed = engine.client.api.containers(all=True, filters={"label": LABEL})
    return [c["Id"] for c in listed if any(m["Destination"] == str(project.checkout) for m in c["Mounts"])]


async def test_a_session_has_one_locked_down_container_until_it_ends(engine, busybox, project):
    async with open_rig(project, **busybox) as rig:
        async with rig.session() as session:
            outcomes = [await session.run(rig.tree, Command("hostname; cat a.txt")) for _ in range(2)]
            [container] = containers(engine, project)
            found = engine.client.api.inspect_container(container)
        assert containers(engine, project) == []
    assert [outcome.stdout for outcome in outcomes] == [f"{container[:12]}\na\n"] * 2
    host = found["HostConfig"]
    assert (host["NetworkMode"], host["ReadonlyRootfs"], found["Config"]["User"]) == (
        "none",
        True,
        "1000:1000",
    )
    memory = Policy().memory
    assert (host["Memory"], host["MemorySwap"], host["PidsLimit"]) == (memory, memory, 2048)
    assert host["NanoCpus"] == min(Policy().cpus, engine.client.info()["NCPU"]) * 10**9
    assert f"size={2 << 30}" in host["Tmpfs"]["/tmp"]


async def test_a_container_that_is_removed_under_a_command_costs_a_retry(engine, busybox, project):
    nap = Nap()
    async with open_rig(project, **busybox) as rig:
        running = asyncio.ensure_future(rig.changes(f"echo b >>a.txt; {nap}; :"))
        await until(nap.processes)
        first = nap.processes()
        engine.client.api.remove_container(containers(engine, project)[0], force=True)
        await until(lambda: set(nap.processes()) - set(first))
        nap.processes()[0].kill()
        assert await running == {"a.txt": "a\nb\n"}


async def test_history_is_readable_under_a_strict_umask(engine, tmp_path):
    before = os.umask(0o077)
    try:
        project = project_of(make_repo(tmp_path / "repo", {"a.txt": "a\n"}), tmp_path)[0]
        async with open_rig(
            project, backend="docker", address=engine.address, image="hollow", mounts=HOST_TOOLS
        ) as rig:
            assert (
                await rig.output("git show HEAD~:a.txt HEAD:a.txt", rig.edited({"a.txt": "b\n"})) == "a\nb\n"
            )
    finally:
        os.umask(before)


async def test_only_containers_of_dead_supervisors_are_orphans(engine, busybox):
    other = subprocess.Popen(["sleep", "100"])
    owners = (engine_module._owner(other.pid), Engine(Policy(**busybox)).labels[LABEL])
    _, live = (
        engine.client.containers.create("busybox", ["true"], labels={LABEL: owner}) for owner in owners
    )
    other.kill()
    other.wait()
    found = {item.name: item.detail for item in await diagnose(Policy(**busybox))}
    assert found["orphans"].startswith("1 containers") and "cgroups" in found["limits"]
    assert remove_orphans(Policy(**busybox)) == 1
    assert engine.client.containers.list(all=True) == [live]
    live.remove()


async def test_the_image_is_built_once_on_the_given_base(engine, project, tmp_path, monkeypatch):
    (recipe := tmp_path / "Dockerfile").write_text(
        "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nRUN echo built >/mark\n"
    )
    monkeypatch.setattr(engine_module, "_DOCKERFILE", recipe)
    settings, progress = {"backend": "docker", "address": engine.address, "base_image": "busybox"}, []
    async with open_rig(project, progress.append, **settings) as rig:
        assert await rig.output("cat /mark") == "built\n"
    Engine(Policy(**settings)).image(progress.append)
    assert sum("Building" in line for line in progress) == 1 and any("Step 3/3" in line for line in progress)


def test_a_base_that_cannot_build_the_image_is_named_with_the_fix(engine):
    with pytest.raises(SandboxUnavailable, match=r"(?s)apt-get: not found.*sandbox\.base_image"):
        Engine(Policy(address=engine.address, base_image="busybox")).image(lambda line: None)


async def test_a_missing_engine_or_image_stops_with_the_fix(busybox, project, tmp_path):
    for change, fix in (
        ({"address": f"unix://{tmp_path}/none"}, "Start Docker"),
        ({"image": "absent"}, "Pull"),
    ):
        with pytest.raises(SandboxUnavailable, match=fix):
            async with open_rig(project, **busybox | change):
                pass
