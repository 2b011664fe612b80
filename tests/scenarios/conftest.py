import pytest

from tests.support.forked import Forked


@pytest.fixture
def oxherd(tmp_path):
    harness = Forked(tmp_path)
    with harness.server:
        yield harness
