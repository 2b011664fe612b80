"""A deploy that is killed at any step leaves one whole release live, and goes on without repeating itself."""

import itertools
import os
import signal
import sys
from collections import Counter

import pytest

from agents.deployer.site import MANIFEST, read_files
from tests.agents.deployer.rig import Rig, site, web_server, without_manifest

STEPS = {"os.rename", "os.symlink", "os.utime", "os.remove", "urllib.Request"}
CASES = [("v3", "live", "v3"), ("bad", "failed", "v2"), (None, "live", "v1")]


def die_at(number):
    """Before the given one of this process's writes to files and health requests."""
    count = itertools.count()
    sys.addaudithook(
        lambda event, _: event in STEPS and next(count) == number and os.kill(os.getpid(), signal.SIGKILL)
    )


def was_killed(process):
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


@pytest.mark.parametrize(("name", "status", "final"), CASES)
def test_a_kill_at_each_write_to_a_directory(tmp_path, name, status, final):
    seen, www = set(), tmp_path / "www"
    with web_server(www / "current") as server:
        for number in itertools.count():
            rig = Rig(tmp_path / str(number), {"kind": "directory", "path": www, "url": server.url})
            rig.deploy("v1"), rig.deploy("v2")
            order = rig.order(name)
            if not was_killed(rig.fork(order, lambda number=number: die_at(number))):
                break
            seen.add(live := (www / "current").resolve().name)
            assert without_manifest(read_files(www / "current")) == site(live)
            for manifest in www.glob(f"releases/*/{MANIFEST}"):
                assert without_manifest(read_files(manifest.parent)) == site(manifest.parent.name)
            stored = {path: path.stat().st_ino for path in www.glob("releases/**/*.*")}
            retreating = rig.ledger.switch and rig.ledger.switch.failure

            outcome = rig.run(order)
            assert (outcome.status, outcome.live, (www / "current").resolve().name) == (status, final, final)
            assert all(path.stat().st_ino == inode for path, inode in stored.items())
            assert ("switch" in rig.tools) == (live == "v2" and not retreating)
            assert rig.ledger.releases[final].previous == {"v3": "v2", "v2": "v1", "v1": None}[final]
            www.rename(rig.folder / "www")
    assert seen == {"v2", name or "v1"}


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_at_each_request_to_kodo(tmp_path, kodo, moment):
    rig, seen = Rig(tmp_path, kodo.target()), set()
    rig.deploy("v1")
    objects, ledger = dict(kodo.buckets["site-test"]), rig.ledger
    for number in itertools.count():
        kodo.buckets["site-test"], kodo.writes = dict(objects), []
        kodo.cache["site-test"] = (200, objects["index.html"])
        ledger.write(tmp_path / "ledger.json")
        process, count = rig.fork(order := rig.order("v2")), itertools.count()

        def kill(kind, process=process, count=count, number=number):
            if next(count) != number:
                return None
            os.kill(process.pid, signal.SIGKILL)
            return 500

        setattr(kodo, moment, kill)
        if not was_killed(process):
            break
        setattr(kodo, moment, lambda kind: None)
        with kodo.lock:
            version, files = kodo.live()
        seen.add(version)
        assert without_manifest(files) == site(version)
        assert (rig.run(order).status, kodo.live()[0]) == ("live", "v2")
        assert set(Counter(kodo.writes).values()) == {1} and len(kodo.writes) == 6
    assert seen == {"v1", "v2"}


@pytest.mark.parametrize("then", ["bad2", None])
def test_a_release_that_was_left_unchecked_is_never_fallen_back_on(folder, www, then):
    folder.deploy("v1"), folder.deploy("v2")

    def die_at_health():
        sys.addaudithook(lambda event, _: event == "urllib.Request" and os.kill(os.getpid(), signal.SIGKILL))

    assert was_killed(folder.fork(folder.order("bad"), die_at_health))
    assert (www / "current").resolve().name == "bad"
    assert folder.run(folder.order(then)).live == "v2"
