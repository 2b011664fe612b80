from types import SimpleNamespace

import pytest

from tests.support import docker_engine as engines
from tests.support.ray_cluster import ray_cluster

# Under xdist each group stays in one worker, so one engine and one cluster serve all the tests.
_GROUPS = {"engine": "docker", "cluster": "ray"}


def pytest_configure(config):
    config.addinivalue_line("markers", "destroys_cluster: runs after every other user of the cluster")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        backend = getattr(item, "callspec", SimpleNamespace(params={})).params.get("settings")
        for fixture, group in _GROUPS.items():
            if fixture in item.fixturenames or backend == group:
                item.add_marker(pytest.mark.xdist_group(group))
    yield
    last = [item for item in items if item.get_closest_marker("destroys_cluster")]
    if last:
        end = max(number for number, item in enumerate(items) if item.path.parent == last[0].path.parent) + 1
        items[:end] = sorted(items[:end], key=lambda item: item in last)


@pytest.fixture(scope="session")
def engine():
    if engines.UNAVAILABLE:
        pytest.skip(engines.UNAVAILABLE)
    with engines.docker_engine() as engine:
        yield engine


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with ray_cluster("a", "b", "c", hidden=tmp_path_factory.getbasetemp()) as cluster, cluster.joined():
        yield cluster


@pytest.fixture(scope="module")
def settings(request):
    """The policy's settings for the backend that a test is parametrised with."""
    if request.param == "docker":
        address = request.getfixturevalue("engine").address
        return {"backend": "docker", "address": address, "image": "hollow", "mounts": engines.HOST_TOOLS}
    if request.param == "ray":
        return {"backend": "ray", "address": request.getfixturevalue("cluster").address}
    return {"backend": request.param}
