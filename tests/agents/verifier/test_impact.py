import pytest

from agents.verifier.impact import Impact
from core.baseline import Baseline, Suite
from core.results import CheckRun, Report, Result, TestId
from core.trees import REGULAR, Entry
from tests.support.repos import make_repo, project_of

FILES = {
    "README.md": "Read me.\n",
    "pyproject.toml": "",
    "shop/__init__.py": "from .cart import Cart\nfrom .stock import count\n",
    "shop/cart.py": "from . import fees\nclass Cart: ...\n",
    "shop/fees.py": "RATES = open('rates.json')\n",
    "shop/rates.json": "{}",
    "shop/stock.py": "def count(): ...\n",
    "shop/cli.py": "print()\n",
    "shop/db.py": "",
    "tests/test_cart.py": "from shop import Cart\n",
    "tests/test_stock.py": "from shop.stock import count\n",
    "tests/test_program.py": "run('python -m shop.cli')\n",
    "tests/slow/conftest.py": "import shop.db as store\n",
    "tests/slow/test_orders.py": "",
    "tests/slow/golden/a1.txt": "",
    "web/price.ts": "export const price = 1\n",
    "web/price.test.ts": "import { price } from './price'\n",
    "go.mod": "module example.com/m\n",
    "pay/pay.go": "package pay\n",
    "pay/pay_test.go": "package pay\n",
    "bill/bill.go": 'package bill\nimport "example.com/m/pay"\n',
    "bill/bill_test.go": "package bill\n",
    "src/main/java/a/Tax.java": "package a;\nclass Tax {}\n",
    "src/test/java/a/TaxTest.java": "package a;\nclass TaxTest { Tax tax; }\n",
}
TESTS = [path for path in FILES if "test" in path.rpartition("/")[2].lower() and "conftest" not in path]


@pytest.fixture(scope="module")
def affected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("impact")
    _, trees, base = project_of(make_repo(folder / "repo", FILES), folder)
    results = tuple(Result(TestId(path, (), "test"), "passed") for path in TESTS)
    baseline = Baseline(base, (Suite("test", CheckRun(0, 1, reports=(Report("pytest", results),))),))
    impact = Impact(trees)

    def of(path, delete=False):
        edited = Entry(trees.store(f"{FILES.get(path, 'def test_it(): ...')}\n\n".encode()), REGULAR)
        selection = impact.affected(baseline, base, trees.edit(base, {path: None if delete else edited}))
        return None if selection is None else set(selection.files)

    return of


@pytest.mark.parametrize(
    ("path", "tests"),
    [
        ("shop/fees.py", {"tests/test_cart.py"}),
        ("shop/stock.py", {"tests/test_stock.py"}),
        ("shop/rates.json", {"tests/test_cart.py"}),
        ("shop/cli.py", {"tests/test_program.py"}),
        ("shop/db.py", {"tests/slow/test_orders.py"}),
        ("tests/slow/conftest.py", {"tests/slow/test_orders.py"}),
        ("tests/slow/golden/a1.txt", {"tests/slow/test_orders.py"}),
        ("tests/test_new.py", {"tests/test_new.py"}),
        ("web/price.ts", {"web/price.test.ts"}),
        ("pay/pay.go", {"pay/pay_test.go", "bill/bill_test.go"}),
        ("src/main/java/a/Tax.java", {"src/test/java/a/TaxTest.java"}),
        ("README.md", set()),
        ("pyproject.toml", None),
    ],
)
def test_a_change_selects_the_tests_that_lead_to_it(affected, path, tests):
    assert affected(path) == tests


def test_a_deleted_file_selects_the_tests_that_still_import_it(affected):
    assert affected("shop/stock.py", delete=True) == {"tests/test_stock.py"}
    assert affected("tests/test_cart.py", delete=True) == {"tests/test_cart.py"}
