"""A test that is red, flaky or hollow before the change never makes a broken change look done."""

import socketserver
import threading

import pytest

from tests.support.cli import CALC, UNITTEST, finish, in_turn
from tests.support.forked import GIVE_UP, edits, task, writes
from tests.support.model_server import Reply
from tests.support.repos import write_files

NO_REPLANS = {"replans": 0}
HARMLESS = task("note", run="echo x > note.txt", files=["note.txt"])
BREAK_ADD = edits("calc.py", "a + b", "a - b")
PYTEST = "python -m pytest -q --disable-plugin-autoload"
LUCK = """\
import socket


def lucky():
    with socket.create_connection(("127.0.0.1", {port})) as asked:
        return asked.recv(1) == b"y"
"""


def cases(count, body, heading=""):
    methods = "".join(f"    def test_{number}(self):\n        {body}\n" for number in range(count))
    return f"import os, socket, unittest\nimport calc\n{heading}\nclass Cases(unittest.TestCase):\n{methods}"


@pytest.fixture
def luck(oxherd):
    """Makes a project whose `lucky()` gives these answers in turn, and the last one ever after."""
    answers = []

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall((answers.pop(0) if answers[1:] else answers[0]).encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

        def make(told, files):
            answers.extend(told)
            port = server.server_address[1]
            oxherd.configure(limits=NO_REPLANS, sandbox={"ports": [port]})
            oxherd.make_repo(files | {"luck.py": LUCK.format(port=port)})

        yield make
        server.shutdown()


def refusal(oxherd, files, verify=UNITTEST, **terms):
    oxherd.make_repo(files)
    return refusal_in_repo(oxherd, verify, **terms)


def refusal_in_repo(oxherd, verify, **terms):
    said = oxherd("run", "--plan", oxherd.plan(HARMLESS, verify=[verify], **terms), code=2).stderr
    return " ".join(said.split())


def told_after(oxherd, reply, verify=UNITTEST):
    """What a coder hears when its change is refused."""
    oxherd.script = in_turn(change=[reply, GIVE_UP])
    assert oxherd.run(task("change"), verify=[verify], code=3)["branch"] is None
    return oxherd.requests("change")[1].last


def test_tests_that_the_sandbox_broke_stop_the_run_with_each_cause_and_its_fix(oxherd):
    files = {
        ".gitignore": "local.db\n",
        "test_store.py": cases(4, "open('local.db')"),
        "test_settings.py": cases(2, "os.environ['DATABASE_URL']"),
    }
    oxherd.make_repo(CALC | files)
    write_files(oxherd.repo, {"local.db": ""})
    said = refusal_in_repo(oxherd, UNITTEST)
    assert "6 of 8 tests already fail" in said
    assert "and 1 more (FileNotFoundError" in said and "(KeyError: 'DATABASE_URL')" in said
    assert 'include = ["local.db"]' in said and "env = { DATABASE_URL" in said
    assert 'known_failures = ["test_settings.py", "test_store.py"]' in said


@pytest.mark.parametrize("body", ["self.fail('no')", "self.skipTest('the submodule is empty')"])
def test_a_suite_in_which_nothing_passes_guards_nothing(oxherd, body):
    files = {"calc.py": "", "test_all.py": cases(2, body)}
    assert "no test passes" in refusal(oxherd, files, known_failures=["test_all.py"])


def test_tests_that_are_red_on_purpose_can_be_named(oxherd):
    red = {"test_net.py": cases(4, "self.fail('offline')"), "test_gpu.py": "import cuda\n"}
    assert "collection fails for test_gpu.py" in refusal(oxherd, CALC | red, known_failures=["test_net.py"])
    write_files(oxherd.repo, {"oxherd.toml": 'known_failures = ["test_gpu.py"]\n'})
    status = oxherd.run(HARMLESS, verify=[PYTEST], known_failures=["test_net.py::Cases"])
    assert status["status"] == "done"
    assert "forgiven 5 failing tests" in oxherd("report", "last").stdout


def test_a_wrong_path_is_not_blamed_on_an_option(oxherd):
    said = refusal(oxherd, CALC, f"{PYTEST} nowhere")
    assert "pytest cannot find nowhere" in said and "-x" not in said


def test_a_flake_in_the_baseline_does_not_excuse_a_later_break(oxherd, luck):
    flaky = cases(1, "self.assertTrue(lucky() and calc.add(1, 2) == 3)", "from luck import lucky")
    luck("ny", {"calc.py": CALC["calc.py"], "test_add.py": flaky, "test_rest.py": cases(1, "pass")})
    assert "does not fail on the base now" in told_after(oxherd, BREAK_ADD)


def test_a_red_test_that_fails_in_a_new_way_is_not_forgiven(oxherd):
    oxherd.configure(limits=NO_REPLANS)
    red = cases(1, "self.assertEqual(calc.add(1, 2), 4)")
    oxherd.make_repo({"calc.py": CALC["calc.py"], "test_add.py": red, "test_rest.py": cases(1, "pass")})
    told = told_after(oxherd, BREAK_ADD)
    assert "-1 != 4" in told and "3 != 4" in told


def test_a_red_test_stays_forgiven_through_a_random_id_a_random_message_and_a_rename(oxherd):
    tests = """\
import uuid, pytest, calc

@pytest.mark.parametrize("key", [uuid.uuid4().hex])
def test_random(key):
    raise LookupError(f"no row {key}")

def test_named():
    assert calc.sub(1, 1) == 1

def test_green():
    assert calc.add(1, 2) == 3
"""
    oxherd.make_repo({"calc.py": CALC["calc.py"], "test_calc.py": tests})
    rename = task("rename", run="sed -i 's/sub(/minus(/' calc.py test_calc.py", files=["*.py"])
    assert oxherd.run(rename, verify=[PYTEST])["status"] == "done"


def test_two_runs_that_each_fail_a_different_test_are_no_pass(oxherd, luck):
    shuffled = """\
import unittest, cart, luck

class Carts(unittest.TestCase):
    def test_a(self):
        self.assertEqual(cart.add("a"), ["a"])

    def test_b(self):
        self.assertEqual(cart.add("b"), ["b"])

def load_tests(loader, tests, pattern):
    return unittest.TestSuite(map(Carts, sorted(["test_a", "test_b"], reverse=luck.lucky())))
"""
    source = "def add(item, items=()):\n    items += type(items)([item])\n    return list(items)\n"
    luck("yyn", {"cart.py": source, "test_cart.py": shuffled})
    assert "test_b" in told_after(oxherd, edits("cart.py", "items=()", "items=[]"))


def test_a_flake_of_a_suite_with_only_an_exit_code_gets_a_fresh_run_and_is_told(oxherd, luck):
    luck("yny", {})
    assert oxherd.run(HARMLESS, verify=["python -c 'import luck; assert luck.lucky()'"])["status"] == "done"
    report = oxherd("report", "last").stdout
    assert "is flaky" in report and "only an exit code" in report


def test_a_failure_is_not_served_from_the_cache_when_the_same_change_comes_again(oxherd, luck):
    luck("ynny", {})
    oxherd.script = in_turn(same=[writes("note.txt", "x"), Reply(finish())])
    assert (
        oxherd.run(task("same"), verify=["python -c 'import luck; assert luck.lucky()'"])["status"] == "done"
    )


@pytest.mark.parametrize("verify", [UNITTEST, PYTEST])
def test_a_test_that_is_never_awaited_is_no_pass(oxherd, verify):
    oxherd.configure(limits=NO_REPLANS)
    oxherd.make_repo()
    told = told_after(oxherd, edits("test_calc.py", "def test_add", "async def test_add"), verify)
    assert "test_add: Its body never ran" in told.replace("Skipped: ", "")


def test_a_slow_suite_has_its_time_inside_any_check_and_the_setting_is_named(oxherd):
    oxherd.configure(limits=NO_REPLANS, sandbox={"timeout": 1})
    slow = task("slow", run="echo x > x.txt", files=["x.txt"], verify=["sleep 1.2 && true"])
    assert oxherd.run(slow, verify=["sleep 1.2"])["status"] == "done"
    assert "sandbox.timeout" in refusal_in_repo(oxherd, "true", done=["sleep 60"])
