"""All that the parts of the engine work with, and the few things that each of them does with it."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

from agents.autogen import dispatch
from agents.codemap.codemap import CodeMap
from agents.guard.secrets import Redactor
from agents.runtime.collaborators import Bounds, Collaborators, OutsideTool
from agents.runtime.tools.clipping import head_and_tail
from agents.runtime.tools.mcp import McpTool
from agents.verifier.brief import CheckBrief
from agents.verifier.verifier import Verifier
from core.codec import decode
from core.errors import NeedsPerson
from core.plan import Terms
from core.steps import Checked, Record, Step, Turn
from core.trees import SYMLINK, read
from core.verdict import Verdict
from sandbox.api import Project, Sandbox, Session
from supervisor.config import RepositorySettings, UserConfig
from supervisor.engine.disk import require_room
from supervisor.engine.models.metered import Models
from supervisor.engine.models.routing import Route
from supervisor.git.store import Store
from supervisor.journal.events import Asked
from supervisor.journal.state import Answer, AskKind, Run, SubtaskState, TaskState
from supervisor.journal.writer import Journal
from supervisor.plans.scope import Scope

CONVENTION_FILES = ("AGENTS.md", "CLAUDE.md")
CONVENTION_CHARS = 12_000


class RunFailed(Exception):
    """The run has nothing left to try."""


@dataclass
class Context:
    journal: Journal
    config: UserConfig
    settings: RepositorySettings
    store: Store
    project: Project
    sandbox: Sandbox
    verifier: Verifier
    codemap: CodeMap
    redactor: Redactor
    models: Models
    mcp_tools: Sequence[McpTool]

    @property
    def state(self) -> TaskState:
        return self.journal.state

    @property
    def run(self) -> Run:
        return self.journal.run

    @property
    def terms(self) -> Terms:
        return decode(Terms, self.run.terms or {})

    @property
    def tip_tree(self) -> str:
        return self.store.tree_of(self.run.tip)

    @property
    def base_tree(self) -> str:
        return self.store.tree_of(self.run.base)

    @property
    def scope(self) -> Scope:
        return Scope(self.store, self.tip_tree, self.project.denied)

    @cached_property
    def conventions(self) -> str:
        texts = []
        for name in CONVENTION_FILES:
            entry = self.store.entry(self.base_tree, name)
            if entry and entry.mode == SYMLINK:
                name = posixpath.normpath(os.fsdecode(self.store.blob(entry.blob)))
            if name not in self.project.denied and (content := read(self.store, self.base_tree, name)):
                texts.append(content.decode("utf-8-sig", "replace"))
        return head_and_tail("\n\n".join(dict.fromkeys(text.strip() for text in texts)), CONVENTION_CHARS)

    def ask(self, key: str, kind: AskKind, text: str, subtask: str = "") -> Answer:
        """The answer, if there is one yet. Otherwise the question is put, once, and this work stops."""
        if answer := self.run.answers.get(key):
            return answer
        if all(ask["key"] != key for ask in self.run.asks):
            self.journal.append(Asked(key, kind, self.redactor.redact(text), subtask))
        raise NeedsPerson

    def verifier_log(self, purpose: str, subtasks: Sequence[SubtaskState] = ()) -> Record:
        def record(step: Step) -> None:
            step = replace(step, purpose=purpose) if isinstance(step, Checked) else step
            if len(subtasks) == 1:
                self.journal.record(step, "verifier", subtasks[0].id, subtasks[0].attempts)
            else:
                self.journal.record(step, "verifier", also=subtasks)

        return record

    async def verify(self, brief: CheckBrief, purpose: str, subtasks: Sequence[SubtaskState] = ()) -> Verdict:
        check = partial(self.verifier.check, record=self.verifier_log(purpose, subtasks))
        verdict = await dispatch("verifier", check, brief)
        require_room(self.journal.home)
        return verdict

    def team(self, route: Route, session: Session, subtask: SubtaskState | None = None) -> Collaborators:
        """For the current attempt of a subtask's coder, or else of the planner."""
        role: Literal["planner", "coder"] = "coder" if subtask else "planner"
        name, attempt = (subtask.id, subtask.attempts) if subtask else ("", self.run.plans)
        since, fork = (subtask.since, set(subtask.fork)) if subtask else (0, set())
        entries = self.journal.reader.entries_of(self.run.id, name, 0 if fork else since, role=role)
        turns = [(e.seq, e.event) for e in entries if e.attempt == attempt and isinstance(e.event, Turn)]
        limits, spec = self.config.limits, self.models.spec(route.model)
        context_tokens = (
            min(limits.context_tokens, int(spec.context * 0.7)) if spec else limits.context_tokens
        )

        def ask(key: str, kind: Literal["question", "permission"], text: str) -> tuple[bool, str]:
            answer = self.ask(f"{name or role}.{since or attempt}.{key}", kind, text, name)
            return answer["approved"], answer["text"]

        return Collaborators(
            model=self.models.model(route, role, name),
            record=lambda step: self.journal.record(step, role, name, attempt),
            history=[turn for seq, turn in turns if seq > since],
            inherited=[turn for seq, turn in turns if seq in fork],
            trees=self.store,
            checkout=self.run.repo,
            denied=self.project.denied,
            session=session,
            redact=self.redactor.redact,
            ask=ask,
            notes=lambda: self.run.notes,
            outside_tools=[
                OutsideTool(t.spec, t.permission, t.call) for t in self.mcp_tools if role in t.roles
            ],
            bounds=Bounds(limits.steps, limits.patience, limits.retries, context_tokens),
        )
