"""A bad plan, configuration or goal gets one message with the place and the cause; a good one is read right."""

import fnmatch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import UsageError
from core.globs import Globs
from core.plan_format import WrittenPlan
from supervisor.config import RepositorySettings, UserConfig
from supervisor.money import parse_money, show_amount
from supervisor.plans.writing import plan_toml
from supervisor.toml_files import MAX_BYTES, parse_toml, read_toml
from tests.support.cli import CALC, KEY
from tests.support.repos import write_files

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
SUBTASK = "[[subtasks]]\nid = 'a'\ninstruction = 'Do it.'\n"
MODEL = "[models.daily]\nbase_url = 'http://127.0.0.1:9/v1'\nid = 'm'\n"
BAD_PLANS = {
    "subtasks: is required": "",
    "line 2": "goal = 'x'\nverify = [pytest]\n",
    "a no-break space there": "goal =\u00a0'x'\n",
    "a left double quotation mark there": "goal = “x”\r\n",
    "Markdown fence": f"```toml\n{SUBTASK}```\n",
    "in single quotes": 'done = [{absent = "\\w+"}]',
    "done[0].absent: holds a backspace": 'done = [{absent = "\\bold"}]\n' + SUBTASK,
    "done[0].absent: '(' is not a regular expression": "done = [{absent = '('}]\n" + SUBTASK,
    "absent: is nested too deeply": f"done = [{{absent = '{'(' * 3000}'}}]\n{SUBTASK}",
    "more than 100,000 repeats": "done = [{absent = '(a{9999}){9999}'}]\n" + SUBTASK,
    "done[0].exept: unknown key (did you mean except?)": "done = [{absent = 'a', exept = 'b'}]\n" + SUBTASK,
    "verify[0]: must be a command in quotes": "verify = [true]\n" + SUBTASK,
    "Goal: unknown key (did you mean goal?)": "Goal = 'x'\n" + SUBTASK,
    "gate: Input should be 'each' or 'end'": "gate = 'END'\n" + SUBTASK,
    "subtasks[0].done: unknown key (it belongs at the top level": SUBTASK + "done = ['x']\n",
    "subtasks[0].depends_on: unknown key (the keys here are id,": SUBTASK + "depends_on = []\n",
    "subtasks: must be a list": SUBTASK.replace("[[subtasks]]", "[subtasks]"),
    "subtasks[0].id: must be text": SUBTASK.replace("'a'", "1"),
    "subtasks[0].id: '../a' must be": SUBTASK.replace("'a'", "'../a'"),
    "instruction: String should have at most": SUBTASK.replace("Do it.", "x" * 100_001),
    "files[0]: '../x' must be a path inside": SUBTASK + "files = ['../x']\n",
    "subtasks[0].files[1]: 'a\\\\b' must use /": SUBTASK + "files = ['a', 'a\\b']\n",
    "files[0]: is too long, or its braces": SUBTASK + "files = ['{1..99999999}']\n",
    "each.batch: must be a whole number": SUBTASK + "each = {glob = '*', batch = true}\n",
    "is nested too deeply.": "verify = " + "[" * 5000,
    "toml is nested too deeply": "a." * 500_000 + "a = 1",
    "too many digits": "goal = " + "9" * 5000,
    "larger than 4 MB": "#" * (MAX_BYTES + 1),
    "not UTF-8": SUBTASK.encode("utf-16"),
    "and 492 more": "".join(f"{'k' * 999}{number} = 1\n" for number in range(500)) + SUBTASK,
}
BAD_CONFIGS = {
    "models.daily.api_key: unknown key (did you mean api_key_env?)": f"{MODEL}api_key = '{KEY}'\n",
    "api_key_env: must be the name of an environment variable": f"{MODEL}api_key_env = '{KEY}'\n",
    "price.inputs: unknown key (did you mean input?)": MODEL + "price = {inputs = 1}\n",
    "Sandbox: unknown key (did you mean sandbox?)": "[Sandbox]\nbackend = 'none'\n",
    "sandbox.tmp-size: unknown key (did you mean tmp_size?)": "[sandbox]\ntmp-size = '1GiB'\n",
    "sandbox.network: must be true or false": "[sandbox]\nnetwork = 'false'\n",
    "limits.money: 'lots' is not an amount": "[limits]\nmoney = 'lots'\n",
    "mcp.search: needs either command or url": "[mcp.search]\n",
    "models: must be a table": "models = 'gpt'\n",
}
BAD_SETTINGS = {
    "sandbox: a repository cannot set this": "[sandbox]\nnetwork = true\n",
    "mcp: a repository cannot set this": "[mcp.x]\ncommand = 'sh'\n",
    "limits: a repository cannot set this": "limits.steps = 999\n",
    "SANDBOX: unknown key": "[SANDBOX]\nbackend = 'none'\n",
    "include[0]: '~/.ssh' must be a path inside": "include = ['~/.ssh']\n",
    "format: must be text": "format = ['ruff']\n",
}
BAD_FILES = {WrittenPlan: BAD_PLANS, UserConfig: BAD_CONFIGS, RepositorySettings: BAD_SETTINGS}


