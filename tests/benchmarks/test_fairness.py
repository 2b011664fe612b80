import json
import os
import sys

import pytest

from benchmarks import simulation
from benchmarks.rig import WrongResult, require_files, timed
from benchmarks.shop import Shop
from benchmarks.simulation import Meter, Model
from tests.support.model_server import Reply, Request
from tests.support.repos import make_repo

PATH = "shop/retail_order.py"


def request(text, role="", model="daily-model"):
    body = {"model": model, "messages": [{"role": "user", "content": text}]}
    return Request("/v1/chat/completions", {"X-Oxherd-Role": role}, json.dumps(body))


def test_the_model_makes_the_same_edit_for_every_tool_and_only_after_seeing_each_whole_function(tmp_path):
    shop, task = Shop(), f"Do it.\nFiles: {PATH}\n"

    def command(shown, role):
        return json.loads(Model(shop)(request(task + shown, role)).calls[0].arguments)["command"]

    nearly = "\n".join(shop.functions[PATH])[:-3]
    assert command(nearly, "coder") == command(nearly, "")
    found = timed(["sh", "-c", command(nearly, "")], make_repo(tmp_path, shop.before), os.environ).stdout
    assert len(found) < len(shop.before[PATH]) / 10
    assert command(found, "coder") == command(found, "")
    assert command(found, "").startswith("sed -i")


def test_a_prefix_costs_a_tenth_once_the_same_model_has_read_it(monkeypatch):
    meter, text = Meter(lambda _: Reply()), "word" * 1000
    monkeypatch.setattr(simulation, "FIRST_TOKEN_SECONDS", 0)
    for model in ("daily-model", "daily-model", "reasoning-model"):
        meter(request(text, model=model))
    assert [usage.cost() * 1e6 for usage in meter.bill] == pytest.approx([1000, 100, 8000])


def test_a_wrong_file_or_a_failed_command_gives_no_timing(tmp_path):
    repo = make_repo(tmp_path, {"a.py": "A = 1\n"})
    require_files(repo, "HEAD", {"a.py": "A = 1\n"})
    for expected in ({"a.py": "A = 2\n"}, {}, {"a.py": "A = 1\n", "b.py": ""}):
        with pytest.raises(WrongResult):
            require_files(repo, "HEAD", expected)
    with pytest.raises(WrongResult, match="exited 3"):
        timed([sys.executable, "-c", "raise SystemExit(3)"], repo, {})
