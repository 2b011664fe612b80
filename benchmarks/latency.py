"""How soon the command answers, as a multiple of the time that importing a provider's SDK takes."""

import sqlite3
import sys
import time
from contextlib import closing
from statistics import median

from benchmarks.renaming import GOAL, Rename, fan_out, model
from benchmarks.rig import Row, new_rig, require, timed
from tests.support.cli import UNITTEST

SAMPLES = 5
EVENTS = 1_000_000
# Each command, and a word that its answer must hold.
_READERS = {"status": "callers", "cost": "coder", "transcript": "edit_file"}


def launch():
    work = Rename(40)
    for source, planned, protocol in (
        ("a plan file", False, "openai"),
        ("the planner", True, "openai"),
        ("the planner on Anthropic's protocol", True, "anthropic"),
    ):
        own, imports = zip(*(_launch(work, planned, protocol) for _ in range(SAMPLES)), strict=True)
        ratio, measured = _compared(own, imports)
        yield Row(
            f"Launch to the first request, with {source}", "at most 2.5x the import", measured, ratio <= 2.5
        )


def readers():
    work = Rename(40)
    with new_rig(work.before, model()) as rig:
        rig.time_run("--plan", rig.plan(fan_out(), goal=GOAL), expected=work.after)
        run = rig.json("status")["id"]
        for stored in ("one run", "a million events"):
            if stored != "one run":
                _fill(rig, run)
            own, imports = {name: [] for name in _READERS}, []
            for _ in range(SAMPLES):
                imports.append(_import_seconds(rig))
                for name, word in _READERS.items():
                    timing = rig.time(name, "last")
                    require(word in timing.stdout, f"`{name}` does not mention {word}")
                    own[name].append(timing.seconds)
            for name, seconds in own.items():
                ratio, measured = _compared(seconds, imports)
                yield Row(f"`{name}`, with {stored} stored", "under 0.5x the import", measured, ratio < 0.5)


def _launch(work, planned, protocol):
    arrivals, answer = [], model()

    def script(request):
        arrivals.append(time.perf_counter())
        return answer(request)

    with new_rig(work.before, script) as rig:
        rig.configure(protocol)
        arguments = (GOAL, "--verify", UNITTEST, "--yes") if planned else ("--plan", rig.plan(fan_out()))
        began = rig.time_run(*arguments, expected=work.after).began
        return arrivals[0] - began, _import_seconds(rig, sdk=protocol)


def _import_seconds(rig, sdk="openai"):
    return timed([sys.executable, "-c", f"import {sdk}"], rig.folder, rig.env).seconds


def _compared(own, imports):
    ratio = median(own) / median(imports)
    return ratio, f"{ratio:.2f}x ({median(own):.2f} s, {median(imports):.2f} s)"


def _fill(rig, run):
    """Copies a real run's rows under new ids, as older runs, until the journal holds a million events."""
    with closing(sqlite3.connect(rig.home / "journal.db")) as db:
        db.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; CREATE TEMP TABLE copies (name)"
        )
        (each,) = db.execute("SELECT count(*) FROM events").fetchone()
        db.executemany("INSERT INTO copies VALUES (?)", [(f"{n:08x}",) for n in range(EVENTS // each)])
        changed = {"seq": "NULL", "run": "name", "created": "created - 1"}
        for table in ("events", "subtasks", "spend", "runs"):
            own = changed | ({"id": "name", "data": "replace(data, :run, name)"} if table == "runs" else {})
            columns = [own.get(row[1], row[1]) for row in db.execute(f"PRAGMA table_info({table})")]
            db.execute(f"CREATE TEMP TABLE real_{table} AS SELECT * FROM {table}")
            query = f"INSERT INTO {table} SELECT {', '.join(columns)} FROM copies CROSS JOIN real_{table}"
            db.execute(query, {"run": run})
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
        require(db.execute("SELECT count(*) FROM events").fetchone()[0] >= EVENTS, "too few events")
