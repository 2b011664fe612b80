"""What starts when."""

import threading

from core.steps import ToolRan
from tests.support.cli import finish, shell, states, wait_until, write
from tests.support.forked import GIVE_UP, task, writes
from tests.support.model_server import Reply


def own_file(request):
    return writes(f"{request.subtask}.txt", "new\n")


def test_the_longest_path_starts_first_and_overlapping_files_keep_their_order(oxherd):
    oxherd.script = own_file
    subtasks = [task("alone"), task("head", files=["c.txt"]), task("middle", files=["c.*"])]
    status = oxherd.run(*subtasks, task("tail", after=["middle"]), options=["--jobs", 1])
    assert oxherd.server.requests[0].subtask == "head"
    assert [s for s in oxherd.subjects(status) if s != "Do alone"] == ["Do head", "Do middle", "Do tail"]


def test_a_subtask_starts_when_its_own_dependencies_land_with_no_waves(oxherd):
    def script(request):
        wait_until(lambda: request.subtask != "slow" or oxherd.requests("second"))
        return own_file(request)

    oxherd.script = script
    assert oxherd.run(task("slow"), task("first"), task("second", after=["first"]))["status"] == "done"


def test_model_calls_and_commands_have_limits_of_their_own(oxherd):
    oxherd.configure(sandbox={"commands": 1})
    three = threading.Barrier(3, timeout=60)

    def script(request):
        three.wait()
        return Reply(
            shell("date +%s%N; sleep 0.05; date +%s%N"), write(f"{request.subtask}.txt", "x"), finish()
        )

    oxherd.script = script
    oxherd.run(*map(task, "uvwxyz"), options=["--jobs", 3])
    commands = [entry.event for entry in oxherd.entries(ToolRan) if entry.event.tool == "run_command"]
    times = [int(word) for command in commands for word in command.result.split()[-2:]]
    assert (oxherd.server.most_at_once, len(times), times) == (3, 12, sorted(times))


def test_a_large_fan_out_tries_a_few_batches_first_and_passes_on_what_they_learned(oxherd):
    oxherd.make_repo({f"[{number}].txt": "old\n" for number in range(1, 8)})
    oxherd.configure(limits={"replans": 0})
    fan_out = task("all", each={"glob": "*.txt", "batch": 1}, verify=[{"absent": "old"}])
    oxherd.script = lambda request: GIVE_UP
    status = oxherd.run(fan_out, options=["--jobs", 2], code=3)
    assert list(states(status).values()) == ["failed"] * 2 + ["pending"] * 5

    oxherd.script = lambda r: writes(f"[{r.subtask[-1]}].txt", "brand new\n", facts=["Mind the brackets"])
    assert len(oxherd.subjects(oxherd.run(fan_out, options=["--jobs", 2]))) == 7
    assert all(text in oxherd.requests("all-3")[0].text for text in ("Mind the brackets", "+brand new"))
