"""A run's findings as SARIF 2.1.0, which code hosts and editors show beside the lines."""

import hashlib
import os
import re
from collections.abc import Iterator
from importlib.metadata import version
from urllib.parse import quote

from core.account import Account
from core.codec import Json
from core.examination import REGRESSION, Examination
from core.verdict import Finding
from supervisor.git.process import UNCONFIGURED, git, paths
from supervisor.journal.reader import Reader
from supervisor.journal.state import Run
from supervisor.views.evidence import evidence, final_examination, final_judgement

_LEVELS = {"refuse": "error", "hold": "warning", "note": "note"}
_LONGEST_WITNESS = 4_000


def sarif_of(reader: Reader, run_id: str) -> Json:
    state = reader.state(run_id)
    run = state.run
    judged = final_judgement(reader, run)
    account = judged.account if judged and judged.account else Account()
    findings = [
        *(judged.verdict.findings if judged else []),
        *_harmless_differences(final_examination(reader, run)),
        *_code_that_did_not_run(account),
    ]
    locator = _Locator(reader, run, account)
    results = [_result(run, finding, locator) for finding in findings]
    # With no verdict, an empty list of results must not read as a clean one.
    remarks = (
        evidence(reader, state).caveats if judged else [f"The change was not judged. {run.reason}".strip()]
    )
    invocation = {
        "executionSuccessful": judged is not None,
        "toolExecutionNotifications": [
            {"level": "warning" if judged else "error", "message": {"text": text}} for text in remarks
        ],
    }
    kinds = dict.fromkeys(finding.kind for finding in findings)
    rules = [{"id": _rule_id(kind), "shortDescription": {"text": kind.capitalize()}} for kind in kinds]
    driver = {"name": "Oxherd", "version": version("oxherd"), "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
    }


class _Locator:
    """GitHub refuses a result with no file, so one that names none goes on the first changed file."""

    def __init__(self, reader: Reader, run: Run, account: Account) -> None:
        store = reader.home.store(run.repo)
        names = ("-r", "-z", "--name-only")
        self._changed = paths(git(store, "diff-tree", *names, run.base, run.tip, env=UNCONFIGURED))
        self._files = {*self._changed, *paths(git(store, "ls-tree", *names, run.tip, env=UNCONFIGURED))}
        self._edited = [entry for entry in account.entries if entry.lines]

    def locations(self, finding: Finding) -> list[Json]:
        mentioned = re.findall(r"[\w./-]*\w", finding.text)
        candidates = [finding.place, finding.place.partition(":")[0], *finding.paths, *mentioned]
        path = next((path for path in [*candidates, *self._changed[:1]] if path in self._files), None)
        if path is None:
            return []
        artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
        region = {"startLine": self._line(finding, path)}
        return [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]

    def _line(self, finding: Finding, path: str) -> int:
        stated = re.search(rf"{re.escape(path)}(?::|, line )([1-9]\d*)", finding.text)
        if stated:
            return int(stated[1])
        entries = [entry for entry in self._edited if entry.path == path]
        named = [entry for entry in entries if finding.place == f"{path}:{entry.name}"]
        words = set(re.findall(r"\w+", finding.text))
        mentioned = [entry for entry in entries if entry.name.rpartition(".")[2] in words]
        return min((entry.lines[0] for entry in named or mentioned or entries), default=1)


def _result(run: Run, finding: Finding, locator: _Locator) -> Json:
    parts = [finding.heading, finding.text, finding.witness[-_LONGEST_WITNESS:]]
    result = {
        "ruleId": _rule_id(finding.kind),
        "level": "error" if finding.kind == REGRESSION else _LEVELS[finding.severity],
        "message": {"text": "\n".join(filter(None, parts))},
        "locations": locator.locations(finding),
        "partialFingerprints": {"finding/v1": hashlib.sha256(ascii(finding.key).encode()).hexdigest()},
    }
    standing = [hold for hold in run.holds if hold.finding.key == finding.key]
    if finding.severity == "hold" and any(hold.digest in run.accepted_digests for hold in standing):
        result["suppressions"] = [{"kind": "external", "justification": "A person accepted it."}]
    return result


def _harmless_differences(examination: Examination) -> Iterator[Finding]:
    """Regressions are among the verdict's own findings."""
    for part in examination.parts:
        files = tuple(sorted({covered.path for covered in part.covered}))
        for difference in (each for kept in part.probes for each in kept.differences):
            if difference.kind != "regression":
                kind = f"{difference.kind} difference"
                yield Finding(kind, difference.label, "note", difference.as_text(), paths=files)


def _code_that_did_not_run(account: Account) -> Iterator[Finding]:
    for entry in account.of_kind("changed", "added"):
        if entry.ran is False and entry.role == "code":
            text = f"{entry.name} has changed lines that no test ran."
            yield Finding("not run", f"{entry.path}:{entry.name}", "note", text)


def _rule_id(kind: str) -> str:
    return kind.replace(" ", "-")
