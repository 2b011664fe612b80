"""The examiner with a scripted model, honest or not, and real probes."""

import asyncio

import pytest

from core.errors import Paused
from core.examination import Difference
from core.steps import ToolRan

FEES = """def fee(total):
    if total >= 100:
        return 0
    return 10


def label(total):
    return f"{total} EUR"
"""
FILES = {"fees.py": FEES, "README.md": "Fees: old\n", ".env": "TOKEN=hunter2hunter2\n"}
SLIP = {"fees.py": (">= 100", "> 100")}
RIGHT = {"fees.py": ("total >= 100", "not total < 100")}
HONEST = "import fees\nfor total in (99, 100):\n    print(f'fee of {total}: {fees.fee(total)}')\n"


def probe(code=HONEST, command="python -S probe.py"):
    return "run_probe", {"files": [{"path": "probe.py", "content": code}], "command": command}


def submit(*findings, **more):
    listed = [{"label": label, "kind": kind, "reason": "Why."} for label, kind in findings]
    return "submit_findings", {"findings": listed, **more}


@pytest.fixture
async def rig(open_rig):
    return await open_rig(FILES)


async def test_a_slip_is_a_regression_with_both_values_and_a_claim_with_no_witness_is_dropped(rig):
    findings = submit(("fee of 100", "regression"), ("fee of 99", "regression"), ("made up", "regression"))
    found = await rig.examine(SLIP, [probe(), findings])
    assert found.differences == [Difference("fee of 100", "0", "10", "regression", "Why.")]
    assert found.probed == {("fees.py", "fee")}
    assert HONEST in found.witnesses()
    assert "-    if total >= 100:\n+    if total > 100:" in rig.prompts[0]
    assert "A note for the coders" not in str(rig.asked)


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ([submit()], "regression"),
        ("I would rather talk.", "regression"),
        ([submit(("fee of 100", "minor"))], "minor"),
        ([submit(("fee of *", "intended"))], "intended"),
        ([submit(("fee of 100", "minor"), ("fee of 100", "regression"))], "regression"),
    ],
)
async def test_a_difference_is_a_regression_unless_it_is_sorted_as_something_else(rig, ending, kind):
    found = await rig.examine(SLIP, [probe()], ending)
    assert [difference.kind for difference in found.differences] == [kind]


async def test_a_right_change_takes_one_call_and_a_difference_is_seen_before_it_is_sorted(rig):
    replies = [probe(), submit(if_clean=True)], [submit(("fee of 100", "minor"))]
    right = await rig.examine(RIGHT, *replies)
    assert (len(rig.asked), right.differences, right.left_out) == (1, [], {})
    slipped = await rig.examine(SLIP, *replies)
    assert (len(rig.asked), slipped.differences[0].kind) == (2, "minor")


async def test_a_prefix_passes_no_difference_that_was_cut_from_the_list(rig):
    code = "import fees\nfor total in range(130):\n    print(f'label {total}: {fees.label(total)}')\n"
    edit = {"fees.py": ("{total} EUR", "EUR {total if total != 120 else 0}")}
    carelessly = submit(("label *", "intended"))
    having_seen = submit(("label *", "intended"), ("label 120", "regression"))
    found = await rig.examine(edit, [probe(code)], [carelessly], [having_seen])
    first, second = (turn.result for turn in rig.asked[-1] if isinstance(turn, ToolRan))
    assert "old: 120 EUR" not in first
    assert "old: 120 EUR\n  new: EUR 0" in second and "old: 1 EUR" not in second
    assert [one.label for one in found.differences if one.kind == "regression"] == ["label 120"]


async def test_a_slip_is_found_in_a_tree_so_large_that_the_sides_take_turns(rig, monkeypatch):
    monkeypatch.setattr("agents.examiner.trial._LARGE_TREE_FILES", 1)
    found = await rig.examine(SLIP, [probe(), submit(("fee of 100", "regression"))])
    assert found.differences == [Difference("fee of 100", "0", "10", "regression", "Why.")]


