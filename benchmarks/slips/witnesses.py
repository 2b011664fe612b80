"""Showing that each slip is one: the tests pass with it, and its witness prints something else."""

import re
from pathlib import Path

from benchmarks.slips.corpus import Refactor, Slip, cases_of
from benchmarks.slips.workshop import Workshop

_GO_TEST = """package {package}

import (
	"fmt"
	"math/big"
	"testing"
	"time"
)

var _, _ = big.NewInt, time.Now

func TestWitness(t *testing.T) {{ {code} }}
"""
# The file that a witness is written to, and the command that runs it.
_RUNS = {
    "python": ("witness.py", "PYTHONPATH=src python witness.py 2>&1 | grep -v '^  '"),
    "javascript": ("witness.js", "node witness.js"),
    "go": ("witness_test.go", "go test -v -vet=off -run '^TestWitness$' . | grep -Ev '^(--- |ok|=== |PASS)'"),
    "rust": ("examples/witness.rs", "cargo run -q --example witness 2>/dev/null"),
}


def faults_of(workshop: Workshop, refactor: Refactor) -> list[str]:
    """Why any of its cases is not what it claims to be."""
    faults = []
    repo, sites = workshop.repo(refactor), workshop.sites(refactor)
    for case in cases_of(refactor):
        commit = workshop.commit_of(case)
        if workshop.attempt(f"git checkout -qf {commit}; {refactor.test}", repo).returncode:
            faults.append(f"{case.name}: the tests fail")
        if case.slip:
            before, right, slipped = (
                _witness(workshop, refactor, case.slip, one) for one in ("main", "refactored", commit)
            )
            if not before or before != right or right == slipped:
                faults.append(f"{case.name}: its witness prints {before!r}, {right!r} and {slipped!r}")
            if case.slip.site not in sites:
                faults.append(f"{case.name}: the refactor does not touch that site")
    workshop.shell("git checkout -qf main; git clean -qfd", repo)
    return faults


def _witness(workshop: Workshop, refactor: Refactor, slip: Slip, commit: str) -> str:
    repo, code = workshop.repo(refactor), slip.witness
    name, command = _RUNS[refactor.language]
    workshop.shell(f"git checkout -qf {commit}", repo)
    if refactor.language == "go":
        code = _GO_TEST.format(package=_go_package(repo), code=code)
    (repo / name).parent.mkdir(exist_ok=True)
    (repo / name).write_text(code, encoding="utf-8")
    try:
        return workshop.attempt(command, repo).stdout
    finally:
        workshop.shell("git clean -qfd", repo)


def _go_package(repo: Path) -> str:
    text = min(repo.glob("*.go")).read_text(encoding="utf-8")
    return str(re.findall(r"^package (\w+)", text, re.MULTILINE)[0])
