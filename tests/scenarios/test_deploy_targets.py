"""Whose site a link serves, and for how long a browser keeps it."""

import urllib.request
from pathlib import Path

import pytest
import tomli_w

from core.plan_format import WrittenPlan
from supervisor.actions.submit import Submission, submit
from supervisor.config import UserConfig
from supervisor.home import Home
from supervisor.releases.preview import stop_preview
from supervisor.toml_files import read_toml
from tests.agents.deployer.rig import get
from tests.support.forked import NOTES, task
from tests.support.kodo_server import TEST_KEYS, KodoServer

SITE = NOTES | {"site/index.html": "Old\n", "oxherd.toml": tomli_w.dumps({"deploy": {"artifacts": "site"}})}


@pytest.fixture(autouse=True)
def no_preview_is_left(oxherd):
    yield
    for folder in oxherd.home.glob("deploy/targets/*"):
        stop_preview(folder)


def deployed(oxherd, text, tenant=""):
    """The deploy of a run that puts `text` on the site. It is submitted as the server does for a tenant."""
    page = task("page", files=["site/index.html"], run=f"echo {text} >site/index.html")
    home = Home(oxherd.home, oxherd.home / "config.toml")
    plan = read_toml(Path(oxherd.notes_plan(page)), WrittenPlan).as_plan()
    given = Submission(oxherd.repo, "test", plan=plan, tenant=tenant)
    with submit(home, UserConfig(), given) as journal:
        run = journal.run.id
    oxherd("resume", run)
    return oxherd.json("deploy", run)


def test_each_tenant_has_a_local_target_of_its_own(oxherd):
    oxherd.make_repo(SITE)
    own, pay, ads = deployed(oxherd, "Own"), deployed(oxherd, "Pay", "pay"), deployed(oxherd, "Ads", "ads")
    deployed(oxherd, "Pay again", "pay")

    def served():
        return [get(result["url"]).strip() for result in (own, pay, ads)]

    assert served() == ["Own", "Pay again", "Ads"]
    assert oxherd.json("rollback")["target"] == "local:pay"
    assert served() == ["Own", "Pay", "Ads"]
    assert "no earlier release" in oxherd("rollback", "--target", "local:ads", code=2).stderr
    assert "no target 'local:ads'" in oxherd("deploy", pay["run"], "--target", "local:ads", code=2).stderr
    assert oxherd.json("deploy", pay["run"], "--target", "local")["target"] == "local:pay"
    assert "no target" in oxherd("preview", "--target", "local:../..", code=2).stderr
    assert {target["name"] for target in oxherd.json("releases")["targets"]} == {
        "local",
        "local:pay",
        "local:ads",
    }


def test_browsers_are_told_not_to_keep_kodos_entry_page(oxherd):
    oxherd.make_repo(SITE)
    oxherd.env |= TEST_KEYS
    with KodoServer() as kodo:
        oxherd.configure(targets={"test": kodo.target()})
        with urllib.request.urlopen(deployed(oxherd, "New")["url"]) as entry:
            assert entry.headers["Cache-Control"] == "no-cache"
        kodo.cdn_cache_control = "max-age=31536000"
        assert "browsers would not see a rollback" in oxherd("deploy", "last", code=1).stdout
