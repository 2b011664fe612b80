import pytest

from tests.support.cli import Oxherd


@pytest.fixture
def oxherd(tmp_path):
    harness = Oxherd(tmp_path)
    with harness.server:
        yield harness
