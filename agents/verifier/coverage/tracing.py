"""What a traced check is given, and what its traces add to the account."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from agents.verifier.coverage.readers import TRACERS, Sighting, Traces, Wanted
from core.account import Account, AccountEntry
from core.trees import Trees

_FOLDER = Path(__file__).with_name("tracers")
# These start a program that no tracer reaches.
_SHEDS_TRACERS = re.compile(r"\benv\s+-|python[\d.]*\s+-[A-Za-z]*[IES]")


def tracing(trees: Trees, tree: str, account: Account) -> Traces:
    """The files that make a check note which changed lines it runs. There are none if no line can be traced."""
    files = {}
    for tracer in TRACERS:
        wanted = _wanted(account, tracer.extensions)
        if wanted:
            for name, source in tracer.files.items():
                files[f"{tracer.name}/{name}"] = (_FOLDER / source).read_bytes()
            for name, content in tracer.request(trees, tree, wanted).items():
                files[f"{tracer.name}/{name}"] = content
    if files:
        files["prelude.sh"] = (_FOLDER / "prelude.sh").read_bytes()
    return tuple((f"coverage/{name}", content) for name, content in files.items())


def with_ran(trees: Trees, tree: str, account: Account, runs: Mapping[str, Traces]) -> Account:
    """The account with `ran` filled in. `runs` holds the traces of every command of the suite, by its script."""
    traces = tuple(trace for traces in runs.values() for trace in traces)
    all_traced = all(runs.values()) and not any(_SHEDS_TRACERS.search(script) for script in runs)
    sightings: dict[str, Sighting] = {}
    for tracer in TRACERS:
        wanted = _wanted(account, tracer.extensions)
        own = [content for name, content in traces if name.startswith(f"ran-{tracer.name}")]
        if wanted and own:
            sightings |= tracer.read(trees, tree, wanted, own)
    entries = [
        replace(entry, ran=_ran(entry, sightings[entry.path], all_traced))
        if _is_traced(entry) and entry.path in sightings
        else entry
        for entry in account.entries
    ]
    return replace(account, entries=tuple(entries))


def _ran(entry: AccountEntry, sighting: Sighting, all_traced: bool) -> bool | None:
    lines = [sighting.lines[line] for line in entry.lines if line in sighting.lines]
    if not lines:
        return None
    if all(lines):
        return True
    return False if sighting.whole and all_traced else None


def _is_traced(entry: AccountEntry) -> bool:
    return entry.role == "code" and entry.kind in ("changed", "added") and bool(entry.lines)


def _wanted(account: Account, extensions: tuple[str, ...]) -> Wanted:
    lines: dict[str, set[int]] = defaultdict(set)
    for entry in account.entries:
        if _is_traced(entry) and entry.path.endswith(extensions) and entry.path.isprintable():
            lines[entry.path].update(entry.lines)
    return {path: sorted(lines[path]) for path in sorted(lines)}
