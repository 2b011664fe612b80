import subprocess
import sys
from pathlib import Path

from tests.support.repos import write_files

SHOP = {
    "__init__.py": "from .light import (\n    PRICE as COST,\n)\nfrom .heavy import STOCK\n\nTOTAL = COST * STOCK\n",
    "light.py": "PRICE = 3\n",
    "heavy.py": "STOCK = 2\n",
}
USES_SHOP = """
sys.path.append(sys.argv[1])
defer("shop")
from shop import COST, light
print(COST, light.PRICE, "shop.heavy" in sys.modules)
from shop import TOTAL
print(TOTAL, hasattr(sys.modules["shop"], "missing"))
"""
USES_SDKS = """
defer(UNUSED_IN_SDKS)
from agents.gateway.connection import Connection
from agents.gateway.spec import ModelSpec
for protocol in ("openai", "anthropic"):
    Connection(ModelSpec(protocol=protocol, base_url="http://127.0.0.1:9", id="model"), "key")
print(*sys.modules, sep="\\n")
"""


def printed_by(script, *arguments):
    start = "import sys; from supervisor.cli.deferred import UNUSED_IN_SDKS, defer"
    command = [sys.executable, "-c", start + script, *arguments]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).splitlines()


def test_a_deferred_package_runs_only_for_a_name_that_it_defines_itself(tmp_path):
    write_files(tmp_path / "shop", SHOP)
    assert printed_by(USES_SHOP, tmp_path) == ["3 3 False", "6 False"]


def test_both_sdks_make_a_client_without_their_unused_parts():
    loaded = set(printed_by(USES_SDKS))
    assert {"openai._client", "anthropic._client"} <= loaded
    assert not {"openai.types.responses.response", "anthropic.resources"} & loaded
