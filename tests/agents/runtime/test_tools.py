"""The tools that models call, on real trees."""

import json
from types import SimpleNamespace

import pytest

from agents.guard.secrets import Redactor, denied_globs
from agents.runtime.agent_state import AgentState
from agents.runtime.collaborators import OutsideTool
from agents.runtime.rounds import Round
from agents.runtime.tools.changing import CHANGING
from agents.runtime.tools.looking import LOOKING
from agents.runtime.tools.toolbox import Toolbox
from core.errors import NeedsPerson
from core.steps import Replied
from core.trees import SUBMODULE, SYMLINK, Entry, read
from supervisor.git.store import Store
from tests.supervisor.git.helpers import tree_with

KEY = "key-0123456789"
REDACTOR = Redactor([KEY], [], lambda _: False)
MARKER = REDACTOR.redact(KEY)
FILES = {
    "src/a.py": "one\ntwo\n",
    "src/.env": "A=two\n",
    "wide.txt": "two\n".encode("utf-16"),
    "logo.png": b"\0\1",
    "long.txt": "".join(f"{number} {'x' * 99}\n" for number in range(1, 1001)),
    "key.txt": f"{KEY}\n",
    "marker.md": f"{MARKER}\n",
}
LINKS = {"code": "src", "src/up": "..", "abs": "/my/repo/src", "out": "../x", "etc": "/etc", "git": ".git"}
LINKS |= {"secret": "code/.env", "loop": "loop"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("tools") / "store.git")


class Agent:
    def __init__(self, store, role="coder", **team):
        links = {name: Entry(store.store(target.encode()), SYMLINK) for name, target in LINKS.items()}
        self.start = store.edit(tree_with(store, FILES), links | {"vendor": Entry("1" * 40, SUBMODULE)})
        team = {"history": [], "inherited": [], "outside_tools": [], "record": lambda step: None} | team
        team = SimpleNamespace(trees=store, checkout="/my/repo", denied=denied_globs([]), **team)
        team.redact = REDACTOR.redact
        self.state = AgentState(team, "", self.start)
        self.toolbox = Toolbox(self.state, role, [*LOOKING, *CHANGING])

    async def __call__(self, tool, /, **arguments):
        call = {"id": "1", "name": tool, "arguments": json.dumps(arguments)}
        return await self.toolbox.answer(call, Round(Replied("", [call], "model"), []))


@pytest.fixture
def agent(store):
    return Agent(store)


