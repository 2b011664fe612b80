"""The directory target behind a real web server."""

import itertools
import shutil
import threading
import urllib.error
import urllib.request
from http.server import SimpleHTTPRequestHandler

import pytest

from agents.deployer.site import MANIFEST
from sandbox.workspace.locks import try_lock
from tests.agents.deployer.rig import get, site, web_server
from tests.support.cli import wait_until
from tests.support.repos import write_files


def test_a_polling_client_sees_whole_releases_in_order_and_a_bad_one_is_rolled_back(folder):
    def large(name):
        return site(name) | {f"{n}.txt": f"{name} ".encode() * 20_000 for n in range(6)}

    assert folder.deploy("v1", large("v1")).status == "live"
    seen, done = [], threading.Event()

    def poll():
        for name in itertools.takewhile(lambda _: not done.wait(0.001), itertools.cycle(large(""))):
            try:
                body = get(f"{folder.target['url']}/{name}").encode()
                seen.append(next((v for v in ("v1", "v2", "bad") if large(v)[name] == body), "torn"))
            except OSError as error:
                seen.append(str(error))

    (client := threading.Thread(target=poll)).start()
    outcomes = []
    for name in ("v1", "v2", "bad"):
        outcomes.append(folder.deploy(name, large(name)))
        wait_until(lambda enough=len(seen) + 10: len(seen) > enough)  # noqa: B008
    done.set()
    client.join()

    assert [version for version, _ in itertools.groupby(seen)] in (["v1", "v2", "bad", "v2"], ["v1", "v2"])
    assert [(each.status, each.live) for each in outcomes] == [
        ("live", "v1"),
        ("live", "v2"),
        ("failed", "v2"),
    ]
    assert "without 'Welcome'" in outcomes[2].reason
    assert folder.tools == ["upload", "check", "switch", "health", "switch back"]
    assert folder.states == {"v1": "replaced", "v2": "live", "bad": "failed"}


def test_a_first_release_that_fails_leaves_nothing_live(folder, www):
    outcome = folder.deploy("bad")
    assert (outcome.status, outcome.live) == ("failed", None)
    assert not (www / "current").is_symlink()
    assert folder.rollback().status == "refused"


def test_rollback_retraces_what_was_live_and_needs_no_build(folder):
    for name in ("v1", "v2", "bad", "v3"):
        folder.deploy(name)
        shutil.rmtree(folder.folder / name)
    assert folder.rollback().live == "v2"
    assert folder.tools == ["check", "switch", "health"]
    assert folder.rollback().live == "v1"
    assert "no earlier release" in folder.rollback().reason
    folder.deploy("v4")
    assert folder.rollback().live == "v1"
    assert folder.rollback("v").status == folder.rollback("../v1").status == "refused"
    assert folder.rollback("v3").live == "v3"
    assert get(folder.target["url"]) == "Welcome v3"


def test_a_browser_that_revalidates_by_date_sees_every_switch(folder):
    date = "Thu, 01 Jan 1970 00:00:00 GMT"
    for version, act in (("v1", folder.deploy), ("v2", folder.deploy), ("v1", folder.rollback)):
        act(version)
        request = urllib.request.Request(folder.target["url"], headers={"If-Modified-Since": date})
        with urllib.request.urlopen(request) as reply:
            assert reply.read().decode() == f"Welcome {version}"
            date = reply.headers["Last-Modified"]
    with pytest.raises(urllib.error.HTTPError, match="304"):
        get(folder.target["url"], **{"If-Modified-Since": date})


def test_a_healthy_answer_from_the_old_release_proves_nothing(folder, www):
    folder.deploy("v1")
    with web_server(www / "releases" / "v1") as stuck:
        folder.target["url"] = stuck.url
        outcome = folder.deploy("v2")
    assert (outcome.status, outcome.live) == ("failed", "v1")
    assert "does not name v2" in outcome.reason
    assert "did not answer" in folder.deploy("v2").reason


def test_a_cached_page_neither_passes_a_bad_release_nor_fails_a_good_one(folder, www):
    cache = {}

    class Caching(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/index.html":
                return super().do_GET()
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(cache.setdefault("page", (www / "current/index.html").read_bytes()))

    with web_server(www / "current", Caching) as server:
        folder.target["url"] = server.url
        assert folder.deploy("v1").status == "live"
        assert folder.deploy("bad").status == "failed"
        assert folder.deploy("v2").status == "propagating"
        folder.target["wait_seconds"] = 60
        threading.Timer(0.2, cache.clear).start()
        assert folder.deploy("v2").status == "live"
    assert folder.tools == ["check", "health"]
    assert folder.ledger.releases["v2"].previous == "v1"


def test_altered_bytes_never_go_live(folder, www):
    folder.deploy("v1")
    order = folder.order("v2")
    write_files(order.files, {"js/app.js": "altered"})
    assert "no longer have the hash" in folder.run(order).reason
    assert not (www / "releases/v2").exists()
    folder.deploy("v2")
    write_files(www / "releases/v1", {"js/app.js": "altered"})
    outcome = folder.rollback()
    assert (outcome.status, outcome.live) == ("failed", "v2")


def test_what_was_there_before_is_kept(folder, www):
    write_files(www / "current", {"index.html": "Mine"})
    assert "must be a link" in folder.deploy("v1").reason
    (www / "current").rename(www / "mine")
    (www / "current").symlink_to("mine")
    assert folder.deploy("bad").status == "failed"
    assert get(folder.target["url"]) == "Mine"
    assert not (www / "mine" / MANIFEST).exists()


def test_one_deploy_at_a_time(folder, www):
    folder.deploy("v1")
    with try_lock(www / ".lock") as lock:
        outcome = folder.deploy("v2", busy_seconds=0)
        assert (outcome.status, outcome.live, folder.steps) == ("busy", "v1", [])
        threading.Timer(0.1, lock.close).start()
        assert folder.deploy("v2").status == "live"


def test_one_place_cannot_be_both_test_and_production(folder):
    folder.deploy("v1", production=True)
    outcome = folder.deploy("v2")
    assert (outcome.status, outcome.live) == ("refused", "v1")
