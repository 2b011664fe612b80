"""Lending each role that has a model what it works with, and no more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from agents.runtime.collaborators import Bounds, Collaborators, OutsideTool
from agents.runtime.tools.mcp import McpTool
from core.steps import Role, Turn
from core.trees import Trees
from sandbox.api import Project, Session
from supervisor.config import UserConfig
from supervisor.engine.models.metered import Models
from supervisor.engine.models.routing import Route, route
from supervisor.engine.people import People
from supervisor.journal.state import SubtaskState
from supervisor.journal.writer import Journal

_USABLE_SHARE_OF_CONTEXT = 0.7


@dataclass(frozen=True)
class _Transcript:
    """Where one conversation is kept in the journal."""

    role: Role
    name: str
    attempt: int
    started_at: int = 0
    kept_steps: Sequence[int] = ()


@dataclass(frozen=True)
class Roles:
    journal: Journal
    config: UserConfig
    models: Models
    people: People
    trees: Trees
    project: Project
    redact: Callable[[str], str]
    mcp_tools: Sequence[McpTool]

    def planner(self, session: Session) -> Collaborators:
        run = self.journal.run
        transcript = _Transcript("planner", "", run.planner_attempts)
        return self._lend(transcript, route(run, "planner", self.config.routing), session)

    def coder(self, subtask: SubtaskState, session: Session) -> Collaborators:
        restart = subtask.restart
        transcript = _Transcript(
            "coder", subtask.id, subtask.attempts, subtask.started_at, restart.kept_steps
        )
        chosen = route(
            self.journal.run,
            "coder",
            self.config.routing,
            for_rerun=restart.model,
            in_plan=subtask.spec.model,
        )
        return self._lend(transcript, chosen, session)

    def examiner(self, part: str, session: Session) -> Collaborators:
        chosen = route(self.journal.run, "examiner", self.config.routing)
        return self._lend(_Transcript("examiner", part, 1), chosen, session)

    def _lend(self, transcript: _Transcript, chosen: Route, session: Session) -> Collaborators:
        journal, role, name = self.journal, transcript.role, transcript.name
        history, inherited = self._turns_so_far(transcript)

        def ask(key: str, kind: Literal["question", "permission"], text: str) -> tuple[bool, str]:
            conversation = f"{name or role}.{transcript.started_at or transcript.attempt}"
            answer = self.people.ask(f"{conversation}.{key}", kind, text, name if role == "coder" else "")
            return answer.approved, answer.text

        return Collaborators(
            model=self.models.model(chosen, role, name),
            record=lambda step: journal.record(step, role, name, transcript.attempt),
            history=history,
            inherited=inherited,
            trees=self.trees,
            checkout=journal.run.repo,
            denied=self.project.denied,
            session=session,
            redact=self.redact,
            ask=ask,
            notes=lambda: journal.run.told,
            outside_tools=[
                OutsideTool(t.spec, t.permission, t.call) for t in self.mcp_tools if role in t.roles
            ],
            bounds=self._bounds(chosen),
        )

    def _turns_so_far(self, transcript: _Transcript) -> tuple[list[Turn], list[Turn]]:
        """Those of this attempt, and those that it keeps of an earlier one."""
        kept = set(transcript.kept_steps)
        after = 0 if kept else transcript.started_at
        entries = self.journal.reader.entries_of(self.journal.run.id, transcript.name, after, transcript.role)
        history, inherited = [], []
        for entry in entries:
            if entry.attempt != transcript.attempt or not isinstance(entry.event, Turn):
                continue
            if entry.seq > transcript.started_at:
                history.append(entry.event)
            elif entry.seq in kept:
                inherited.append(entry.event)
        return history, inherited

    def _bounds(self, chosen: Route) -> Bounds:
        limits, spec = self.config.limits, self.models.spec(chosen.model)
        context_tokens = limits.context_tokens
        if spec:
            context_tokens = min(context_tokens, int(spec.context * _USABLE_SHARE_OF_CONTEXT))
        return Bounds(limits.steps, limits.patience, limits.retries, context_tokens)
