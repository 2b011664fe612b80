"""Judging a part of a result as the final gate judged the whole, but for the checks of `done`."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from agents.verifier.brief import CheckBrief
from agents.verifier.verifier import Verifier
from core.errors import UsageError
from core.verdict import Finding, Verdict
from sandbox.api import SandboxLost, SandboxUnavailable
from sandbox.backends import open_sandbox
from sandbox.fingerprint import fingerprint
from supervisor.config import RepositorySettings, UserConfig
from supervisor.engine.baselines import Baselines, KeptBaselines
from supervisor.engine.landing.holds import approved_files
from supervisor.git.store import Store
from supervisor.journal.state import TaskState
from supervisor.journal.writer import Journal
from supervisor.project import project_for
from supervisor.redaction import redactor_for

_LONGEST_FAULT = 200


class Trials:
    def __init__(self, state: TaskState, base: str, verifier: Verifier, progress: Callable[[str], None]):
        self._state, self._base, self._verifier, self._progress = state, base, verifier, progress
        self.verdicts: dict[str, Verdict] = {}  # by tree

    async def faults(self, tree: str, what: str) -> list[str]:
        is_new = tree not in self.verdicts
        if is_new:
            self.verdicts[tree] = (await self._verifier.judge(self._brief(tree), lambda step: None)).verdict
        verdict = self.verdicts[tree]
        # A hold that the whole result has too was put to a person already.
        accepted = {hold.finding.key for hold in self._state.run.accepted}
        faults = verdict.refusals or [hold for hold in verdict.holds if hold.key not in accepted]
        if is_new:
            self._progress(f"{'fails' if faults else 'passes'}: {what}")
        return list(dict.fromkeys(map(_in_brief, faults)))

    def _brief(self, tree: str) -> CheckBrief:
        terms = self._state.run.agreed
        return CheckBrief(
            stage="final",
            tree=tree,
            since=self._base,
            checks=terms.verify,
            test_changes=terms.test_changes,
            plan_checks=[*terms.verify, *terms.done],
            approved=lambda: approved_files(self._state),
            terms=replace(terms, done=[]),
        )


@asynccontextmanager
async def open_trials(
    journal: Journal, config: UserConfig, store: Store, progress: Callable[[str], None]
) -> AsyncIterator[Trials]:
    run = journal.run
    settings = RepositorySettings.model_validate(run.settings)
    project = project_for(journal.home, run.repo, run.base, settings, config)
    redactor = redactor_for(store, run.head, project.denied, config)
    try:
        sandbox = await open_sandbox(config.sandbox, project, progress)
        try:
            verifier = Verifier(sandbox, store, redactor, project, config.sandbox.timeout)
            kept = KeptBaselines(project.scratch / "baselines", lambda: fingerprint(config.sandbox, project))
            baselines = Baselines(journal, store, verifier.before, project, kept, config.limits.seconds)
            verifier.baseline = await baselines.of(run.agreed)
            yield Trials(journal.state, store.tree_of(run.base), verifier, progress)
        finally:
            await sandbox.close()
    except (SandboxUnavailable, SandboxLost) as error:
        raise UsageError(f"The slices cannot be verified. {error}") from None


def _in_brief(finding: Finding) -> str:
    text = " ".join(finding.text.split())
    if finding.heading:
        text = f"{finding.heading.splitlines()[0]} {text}"
    return text if len(text) <= _LONGEST_FAULT else f"{text[:_LONGEST_FAULT]}…"
