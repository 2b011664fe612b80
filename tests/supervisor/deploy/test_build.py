"""Building in the sandbox, and choosing where the result goes."""

from types import SimpleNamespace

import pytest

from agents.deployer.ledger import Ledger
from agents.deployer.orders import Failed
from agents.deployer.settings import DeploySettings
from agents.deployer.site import read_files
from agents.guard.secrets import Redactor, denied_globs
from core.errors import UsageError
from sandbox.policy import Policy
from supervisor.config import RepositorySettings, UserConfig
from supervisor.deploy.build import Builder
from supervisor.deploy.targets import named_target, require_usable
from supervisor.home import Home
from supervisor.releases.records import FILES, builds
from tests.support.repos import make_repo, project_of


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", tmp_path / "home/config.toml")


@pytest.fixture
def build(tmp_path, home):
    repo = make_repo(tmp_path / "repo", {"index.html": "Welcome", ".env": "A=1", "ids.pem": "private"})
    project, _, tree = project_of(repo, tmp_path, denied=denied_globs([]))
    run, redactor = SimpleNamespace(id="run", tenant="", delivered=project.base), Redactor([], [], bool)

    async def build(command, artifacts="dist", backend="auto", ledger=None):
        settings, policy = DeploySettings(build=command, artifacts=artifacts), Policy(backend=backend)
        builder = Builder(
            home, run, settings, policy, project, redactor, lambda step: None, lambda line: None
        )
        release = await builder.release(tree, ledger or Ledger())
        return release, read_files(builds(home) / release.version / FILES)

    return build


@pytest.mark.parametrize("backend", ["auto", "none"])
async def test_denied_files_and_history_are_not_there_to_publish(build, backend):
    assert (await build(None, ".", backend))[1] == {"index.html": b"Welcome"}
    command = 'mkdir "it\'s out" && cd "it\'s out" && cp ../*.* . && ln -s index.html 首页 && exit 0 # done'
    assert (await build(command, "it's out", backend))[1] == {"index.html": b"Welcome", "首页": b"Welcome"}


async def test_a_build_is_kept_until_it_fails_on_the_target(build):
    command = "mkdir dist; head -c 8 /dev/urandom >dist/index.html"
    first, _ = await build(command)
    assert (await build(command))[0] == first
    first.state = "failed"
    assert (await build(command, ledger=Ledger(releases={first.version: first})))[0].version != first.version


async def test_a_build_that_leaves_nothing_fit_says_why(build, monkeypatch):
    monkeypatch.setattr("supervisor.deploy.build._ARCHIVE_BYTES", 10**6)
    for command, words in {
        "mkdir dist; touch dist/a; echo broken >&2; exit 7": "exit 7.\nbroken",
        "true": "no folder dist",
        "mkdir dist": "no files",
        "mkdir /tmp/out; touch /tmp/out/a; ln -s /tmp/out dist": "outside the repository",
        "mkdir dist; ln -s ../index.html dist/a": "outside the artifacts",
        "mkdir dist; echo A=1 >dist/.env": "a denied file",
        "mkdir dist; head -c 2000000 /dev/zero >dist/a": "over the limit",
    }.items():
        with pytest.raises(Failed, match=words):
            await build(command)


def test_the_target_is_the_only_one_or_test_and_never_production(home, monkeypatch):
    def choose(*names, wanted=None):
        targets = {name: {"kind": "directory", "path": str(home.data / name)} for name in names}
        return named_target(home, UserConfig(targets=targets), wanted).name

    assert [choose(), choose("a"), choose("a", "test"), choose("prod"), choose("a", "b", wanted="b")] == [
        "local",
        "a",
        "test",
        "local",
        "b",
    ]
    for names, wanted, words in (
        ("ab", None, "--target"),
        ("a", "b", "no target"),
        (["prod"], "prod", "No flag"),
    ):
        with pytest.raises(UsageError, match=words):
            choose(*names, wanted=wanted)

    table = {"kind": "kodo", "region": "z0", "url": "https://site.invalid"}
    config = UserConfig(targets={"test": table | {"bucket": "t"}, "production": table | {"bucket": "p"}})
    assert named_target(home, config).target.production_bucket == "p"
    monkeypatch.delenv("QINIU_SECRET_KEY", raising=False)
    with pytest.raises(UsageError, match="QINIU_SECRET_KEY"):
        require_usable(named_target(home, config))


@pytest.mark.parametrize(
    "settings",
    [
        {"targets": {}},
        {"deploy": {"artifacts": "../other"}},
        {"deploy": {"artifacts": "dist", "url": "http://127.0.0.1:1"}},
        {"deploy": {"artifacts": "dist", "health": {"path": "//other.invalid/"}}},
        {"deploy": {"artifacts": "dist", "health": {"path": "/%2e%2e/other"}}},
    ],
)
def test_a_repository_cannot_aim_a_deploy(settings):
    with pytest.raises(ValueError, match="1 validation error"):
        RepositorySettings.model_validate(settings)
