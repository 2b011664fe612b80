"""Inputs whose cost once grew faster than the job: a very large file, many tokens in output, a wide folder."""

import string

from benchmarks.renaming import ABSENT, GOAL, Rename, fan_out, model
from benchmarks.rig import Row, new_rig, require
from tests.support.cli import edit, finish
from tests.support.model_server import Reply

_MOST_MEGABYTES = 400


def big_files():
    for megabytes in (2, 20):
        timing = _edit_one_line(megabytes)
        require("larger than 1 MB" in timing.stdout, "the run does not name the file that it skipped")
        yield Row(
            f"One line edited in a Python file of {megabytes} MB",
            f"at most 10 s of CPU and {_MOST_MEGABYTES} MB",
            f"{timing.cpu:.1f} s, {timing.megabytes:.0f} MB",
            timing.cpu <= 10 and timing.megabytes <= _MOST_MEGABYTES,
        )


def tokens():
    quiet, loud = _print_tokens(0), _print_tokens(300)
    yield Row(
        "300 `token=…` lines in test output, on 5,000 files, over none",
        "at most 1.5x the CPU",
        f"{loud / quiet:.2f}x ({loud:.1f} s, {quiet:.1f} s)",
        loud <= 1.5 * quiet,
    )


def wide_folders():
    (small_cpu, small_disk), (cpu, disk) = _rename_in_one_folder(500), _rename_in_one_folder(2_500)
    measure = "2,500 files changed in one folder, over 500"
    measured = f"{cpu / small_cpu:.1f}x ({cpu:.1f} s, {small_cpu:.1f} s)"
    yield Row(f"{measure}: CPU time", "at most 6x", measured, cpu <= 6 * small_cpu)
    measured = f"{disk / small_disk:.1f}x ({disk:.0f} MB, {small_disk:.0f} MB)"
    yield Row(f"{measure}: disk", "at most 6x", measured, disk <= 6 * small_disk)


def _edit_one_line(megabytes):
    def script(request):
        if request.role == "coder":
            return Reply(edit("table.py", "VERSION = 1", "VERSION = 2"), finish())
        return model()(request)

    rows = (
        f"def row_{number:07}(key):\n    return key + {number:7}\n\n\n"
        for number in range(megabytes * 20_500)
    )
    work, table = Rename(1), "".join(rows)
    subtask = {"id": "version", "instruction": "Raise the version.", "files": ["table.py"]}
    with new_rig(work.before | {"table.py": f"VERSION = 1\n{table}"}, script) as rig:
        expected = work.before | {"table.py": f"VERSION = 2\n{table}"}
        return rig.time_run("--plan", rig.plan(subtask), expected=expected)


def _print_tokens(count):
    """The suite makes them as it runs, so each has to be looked for in the repository."""
    work = Rename(5, 5_000)
    letters = string.ascii_letters + string.digits
    loud = (
        f"import random\nchance = random.Random(1)\nfor _ in range({count}):\n"
        f"    print('token=' + ''.join(chance.choices({letters!r}, k=32)))\n"
    )
    files = {"test_loud.py": loud}
    with new_rig(work.before | files, model()) as rig:
        plan = rig.plan(fan_out(), goal=GOAL, done=[ABSENT])
        return rig.time_run("--plan", plan, expected=work.after | files).cpu


def _rename_in_one_folder(count):
    """Seconds of CPU, and the megabytes that the home holds afterwards."""
    work = Rename(count, in_each_folder=count)
    with new_rig(work.before, model()) as rig:
        plan = rig.plan(fan_out(), goal=GOAL, done=[ABSENT])
        timing = rig.time_run("--plan", plan, "--jobs", 32, expected=work.after)
        return timing.cpu, sum(path.lstat().st_size for path in rig.home.rglob("*")) / 1e6
