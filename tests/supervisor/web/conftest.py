import pytest

from tests.support.cli import Oxherd


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One home for a whole module, since a server and its runs take seconds to make."""
    harness = Oxherd(tmp_path_factory.mktemp("web"))
    harness.make_repo()
    with harness.server:
        yield harness