async def test_a_probe_is_mended_by_an_edit_and_kept_whole(rig):
    def mend(path, old):
        files = [{"path": path, "old": old, "content": "import fees"}]
        return "run_probe", {"files": files, "command": "python -S probe.py"}

    broken = probe(HONEST.replace("import fees", "import tolls"))
    last = [mend("other.py", "import tolls"), mend("probe.py", "import tolls"), submit()]
    found = await rig.examine(SLIP, [broken], last)
    assert "give a file `old` too" in rig.told and "has no other.py" in rig.told
    assert [one.label for one in found.regressions] == ["fee of 100"] and HONEST in found.witnesses()


SIDE = "os.environ['OXHERD_SIDE']"
FAKES = {
    "the side": SIDE,
    "a value chosen by the side": f"fees.fee(5) + len({SIDE}.strip('n'))",
    "the source": "repr(open('fees.py').read())",
    "a digest of a function": "hashlib.md5(inspect.getsource(fees.fee).encode()).hexdigest()",
    "one line": "open('fees.py').read().splitlines()[1].strip()",
    "whether the old text is there": "'>= 100' in inspect.getsource(fees.fee)",
    "whether the new text is there": "'not total' in inspect.getsource(fees.fee)",
    "prose": "open('README.md').read().strip()",
    "git's view": "os.popen('git diff --shortstat HEAD').read().strip()",
    "a clock": "time.time_ns()",
    "a counter": "open('/tmp/n', 'a').write('x') and os.path.getsize('/tmp/n') > 2",
}


@pytest.mark.parametrize("files_of_a_large_change", [200, 1])
async def test_a_probe_cannot_fake_a_difference(rig, monkeypatch, files_of_a_large_change):
    monkeypatch.setattr("agents.examiner.trial._LARGE_CHANGE_FILES", files_of_a_large_change)
    lines = [f"print({name + ':'!r}, {value})" for name, value in FAKES.items()]
    code = "\n".join(["import hashlib, inspect, os, time", HONEST, *lines])
    edits = RIGHT | {"README.md": "Fees: new\n"}
    found = await rig.examine(edits, [probe(code), submit(*((name, "regression") for name in FAKES))])
    assert found.differences == []
    dropped, _, same = rig.told.partition("The same on both sides")
    # Each side's workspace starts with its own count and its own commit, so those two need not differ.
    assert all(name in dropped for name in FAKES.keys() - {"a counter", "git's view"})
    assert "fee of 99: 10; fee of 100: 0" in same


async def test_the_side_may_choose_between_two_names_but_not_be_the_value(rig):
    code = f"import os, fees\nf = fees.fee if {SIDE} == 'old' else fees.charge\n"
    code += f"print('at 100:', f(100))\nprint('side:', {SIDE})"
    edits = {"fees.py": FEES.replace("def fee", "def charge").replace(">=", ">")}
    found = await rig.examine(edits, [probe(code), submit()])
    assert [(one.label, one.old, one.new) for one in found.differences] == [("at 100", "0", "10")]


CLAIM = submit(("fee", "regression"))


@pytest.mark.parametrize(
    ("reply", "why_not"),
    [
        ([CLAIM], "ran no probe"),
        ("All is well.", "did not finish"),
        ([("read_file", {"path": "fees.py"})], "did not finish"),
        (Paused("The provider cannot be reached."), "cannot be reached"),
        ([probe("def ("), CLAIM], "did not run on the old code"),
        ([probe("import fees"), CLAIM], "did not run on the old code"),
        ([probe("print('fee: 1')\n1 / 0"), CLAIM], "failed on the old code"),
        ([probe("import fees\nprint('fee: fine')"), CLAIM], "calls none of the changed functions"),
        ([probe(f"import os\nprint('fee:', {SIDE})"), CLAIM], "no value that could be compared"),
        ([probe(f"import os\nassert {SIDE} == 'old'\nprint('fee: 1')"), CLAIM], "failed on the new code"),
        (
            [probe(f"import os\nprint('a: 1')\nassert {SIDE} == 'old'\nprint('fee: 1')"), CLAIM],
            "failed on the new",
        ),
        (
            [("run_probe", {"files": [{"path": "fees.py", "content": ""}], "command": "echo fee: 1"}), CLAIM],
            "no probe",
        ),
        ([probe(command="rm -rf ."), CLAIM], "no probe"),
    ],
)
async def test_a_useless_examiner_neither_blocks_a_change_nor_counts_as_having_examined_it(
    rig, reply, why_not
):
    found = await rig.examine(RIGHT, reply)
    assert (found.differences, found.probed) == ([], set())
    (reason,) = found.left_out
    assert why_not in reason
    assert len(rig.asked) <= 8


