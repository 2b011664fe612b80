import pytest

from tests.support.accounts import Accounts


@pytest.fixture(scope="module")
def accounts(tmp_path_factory):
    return Accounts(tmp_path_factory.mktemp("store"))
