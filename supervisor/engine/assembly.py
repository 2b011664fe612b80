"""The one place where a run's real collaborators are built."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from agents.codemap.codemap import CodeMap
from agents.examiner.examiner import Examiner
from agents.runtime.tools.mcp import McpTool, connect
from agents.verifier.verifier import Verifier
from sandbox.api import Project, Sandbox
from sandbox.backends import open_sandbox
from sandbox.fingerprint import fingerprint
from supervisor.config import RepositorySettings, UserConfig
from supervisor.engine.baselines import Baselines, KeptBaselines
from supervisor.engine.conventions import read_conventions
from supervisor.engine.landing.choice import Chooser
from supervisor.engine.landing.examination import Examinations
from supervisor.engine.landing.final_gate import FinalGate
from supervisor.engine.landing.merge_queue import MergeQueue
from supervisor.engine.landing.stack_tests import StackTests
from supervisor.engine.landing.tip import Tip
from supervisor.engine.landing.whole_runs import WholeRuns
from supervisor.engine.models.metered import Models
from supervisor.engine.people import People
from supervisor.engine.phases import Phases
from supervisor.engine.planning.approval import Approval
from supervisor.engine.planning.drafting import Drafting
from supervisor.engine.planning.review import PlanReviewer
from supervisor.engine.roles import Roles
from supervisor.engine.verification import Verification
from supervisor.engine.work.attempts import Attempts
from supervisor.engine.work.briefs import Briefs
from supervisor.engine.work.fanout import FanOuts
from supervisor.engine.work.finishing import Finishing
from supervisor.engine.work.hand_in import HandIn
from supervisor.engine.work.scheduler import Scheduler
from supervisor.git.store import Store
from supervisor.journal.events import Noted
from supervisor.journal.writer import Journal
from supervisor.project import project_for
from supervisor.redaction import redactor_for


@asynccontextmanager
async def assemble(journal: Journal, config: UserConfig, models: Models) -> AsyncIterator[Phases]:
    run = journal.run
    project = project_for(
        journal.home, run.repo, run.base, RepositorySettings.model_validate(run.settings), config
    )
    async with AsyncExitStack() as stack:
        stack.push_async_callback(models.gateway.close)
        sandbox = await open_sandbox(
            config.sandbox, project, lambda text: journal.append(Noted("sandbox", text))
        )
        stack.push_async_callback(sandbox.close)
        mcp_tools = await stack.enter_async_context(connect(config.mcp, os.environ))
        phases = _wire(journal, config, models, project, sandbox, mcp_tools)
        stack.push_async_callback(phases.baselines.close)
        stack.push_async_callback(phases.gate.examinations.stop_ahead)
        yield phases


def _wire(
    journal: Journal,
    config: UserConfig,
    models: Models,
    project: Project,
    sandbox: Sandbox,
    mcp_tools: Sequence[McpTool],
) -> Phases:
    store, denied = Store(project.store), project.denied
    settings = RepositorySettings.model_validate(journal.run.settings)
    redactor = redactor_for(store, journal.run.head, denied, config)
    redact = redactor.redact
    codemap = CodeMap(store, project.scratch / "outlines")
    conventions = read_conventions(store, store.tree_of(journal.run.base), denied)

    people = People(journal, redact)
    roles = Roles(journal, config, models, people, store, project, redact, mcp_tools)
    verifier = Verifier(sandbox, store, redactor, project, config.sandbox.timeout)
    verifier.commands.on_progress = journal.note_progress
    kept = KeptBaselines(project.scratch / "baselines", lambda: fingerprint(config.sandbox, project))
    baselines = Baselines(journal, store, verifier.before, project, kept, config.limits.seconds)
    verification = Verification(journal, store, verifier, baselines)
    examinations = Examinations(
        journal,
        store,
        models,
        Examiner(sandbox, store, codemap, denied, redact, roles.examiner, redactor.note_made_up),
    )

    reviewer = PlanReviewer(journal, store, denied, models, verification)
    drafting = Drafting(
        journal, store, sandbox, project, roles, codemap, reviewer, verification, settings, conventions
    )
    approval = Approval(journal, store, denied, models, people, reviewer, verification, config.routing)

    whole_runs = WholeRuns(journal, store, verification, lambda: sandbox.capacity)
    stack_tests = StackTests(journal, store, verification, whole_runs, examinations, Chooser(store))
    queue = MergeQueue(journal, Tip(journal, store), stack_tests, lambda: sandbox.capacity)
    finishing = Finishing(store, sandbox, project, verification, settings, redact)
    attempts = Attempts(
        journal=journal,
        sandbox=sandbox,
        scheduler=Scheduler(journal, models.jobs, lambda: sandbox.capacity),
        roles=roles,
        store=store,
        codemap=codemap,
        own_coder=config.coder,
        briefs=Briefs(journal, store, denied, conventions),
        fan_outs=FanOuts(journal, store, denied, codemap, models.jobs),
        hand_in=HandIn(journal, store, finishing, verification, examinations, queue, redact),
    )
    gate = FinalGate(
        journal, store, verification, whole_runs, stack_tests, examinations, people, config.limits.repairs
    )
    return Phases(journal, config.limits, people, baselines, drafting, approval, attempts, gate)