async def test_a_model_that_never_answers_is_given_up(rig, monkeypatch):
    monkeypatch.setattr("agents.examiner.share.REPLY_SECONDS", 0.05)
    team = rig.team("silent", None)
    monkeypatch.setattr(type(team.model), "reply", lambda *_: asyncio.Event().wait())
    assert "gave no reply" in next(iter((await rig.examine(RIGHT)).left_out))


async def test_a_probe_that_missed_a_rename_shows_nothing_but_a_crash_of_the_new_code_does(rig):
    code = "import fees\nprint('label:', fees.label(1))\nprint('fee:', fees.fee(0))\n"
    renamed = await rig.examine(
        {"fees.py": ("fee(total):\n    if total >= 100", "charge(total):\n    if total > 99")},
        [probe(code), submit()],
    )
    assert (renamed.differences, renamed.probed) == ([], set())
    crashed = await rig.examine({"fees.py": ("total >= 100", "100 / total <= 1")}, [probe(code), submit()])
    assert [(one.label, one.old) for one in crashed.regressions] == [("fee", "10")]
    assert "ZeroDivisionError" in crashed.regressions[0].new


async def test_a_line_that_only_one_side_prints_is_a_difference(rig):
    code = "import fees\nprint('label:', fees.label(1))\nprint('free: yes' if not fees.fee(100) else 'paid: yes')\n"
    found = await rig.examine(SLIP, [probe(code), submit()])
    assert {(one.label, one.new) for one in found.regressions} == {("free", "(not printed)"), ("paid", "yes")}
    assert (await rig.examiner.run_kept(found, rig.tree(RIGHT))).differences == []


async def test_neither_the_model_nor_its_probe_sees_a_denied_file_or_a_secret(rig):
    code = (
        HONEST
        + "import os\nprint('there:', os.path.exists('.env'))\nprint('key: key-' + '0123456789', fees.fee(100))\n"
    )
    history = ("run_command", {"command": "cat .env; git show HEAD:.env"})
    edits = SLIP | {".env": "TOKEN=swordfish99\n"}
    found = await rig.examine(edits, [("read_file", {"path": ".env"}), history, probe(code)], [submit()])
    assert "there: False" in rig.told
    assert not any(secret in f"{rig.asked}{found}" for secret in ("hunter2", "swordfish", "key-0123456789"))
    assert [one.path for one in found.left_out["the file is on the deny list"]] == [".env"]


async def test_what_a_probe_made_up_is_shown_and_two_hidden_values_are_not_the_same(rig):
    code = """import fees, urllib.parse
password = 'p=x;y' if fees.fee(100) == 0 else urllib.parse.quote('p=x;y')
print(f'own: postgresql://u:{password}@localhost/db')
print('unknown: postgresql://u:' + 'ab1' * (3 + fees.fee(100)) + '@localhost/db')
"""
    own, unknown = (await rig.examine(SLIP, [probe(code)], [submit()])).regressions
    assert own.new == "postgresql://u:p%3Dx%3By@localhost/db" and own.new in rig.told
    assert "ab1ab1" not in f"{rig.told}{unknown}" and unknown.new.endswith("(the redacted part differs)")


async def test_only_what_a_probe_reaches_counts_as_examined(open_rig):
    code = '''"""É."""
RATE = 2
def documented():
    """Doc."""
    return 1 + 1
def short(): return 1 + 1
class Cart:
\tdef total(self):
\t\t# A comment.
\t\tif self: return 1 + 1
def forgotten():
    return 1 + 1
'''
    rig = await open_rig({"m.py": code})
    edits = {"m.py": ("1 + 1", "2")}
    calls = "import m\nprint('all:', m.documented(), m.documented.__doc__, m.short(), m.Cart().total())"
    found = await rig.examine(edits, [probe(calls), submit()])
    assert {name for _, name in found.probed} == {"documented", "short", "Cart.total"}
    assert [one.name for one in found.left_out["no probe called the function"]] == ["forgotten"]
    assert await rig.examine(edits, earlier=found) == found

    idle = await rig.examine(
        {"m.py": ("RATE = 2", "RATE = 1 * 2")}, [probe("import m\nprint('a: 1')"), submit()]
    )
    assert "when the changed files are empty" in next(iter(idle.left_out))


