"""Wall time against the ideal schedule, with a slow suite, and at scale."""

from benchmarks.renaming import ABSENT, GOAL, Rename, fan_out, model
from benchmarks.rig import Row, new_rig, require


def shapes():
    """The ideal is the coders' replies, and one of the examiner."""
    for measure, work, chained, delay, ideal in (
        ("16 subtasks of 5 s, 8 at a time", Rename(16), False, 5, 15),
        ("A chain of four subtasks of 2 s", Rename(4), True, 2, 10),
    ):
        seconds = _time(work, work.subtasks(chained), delay, jobs=8).seconds
        measured = f"{seconds / ideal:.2f}x ({seconds:.1f} s, ideal {ideal} s)"
        yield Row(f"{measure}, over the ideal schedule", "at most 1.2x", measured, seconds <= 1.2 * ideal)


def suite():
    work = Rename(32, suite_seconds=2)
    seconds = _time(work, work.subtasks(), delay=1, jobs=8).seconds
    yield Row(
        "32 subtasks of 1 s with a 2 s suite, 8 jobs", "at most 14 s", f"{seconds:.1f} s", seconds <= 14
    )


def scale():
    work = Rename(1_000, 5_000)
    large = _time(work, [fan_out()], delay=0, jobs=32, calls=200)
    with new_rig(work.before, model()) as rig:
        plan = rig.plan(fan_out(work.paths[:100]), goal=GOAL)
        small = rig.time_run("--plan", plan, "--jobs", 32, expected=work.renamed(work.paths[:100]))
        require(len(rig.requests("coder")) == 20, f"{len(rig.requests('coder'))} model calls, not 20")
    measure, ratio = "1,000 of 5,000 files in 200 subtasks, 32 jobs", large.seconds / small.seconds
    yield Row(
        f"{measure}: time",
        "at most 40 s",
        f"{large.seconds:.1f} s ({large.cpu:.1f} s of CPU)",
        large.seconds <= 40,
    )
    yield Row(
        f"{measure}: peak memory", "at most 250 MB", f"{large.megabytes:.0f} MB", large.megabytes <= 250
    )
    measured = f"{ratio:.1f}x ({large.seconds:.1f} s, {small.seconds:.1f} s)"
    yield Row("200 subtasks over 20 on that repository", "at most 12x", measured, ratio <= 12)


def huge():
    work = Rename(10_000, 50_000)
    timing = _time(work, [fan_out()], delay=0, jobs=32, calls=2_000)
    measure = "10,000 of 50,000 files in 2,000 subtasks, 32 jobs"
    yield Row(f"{measure}: CPU time", "at most 40 s", f"{timing.cpu:.0f} s", timing.cpu <= 40)
    yield Row(
        f"{measure}: peak memory", "at most 300 MB", f"{timing.megabytes:.0f} MB", timing.megabytes <= 300
    )


def _time(work, subtasks, delay, jobs, calls=None):
    with new_rig(work.before, model(delay)) as rig:
        plan = rig.plan(*subtasks, goal=GOAL, done=[ABSENT])
        timing = rig.time_run("--plan", plan, "--jobs", jobs, expected=work.after)
        require(
            len(rig.requests("coder")) == (calls or len(subtasks)),
            f"{len(rig.requests('coder'))} model calls",
        )
        return timing
