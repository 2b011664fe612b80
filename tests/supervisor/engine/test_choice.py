import pytest

from core.baseline import Baseline, Suite
from core.results import CheckRun, Report, Result, TestId
from core.trees import REGULAR, Entry
from supervisor.engine.landing.choice import Chooser
from tests.support.repos import make_repo, project_of

# Every test imports the package, and the package imports every module.
FILES = {
    "shop/__init__.py": "from shop.cart import *\nfrom shop.fees import *\nfrom shop.stock import *\n",
    "shop/cart.py": "def total(): ...\n",
    "shop/fees.py": "def fee(): ...\n",
    "shop/stock.py": "def count(): ...\n",
    "tests/test_cart.py": "import shop\n",
    "tests/test_prices.py": "import shop\nshop.fee()\n",
    "tests/test_stock.py": "import shop\nshop.count()\n",
}
TESTS = {path for path in FILES if path.startswith("tests/")}


@pytest.fixture
def shop(tmp_path):
    _, trees, base = project_of(make_repo(tmp_path / "repo", FILES), tmp_path)
    chooser = Chooser(trees)
    report = Report("pytest", tuple(Result(TestId(path, (), "test"), "passed") for path in TESTS))

    def chosen(path, seconds):
        baseline = Baseline(base, (Suite("test", CheckRun(0, seconds, reports=(report,))),))
        edited = trees.edit(base, {path: Entry(trees.store(f"{FILES[path]}\n".encode()), REGULAR)})
        return chooser.of(baseline, base, edited, ()).files

    return chooser, chosen


def test_a_long_suite_that_imports_everything_is_cut_to_the_nearest_tests(shop):
    _, chosen = shop
    assert chosen("shop/cart.py", seconds=5) == TESTS
    assert chosen("shop/cart.py", seconds=60) == {"tests/test_cart.py"}
    assert chosen("shop/fees.py", seconds=60) == {"tests/test_prices.py"}


def test_a_test_that_has_failed_stays_chosen(shop):
    chooser, chosen = shop
    chooser.note_failures([TestId("tests/test_stock.py", (), "test")])
    assert chosen("shop/cart.py", seconds=60) == {"tests/test_cart.py", "tests/test_stock.py"}


def test_the_likeliest_cause_of_a_failure_is_the_change_nearest_to_its_test(tmp_path):
    _, trees, base = project_of(make_repo(tmp_path / "repo", FILES), tmp_path)
    steps = [base]
    for path in ("shop/fees.py", "shop/cart.py"):
        steps.append(trees.edit(steps[-1], {path: Entry(trees.store(b"pass\n"), REGULAR)}))
    cart, prices, stock = (TestId(path, (), "test") for path in sorted(TESTS))
    assert Chooser(trees).impact.likeliest_causes([cart, prices, stock], steps) == {prices: 0, cart: 1}