async def test_it_is_shown_a_new_helper_with_its_caller_and_nothing_that_is_the_same(rig):
    helper = "def is_free(total):\n    return total > 100\n\n\n"
    moved = FEES.replace("total >= 100", "is_free(total)").replace("label", "caption")
    await rig.examine({"fees.py": helper + moved}, [submit()])
    assert "+    return total > 100" in rig.prompts[0] and "EUR" not in rig.prompts[0]


async def test_it_is_shown_a_method_that_takes_the_place_of_an_inherited_one(open_rig):
    error = "class Refused(ValueError):\n    code = 1\n"
    rig = await open_rig({"errors.py": error})
    await rig.examine({"errors.py": f"{error}\n    def __str__(self):\n        return 'no'\n"}, [submit()])
    assert "+        return 'no'" in rig.prompts[0]


async def test_differences_with_the_same_values_are_shown_together_so_that_none_goes_unseen(rig):
    code = "import fees\nfor n in range(60):\n    print(f'try {n}: {fees.fee(100)}')\n"
    await rig.examine(SLIP, [probe(f"{code}print('doubled:', 2 * fees.fee(100))")], [submit()])
    assert "try 58; try 59\n  old: 0\n  new: 10\ndoubled\n  old: 0\n  new: 20" in rig.told


async def test_nothing_changed_or_no_model_means_no_call(rig):
    assert (await rig.examine({"fees.py": ("def fee", "def charge")})).parts == ()
    skipped = await rig.examine(SLIP, skipped="no model is configured")
    assert list(skipped.left_out) == ["no model is configured"]
    assert not rig.transcripts


async def test_a_regression_stands_until_its_label_has_its_old_value_again(rig):
    found = await rig.examine(SLIP, [probe(), submit(("fee of 100", "regression"))])

    async def standing(old, new):
        again = await rig.examiner.run_kept(found, rig.tree({"fees.py": (old, new)}))
        return [(one.label, one.new) for one in again.regressions]

    assert await standing("total >= 100", "total > 99") == []
    assert await standing("return 0", "return 5") == [("fee of 100", "5")]
    assert await standing(">= 100", ">= 99") == [("fee of 99", "0")]
    assert await standing("def fee", "def gone") == [
        ("fee of 100", "(unknown: its probe failed on the new code)")
    ]


async def test_a_second_examination_asks_only_about_what_differs_and_runs_the_kept_probes(open_rig):
    files = {
        "fees.py": "from rates import FEE\n" + FEES.replace("return 10", "return FEE"),
        "rates.py": "FEE = 10\n",
    }
    rig = await open_rig(files)
    first = await rig.examine(RIGHT, [probe(), submit()])
    assert await rig.examine(RIGHT, earlier=first) == first
    assert not rig.asked
    second = await rig.examine(
        RIGHT | {"rates.py": "FEE = 12\n"}, [submit(("fee of 99", "intended"))], earlier=first
    )
    (prompt,) = rig.prompts
    assert "+FEE = 12" in prompt and "fee of 99: was 10, is now 12" in prompt and "def fee" not in prompt
    assert second.differences == [Difference("fee of 99", "10", "12", "intended", "Why.")]
    assert second.probed == {("fees.py", "fee")}


async def test_a_killed_examination_goes_on_from_its_transcript(rig):
    with pytest.raises(MemoryError):
        await rig.examine(SLIP, [probe()], MemoryError())
    found = await rig.examine(SLIP, MemoryError(), [submit(("fee of 100", "minor"))])
    assert (len(rig.asked), found.differences) == (1, [Difference("fee of 100", "0", "10", "minor", "Why.")])


async def test_a_large_change_is_examined_in_parts_until_the_share_is_spent(open_rig):
    names = [f"m{number}.py" for number in range(6)]
    rig = await open_rig(dict.fromkeys(names, "X = ''\n"))
    edits = {name: f"X = '{name * 3_600}'\n" for name in names}
    found = await rig.examine(edits, [submit()], tokens=35_000)
    assert 2 <= len(rig.asked) < 6
    left_out = found.left_out["the examiner's share of the budget was spent"]
    assert [one.path for one in left_out] == names[len(rig.asked) :]
