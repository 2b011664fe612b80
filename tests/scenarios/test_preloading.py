"""Which files a coder finds in its first message."""

import re

from tests.support.cli import CALC, finish, in_turn, shell
from tests.support.model_server import Reply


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
