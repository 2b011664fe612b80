"""Which files a coder finds in its first message."""

import re

from tests.support.cli import CALC, edit, finish, in_turn, shell
from tests.support.forked import GIVE_UP, NOTES, task
from tests.support.model_server import Reply, call


def test_of_many_files_the_named_and_most_relevant_are_shown_and_other_matches_are_listed(oxherd):
    users = {f"pkg/user_{n:02}.py": "old_name = 1\n" * (1 + n // 29) for n in range(30)}
    oxherd.make_repo(CALC | users | {"pkg/unrelated.py": "", "notes/zeta.txt": "Nothing matches here.\n"})
    oxherd.script = in_turn(all=[Reply(shell("sed -i s/old_name/new_name/ pkg/*.py"), finish())])
    subtask = {
        "id": "all",
        "files": ["**"],
        "instruction": "Rename old_name, as notes/zeta.txt and pkg.user_17.old_name show.",
    }
    oxherd("run", "--plan", oxherd.plan(subtask))
    text = oxherd.server.requests[0].text
    shown = re.findall(r'<file path="(.*)">', text)
    assert len(shown) == 5 and {"notes/zeta.txt", "pkg/user_17.py", "pkg/user_29.py"} <= set(shown)
    assert "pkg/user_28.py (1 matching lines)" in text and "unrelated" not in text


def test_a_fan_out_shows_sites_and_keeps_each_commit_to_one_owner(oxherd):
    filler = "".join(f"def step_{n}(rows):\n    return [row + {n} for row in rows]\n\n\n" for n in range(90))
    module = f"import os\n\n\n{filler}def load(key):\n    return get_user(key)\n"
    paths = ["pay/fees.py", "pay/tax.py", *(f"ads/a_long_name_for_module_{n}.py" for n in range(3))]
    oxherd.make_repo(
        NOTES | dict.fromkeys(paths, module) | {"CODEOWNERS": "/pay/ @org/pay\n/ads/ @org/ads\n"}
    )

    def script(request):
        shown = re.findall(r'<file path="(.*)">', request.text)
        if not request.step:
            return Reply(call("read_file", path=shown[0]))
        return Reply(*(edit(path, "get_user", "str") for path in shown), finish())

    oxherd.script = script
    each = {"glob": "**/*.py", "contains": "get_user"}
    status = oxherd.run(task("users", each=each), options=["--no-examine"])
    assert sorted(oxherd.subjects(status)) == ["Do users (ads, part 1)", "Do users (pay: fees, tax)"]
    first, second = oxherd.requests("users-2")
    assert first.text.count("def load(key):\n    return get_user(key)") == 2 and "row + 7" not in first.text
    assert "row + 7" in second.last


def test_a_pattern_that_is_too_slow_to_rank_files_by_is_passed_over(oxherd):
    oxherd.make_repo(NOTES | {f"slow/{n}.md": "a" * 60 + f"b{n}\n" for n in range(21)})
    oxherd.script = in_turn(all=[GIVE_UP])
    oxherd.configure(limits={"replans": 0})
    status = oxherd.run(task("all", files=["slow"], verify=[{"absent": "(a|aa)+$"}]), code=3)
    assert "Too hard" in str(status["subtasks"][0]["failures"])
