import subprocess
import sys
from pathlib import Path

from tests.support.repos import write_files

SCRIPT = """
import sys
sys.path.append(sys.argv[1])
from supervisor.cli.deferred import defer
defer("shop")
from shop import light
from shop.light import PRICE
print(PRICE, "shop.heavy" in sys.modules)
from shop import STOCK
print(STOCK, hasattr(sys.modules["shop"], "missing"))
"""


def test_a_deferred_package_loads_only_when_a_name_that_it_gathers_is_wanted(tmp_path):
    files = {
        "__init__.py": "from .heavy import STOCK\n",
        "heavy.py": "STOCK = 2\n",
        "light.py": "PRICE = 1\n",
    }
    write_files(tmp_path / "shop", files)
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert printed.splitlines() == ["1 False", "2 False"]
