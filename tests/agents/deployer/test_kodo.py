"""The real qiniu SDK against a loopback server."""

import pytest
from pydantic import ValidationError

from agents.deployer.kodo import Kodo
from agents.deployer.settings import KodoTarget
from agents.deployer.site import MANIFEST
from tests.agents.deployer.rig import Rig, get, site, without_manifest
from tests.support.kodo_server import CLAIM, TEST_KEYS


def test_a_release_is_uploaded_checked_switched_to_and_rolled_back(bucket, kodo):
    files = site("v1") | {"empty": b"", "图 片/a+b#.css": b"x", "large.bin": bytes(range(256)) * 20_000}
    assert bucket.deploy("v1", files).status == "live"
    assert without_manifest(kodo.live()[1]) == files
    assert kodo.writes[-3:] == [f"releases/v1/{MANIFEST}", "switch to v1", "refresh"]
    assert (kodo.types["releases/v1/index.html"], kodo.types["entries/v1.html"]) == ("text/html", "text/html")
    assert {403, 612} <= set(kodo.statuses)

    bucket.deploy("v2")
    assert "releases/v2/" in get(bucket.target["url"] + "/")
    kodo.writes.clear()
    assert bucket.rollback().status == "live"
    assert kodo.writes == ["switch to v1", "refresh"]
    assert "releases/v1/" in get(bucket.target["url"] + "/")


def test_a_bad_release_is_caught_at_its_own_address_before_the_switch(bucket, kodo):
    bucket.deploy("v1")
    outcome = bucket.deploy("bad")
    assert (outcome.status, outcome.live, bucket.tools) == ("failed", "v1", ["upload", "check"])
    assert bucket.states == {"v1": "live", "bad": "failed"}


@pytest.mark.parametrize("earlier", [None, "v1"])
def test_an_entry_page_that_fails_is_switched_back_and_refreshed(bucket, kodo, earlier):
    if earlier:
        bucket.deploy(earlier)
    kodo.after = lambda kind: kind == "refresh" and kodo.cache.update({"site-test": (502, b"")})
    assert bucket.deploy("v2").status == "failed"
    assert bucket.tools[-4:] == ["refresh", "health", "switch back", "refresh"]
    assert kodo.live()[0] == earlier


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("max-age=86400", "failed"),
        ("Public, MAX-AGE=31536000", "failed"),
        ("s-maxage=9999, max-age=60", "live"),
    ],
)
def test_an_entry_page_that_browsers_would_keep_fails_a_deploy_but_not_a_rollback(
    bucket, kodo, header, status
):
    bucket.deploy("v1")
    bucket.deploy("v2")
    assert (kodo.cache_controls["index.html"], kodo.cache_controls["releases/v2/js/app.js"]) == (
        "no-cache",
        "",
    )
    kodo.cdn_cache_control = header
    outcome = bucket.deploy("v3")
    assert (outcome.status, header in outcome.reason) == (status, status == "failed")
    assert (bucket.rollback("v1").status, kodo.live()[0]) == ("live", "v1")


def test_a_stale_cdn_is_still_propagating_and_is_refreshed_only_once(bucket, kodo):
    bucket.deploy("v1")
    kodo.refreshes_work = False
    outcome = bucket.deploy("v2")
    assert (outcome.status, outcome.live, kodo.live()[0]) == ("propagating", "v2", "v2")
    kodo.writes.clear()
    assert bucket.deploy("v2").status == "propagating"
    kodo.cache.clear()
    assert (bucket.deploy("v2").status, kodo.writes) == ("live", [])
    assert bucket.rollback().version == "v1"


def test_a_refresh_over_quota_is_reported_though_it_comes_as_a_200(bucket, kodo):
    bucket.deploy("v1")
    kodo.quota = 1
    assert bucket.deploy("v2").status == "propagating"
    (refresh,) = (step for step in bucket.steps if step.tool == "refresh")
    assert not refresh.ok and "quota" in refresh.result