@pytest.mark.parametrize(
    ("shape", "cause"), [(shape, cause) for shape in BAD_FILES for cause in BAD_FILES[shape]]
)
def test_a_bad_file_gets_one_short_line(shape, cause):
    text = BAD_FILES[shape][cause]
    with pytest.raises(UsageError) as refused:
        parse_toml(text if isinstance(text, bytes) else text.encode(), shape, "the.toml")
    message = str(refused.value)
    assert message.startswith("the.toml") and cause in message
    assert "\n" not in message and len(message) < 2000 and KEY not in message


def test_a_file_from_windows_with_an_odd_name_reads_the_same(tmp_path):
    text = SUBTASK + "run = '''\none\ntwo\n'''\nfiles = ['./src/', 'a//b', './']\n"
    write_files(tmp_path, {"pl\udce4n.toml": text.replace("\n", "\r\n").encode("utf-8-sig")})
    (subtask,) = read_toml(tmp_path / "pl\udce4n.toml", WrittenPlan).subtasks
    assert (subtask.run, subtask.files) == ("one\ntwo\n", ["src", "a/b", "."])


def test_the_command_exits_2_with_that_line_before_any_model_call(oxherd):
    oxherd.make_repo(CALC)
    cycle = oxherd.plan({"id": "a", "after": ["b"]}, {"id": "b", "after": ["a"]})
    already_done = oxherd.plan({"id": "a"}, done=[{"absent": "nowhere"}])
    cases = {
        f"{cycle}: `after` forms a cycle": ["--plan", cycle],
        already_done: ["--plan", already_done],
        "Cannot read pl\\udce4n.toml: No such file": ["--plan", "pl\udce4n.toml"],
        "The goal is empty": [" \n"],
        "The goal is not valid UTF-8": ["caf\udce9"],
        "The goal has 20,001 characters": ["x" * 20_001],
        "--verify holds the value of a model's key": ["Tidy", "--verify", f"KEY={KEY} make"],
        "config.toml: limits.step: unknown key (did you mean steps?)": ["Tidy"],
    }
    for cause, arguments in cases.items():
        oxherd.configure(limits={"step": 3} if "config.toml" in cause else {})
        refused = oxherd("run", *arguments, code=2)
        (line,) = [line for line in refused.stderr.splitlines() if not line.startswith("baseline:")]
        assert cause in line and KEY not in line and not refused.stdout
    assert not oxherd.server.requests


@pytest.mark.parametrize(
    "text", ["", "0", "-1", "nan", "9" * 400, "1,5", "$5USD", "5+3", "5+3USD", "1USD+$2"]
)
def test_money_that_could_be_misread_is_refused(text):
    with pytest.raises(ValueError, match="20CNY"):
        parse_money(text)


def test_money_is_read_by_currency_and_a_small_amount_is_never_shown_as_zero():
    assert parse_money(" ¥20 + .5 usd") == {"CNY": 20, "USD": 0.5}
    assert [show_amount(amount, "USD") for amount in (3e-8, 0.5)] == ["0.000000030 USD", "0.5000 USD"]


words = st.text("ab '\"\\\n\r\t#=[]{}\x1b\x7f中😀", min_size=1, max_size=8).filter(str.strip)
checks = st.lists(
    words | st.fixed_dictionaries({"absent": st.just(r"\bx\b"), "in": st.just(["a/**"])}), max_size=2
)
subtasks = st.fixed_dictionaries(
    {"id": st.sampled_from(["a", "改名"]), "instruction": words},
    optional={"run": words, "verify": checks, "each": st.just({"glob": "./*.py", "batch": 2})},
)


@seeded
@given(words, checks, st.lists(subtasks, min_size=1, max_size=2))
def test_a_written_plan_is_read_back_the_same(goal, done, subtasks):
    plan = WrittenPlan(goal=goal, done=done, subtasks=subtasks, test_changes={"tests": goal, "reason": goal})
    assert parse_toml(plan_toml(plan.as_plan()).encode(), WrittenPlan, "plan") == plan


def joined(parts):
    return st.lists(st.sampled_from(parts), min_size=1, max_size=3)


def leads_to(pattern, path):
    """Whether the pattern's parts match the path, or a folder that it is in."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return leads_to(pattern[1:], path) or leads_to(pattern, path[1:])
    return fnmatch.fnmatchcase(path[0], pattern[0]) and leads_to(pattern[1:], path[1:])


@seeded
@given(joined(["a", "*", "**", "*.py", "?"]), st.lists(joined(["a", "b", ".x.py", "a\nb"]), min_size=5))
def test_a_glob_matches_part_by_part(pattern, paths):
    anywhere = ["**"] * (len(pattern) == 1 and pattern != ["a"])
    globs = Globs(["/".join(pattern)])
    assert ["/".join(path) in globs for path in paths] == [
        leads_to(anywhere + pattern, path) for path in paths
    ]


@seeded
@given(joined(["[id]", "{a,b}", "(x)", "!a", "-", "a b", "中"]).map("/".join))
def test_any_name_matches_itself_and_a_deny_list_ignores_case_and_depth(name):
    assert (
        name in Globs([name]) and f"{name}/inner" in Globs([f"./{name}/"]) and f"{name}2" not in Globs([name])
    )
    assert f"{name}/Prod.CFG" in Globs(["prod.cfg"], loose=True) and f"{name}/a" not in Globs(["a"])
    assert "pages/[id]/a.tsx" in Globs(["pages/[id]/*.tsx"])
