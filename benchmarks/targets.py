"""Measures Oxherd against its targets and its peers: `python -m benchmarks.targets [NAME...] [--write]`."""

import argparse
import os
import platform
import re
import sys
from pathlib import Path

import psutil

from benchmarks.calls import calls
from benchmarks.growth import big_files, tokens, wide_folders
from benchmarks.latency import launch, readers
from benchmarks.peers.running import AUTOGEN, MINI
from benchmarks.refactor import refactor
from benchmarks.renaming import Rename, model
from benchmarks.rig import WrongResult, new_rig
from benchmarks.schedules import huge, scale, shapes, suite
from benchmarks.slow_suites import exit_codes, shards, slow

_TIMED = (shapes, refactor, calls, suite, slow, exit_codes, shards, launch, readers)
# From small to large, since Linux counts this process's own peak of memory towards each command's.
_LARGE = (scale, tokens, wide_folders, big_files, huge)
MEASURES = {measure.__name__: measure for measure in (*_TIMED, *_LARGE)}
PEERS = {"refactor": (MINI, AUTOGEN), "calls": (MINI,)}
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
_MARKED = re.compile(r"(?<=<!-- targets -->\n).*(?=<!-- /targets -->)", re.DOTALL)
_VERDICTS = {True: "met", False: "**missed**", None: ""}
_HEADING = "| Measure | Target | Measured | |\n|---|---|---|---|"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.targets", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(MEASURES)}; default: all")
    parser.add_argument("--write", action="store_true", help="put the table in docs/benchmarks.md")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in MEASURES]:
        parser.error(f"there is no measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    if options.write and options.names:
        parser.error("--write replaces the whole table, so give no NAME")
    names = options.names or list(MEASURES)
    if not options.isolated:
        for peer in {peer for name in names for peer in PEERS.get(name, ())}:
            peer.install()
        _start_again_without_a_network()
    try:
        table = _table(names)
    except WrongResult as error:
        sys.exit(f"A result was wrong, so there is no table: {error}")
    if options.write:
        PAGE.write_text(_MARKED.sub(lambda _: table, PAGE.read_text()))


def _start_again_without_a_network():
    """Every tool then has a private loopback, and can reach nothing but its scripted model."""
    again = [sys.executable, "-m", "benchmarks.targets", "--isolated", *sys.argv[1:]]
    script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
    os.execvp("unshare", ["unshare", "-rn", "sh", "-c", script, "sh", *again])


def _table(names):
    lines = [_hardware(), "", _HEADING]
    print(*lines, sep="\n", flush=True)
    _cache_bytecode()
    for name in names:
        for row in MEASURES[name]():
            lines.append(f"| {row.measure} | {row.target} | {row.measured} | {_VERDICTS[row.met]} |")
            print(lines[-1], flush=True)
    return "\n".join([*lines, ""])


def _cache_bytecode():
    work = Rename(1)
    with new_rig(work.before, model()) as rig:
        rig.time_run("--plan", rig.plan(*work.subtasks()), expected=work.after)


def _hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {named[1] if named else platform.machine()} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Linux and Python {platform.python_version()}. "
        f"The load average at the start was {os.getloadavg()[0]:.1f}."
    )


if __name__ == "__main__":
    main()