def test_throttling_is_waited_out_but_not_for_ever(bucket, kodo):
    throttled = {"upload": 3, "list": 3, "stat": 1}

    def throttle(kind):
        throttled[kind] = throttled.get(kind, 0) - 1
        return 573 if throttled[kind] >= 0 else None

    kodo.before = throttle
    assert bucket.deploy("v1").status == "live"
    assert kodo.statuses.count(573) == 7
    kodo.before = lambda kind: 573 if kind == "upload" else None
    outcome = bucket.deploy("v2")
    assert (outcome.status, kodo.live()[0]) == ("failed", "v1") and "573" in outcome.reason


@pytest.mark.parametrize(("content", "status"), [(b"// v1", "live"), (b"other", "failed")])
def test_an_object_that_exists_is_compared_and_never_overwritten(bucket, kodo, content, status):
    objects, key = kodo.buckets["site-test"], "releases/v1/js/app.js"
    kodo.before = lambda kind: (
        objects.update({key: content}) if kind == "upload" and CLAIM in objects else None
    )
    assert bucket.deploy("v1").status == status
    assert 614 in kodo.statuses and key not in kodo.writes


def test_another_home_waits_for_a_claim_on_the_bucket_until_it_expires(bucket, kodo, tmp_path):
    other = Rig(tmp_path / "other", bucket.target)
    bucket.deploy("v1")
    assert other.deploy("v2", busy_seconds=0).status == "live"
    kodo.before = lambda kind: 400 if kind == "delete" else None
    assert bucket.deploy("v3").status == "live"
    kodo.before = lambda kind: None
    assert (other.deploy("v4", busy_seconds=0).status, kodo.live()[0]) == ("busy", "v3")
    kodo.age = 7200
    assert other.deploy("v4", busy_seconds=0).status == "live"


def test_wrong_keys_and_buckets_are_explained(bucket, kodo, monkeypatch):
    for name, words in (("site-prod", "403"), ("absent", "631")):
        bucket.target = kodo.target() | {"bucket": name}
        assert words in bucket.deploy("v1").reason
    bucket.target = kodo.target()
    monkeypatch.setenv("TEST_SK", "wrong")
    outcome = bucket.deploy("v1")
    assert "401" in outcome.reason and "Check TEST_AK and TEST_SK" in outcome.reason
    assert (outcome.status, kodo.writes) == ("failed", [])


def test_keys_that_reach_production_or_might_are_not_used(bucket, kodo):
    kodo.before = lambda kind: 400 if kind == "list" else None
    assert "learn whether these keys reach site-prod" in bucket.deploy("v1").reason
    kodo.accounts[TEST_KEYS["TEST_AK"]][1].add("site-prod")
    for kodo.before in (lambda kind: None, lambda kind: 403 if kind == "list" else None):
        outcome = bucket.deploy("v1")
        assert outcome.status == "refused" and "sub-account" in outcome.reason
    assert kodo.writes == []


def test_sites_and_buckets_that_cannot_work_are_refused(bucket, kodo):
    rooted = site("v1") | {"index.html": b'Welcome <script src="/js/app.js?v=1"></script>'}
    assert "relative paths" in bucket.deploy("v1", rooted).reason
    assert "needs an index.html" in bucket.deploy("v2", {"a.txt": b"a"}).reason
    kodo.buckets["site-test"]["index.html"] = b"Someone's own page"
    assert "will not replace" in bucket.deploy("v3").reason
    assert kodo.writes == []


def test_credentials_travel_in_the_clear_only_on_loopback(kodo, tmp_path):
    table = kodo.target()
    with pytest.raises(ValidationError, match="loopback only"):
        KodoTarget.model_validate(table | {"endpoints": table["endpoints"] | {"up": "http://up.invalid"}})
    secure = dict.fromkeys(table["endpoints"], kodo.url.replace("http", "https"))
    storage = Kodo(KodoTarget.model_validate(table | {"endpoints": secure}), tmp_path)
    # The server speaks plain HTTP, so a client that fell back to it would succeed.
    for attempt in (storage.live, storage.refresh, lambda: storage.put("v1", "a", b"a")):
        with pytest.raises(Exception, match=r"no answer.*HTTPS"):
            attempt()
    assert kodo.statuses == []
