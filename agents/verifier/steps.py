"""Built-in checks in the verifier's transcript."""

import time
from collections.abc import Awaitable, Callable, Iterable

from agents.verifier.findings import Findings
from agents.verifier.runs import OUTPUT_LIMIT
from agents.verifier.text import head_and_tail
from core.steps import Checked, Record
from core.verdict import Finding, Verdict


async def recorded(
    title: str, tree: str, check: Awaitable[Iterable[Finding]], record: Record, redact: Callable[[str], str]
) -> Findings:
    started = time.monotonic()
    found = Findings(await check)
    record(as_step(title, tree, found, started, redact))
    return found


def as_step(title: str, tree: str, found: Findings, started: float, redact: Callable[[str], str]) -> Checked:
    verdict = Verdict(found)
    lines = [verdict.output, *(f"Held: {hold.text}" for hold in verdict.holds), *verdict.notes]
    output = head_and_tail(redact("\n".join(filter(None, lines))), OUTPUT_LIMIT)
    return Checked(redact(title), tree, verdict.passed, output, seconds=time.monotonic() - started)