@pytest.mark.parametrize(
    "path", ["./src//a.py", "/my/repo/src/a.py", "code/a.py", "src/up/code/a.py", "abs/a.py"]
)
async def test_any_way_to_a_file_inside_the_repository_edits_that_file(agent, store, path):
    assert (await agent("edit_file", path=path, old="one", new="1")).result == "Edited src/a.py."
    assert [change.path for change in store.changes(agent.start, agent.state.tree)] == ["src/a.py"]


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (
            ["../x", "/etc/x", "/my/repo2/x", "/my/repo/../x", "out", "etc/x", "src/up/out"],
            "outside the repository",
        ),
        (
            [".git/config", "git/hooks/x", "a/.GIT/x", "GIT~1/x", ".git:x", ".git\\x", ".g\u200cit./x"],
            "inside .git",
        ),
        (["src/.env", "code/.ENV", "secret", "new.pem"], "deny list"),
    ],
)
async def test_no_file_tool_leaves_the_repository_or_enters_what_is_closed(agent, paths, cause):
    for path in paths:
        for ran in (
            await agent("read_file", path=path),
            await agent("write_file", path=path, content="x"),
            await agent("edit_file", path=path, old="A", new="B"),
            await agent("move_lines", path="src/a.py", start=1, end=1, to=path),
        ):
            assert (ran.decision, ran.tree) == ("refused", agent.start) and cause in ran.result, path


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("read_file", {"path": "/my/repo"}, "It holds: abs, code"),
        ("read_file", {"path": "src"}, "It holds: a.py, up"),
        ("read_file", {"path": "a.py"}, "Did you mean src/a.py?"),
        ("read_file", {"path": "loop"}, "too many symbolic links"),
        ("read_file", {"path": "logo.png"}, "binary file"),
        ("read_file", {"path": "src/a.py", "start": 9}, "has 2 lines"),
        ("read_file", {"Path": "src/a.py"}, "did you mean path?"),
        ("write_file", {"path": "src", "content": ""}, "is a folder"),
        ("write_file", {"path": "new/", "content": ""}, "names a folder"),
        ("write_file", {"path": "src/a.py/b", "content": ""}, "is a file, not a folder"),
        ("write_file", {"path": "vendor/b", "content": ""}, "is a submodule"),
        ("write_file", {"path": "a/" * 2000 + "b", "content": ""}, "too long"),
        ("write_file", {"path": "a\0", "content": ""}, "must name a file"),
        ("write_file", {"path": "a", "content": "\ud800"}, "not valid JSON"),
        ("write_file", {"path": "key.txt", "content": MARKER}, "redaction marker"),
        ("write_file", {"path": "marker.md", "content": f"{MARKER}\n{MARKER}\n"}, "redaction marker"),
        ("search", {"pattern": "("}, "not a regular expression"),
        ("search", {"pattern": "a", "glob": "{1..9999}"}, "too many names"),
        ("search", {"pattern": "a", "glob": "src/.env"}, "matches no file"),
        ("delete_file", {}, "You have no tool called"),
    ],
)
async def test_a_mistake_changes_nothing_and_says_what_is_wrong(agent, tool, arguments, cause):
    ran = await agent(tool, **arguments)
    assert not ran.ok and cause in ran.result and ran.tree == agent.start


async def test_reading_pages_decodes_and_redacts(agent):
    first = (await agent("read_file", path="long.txt")).result
    start = int(first.rpartition("start=")[2].rstrip("]"))
    assert f"\n{start - 1} x" in first and f"\n{start} x" not in first
    assert f"\n{start} x" in (await agent("read_file", path="long.txt", start=start)).result
    assert (await agent("read_file", path="wide.txt")).result == "wide.txt (1 lines)\ntwo"
    assert (await agent("read_file", path="key.txt")).result.endswith(MARKER)
    assert (await agent("search", pattern="two", glob="/my/repo/src")).result == "src/a.py\n  2: two"


async def test_a_line_that_documents_a_marker_can_be_moved(agent, store):
    assert (await agent("move_lines", path="marker.md", start=1, end=1, to="docs/new.md")).created == [
        "docs/new.md"
    ]
    assert read(store, agent.state.tree, "docs/new.md") == f"{MARKER}\n".encode()


async def test_the_planner_is_offered_no_editor_and_cannot_use_one(store):
    planner = Agent(store, "planner")
    assert [spec["name"] for spec in planner.toolbox.specs] == ["read_file", "search", "ask_human"]
    assert (await planner("write_file", path="a", content="")).decision == "refused"


async def test_an_outside_tool_waits_for_consent_and_its_long_output_can_be_read(store):
    calls, answers = [], [NeedsPerson(), (False, "Not that."), (True, "")]

    async def fetch(arguments):
        calls.append(arguments)
        return True, FILES["long.txt"]

    def ask(*_):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    schema = {"type": "object", "properties": {"ids": {"type": "array"}}}
    agent = Agent(
        store, ask=ask, outside_tools=[OutsideTool({"name": "fetch", "parameters": schema}, "ask", fetch)]
    )
    with pytest.raises(NeedsPerson):
        await agent("fetch")
    assert (await agent("fetch")).decision == "denied" and not calls
    ran = await agent("fetch", ids="[1, 2]")
    assert (ran.decision, calls) == ("approved", [{"ids": [1, 2]}]) and "\n500 x" not in ran.result
    assert "\n500 x" in (await agent("read_file", path="output:1", start=500, end=500)).result
