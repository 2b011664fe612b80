import pytest

from tests.agents.deployer.rig import Rig, web_server
from tests.support.kodo_server import PRODUCTION_KEYS, TEST_KEYS, KodoServer


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("agents.deployer.health._SECOND_CHANCES", (0.01,))
    monkeypatch.setattr("agents.deployer.kodo._PAUSES", (0.01, 0.01, 0.01))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def www(tmp_path):
    return tmp_path / "www"


@pytest.fixture
def folder(tmp_path, www):
    with web_server(www / "current") as server:
        yield Rig(
            tmp_path / "records", {"kind": "directory", "path": www, "url": server.url, "wait_seconds": 0}
        )


@pytest.fixture
def kodo(monkeypatch):
    for name, key in (TEST_KEYS | PRODUCTION_KEYS).items():
        monkeypatch.setenv(name, key)
    with KodoServer() as server:
        yield server


@pytest.fixture
def bucket(tmp_path, kodo):
    return Rig(tmp_path / "records", kodo.target(production_bucket="site-prod"))
