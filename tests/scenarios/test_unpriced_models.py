"""No model runs outside a budget for want of a price."""

import pytest
import tomli_w

from tests.support.cli import in_turn
from tests.support.forked import NOTES, SOUND, submit, task, writes


@pytest.fixture(autouse=True)
def with_an_unpriced_model(oxherd):
    oxherd.make_repo(NOTES)
    free = {key: value for key, value in oxherd.models["daily"].items() if key != "price"} | {
        "id": "unpriced"
    }
    (oxherd.home / "config.toml").write_text(tomli_w.dumps({"models": oxherd.models | {"free": free}}))
    oxherd.script = in_turn(planner=[submit(task("a"))], a=[writes("a.txt", "new\n")])
    yield
    assert "unpriced" not in {request.model for request in oxherd.server.requests}


@pytest.mark.parametrize("subtask", [task("a", model="free"), task("a", model="unpriced", run="false")])
def test_an_edited_plan_is_refused_as_at_submission(oxherd, subtask):
    oxherd("run", "Tidy up", "--verify", SOUND, "--budget", 1, code=3)
    assert "has no price" in oxherd("approve", "last", "--plan", oxherd.notes_plan(subtask), code=2).stderr
    assert oxherd.json("approve", "last")["status"] == "done"


def test_the_planner_cannot_choose_one(oxherd):
    oxherd.script = in_turn(
        planner=[submit(task("a", model="free")), submit(task("a", run="echo new > a.txt"))]
    )
    oxherd("run", "Tidy up", "--verify", SOUND, "--budget", 1, "--yes")
    assert "no price" in oxherd.requests("planner")[1].last


def test_a_price_that_is_taken_out_of_the_configuration_pauses_the_run(oxherd):
    oxherd("run", "Tidy up", "--verify", SOUND, "--budget", 1, code=3)
    config = oxherd.home / "config.toml"
    config.write_text(
        config.read_text().replace("[models.daily", "[models.old").replace("[models.free", "[models.daily")
    )
    assert "has no price" in oxherd.json("approve", "last", code=3)["reason"]
