import json
import os
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from agents.codemap.codemap import CodeMap
from agents.examiner.examiner import Examiner, ExaminerBrief
from agents.guard.secrets import Redactor, denied_globs
from agents.runtime.collaborators import Bounds, Collaborators
from agents.verifier.account.build import build_account
from core.steps import Opened, Replied, ToolRan
from core.trees import REGULAR, Entry, read
from sandbox.backends import open_sandbox
from sandbox.policy import Policy
from tests.support.repos import make_repo, project_of


class Scripted:
    """Each reply is a list of (tool, arguments), a text, or an error to raise. The last one repeats."""

    def __init__(self, replies, asked):
        self._replies, self._asked = replies, asked

    async def reply(self, conversation):
        self._asked.append(list(conversation))
        step = sum(isinstance(turn, Replied) for turn in conversation)
        reply = self._replies[min(step, len(self._replies) - 1)]
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, str):
            return Replied(reply, [], "scripted")
        calls = [
            {"id": f"{step}.{index}", "name": name, "arguments": json.dumps(arguments)}
            for index, (name, arguments) in enumerate(reply)
        ]
        return Replied("", calls, "scripted", input_tokens=len(conversation[0].text) // 3, output_tokens=500)


class Rig:
    def __init__(self, sandbox, project, trees, base):
        self.trees, self.base, self.project = trees, base, project
        self.transcripts, self.asked, self.replies = defaultdict(list), [], []
        self.redactor = Redactor({"key-0123456789"}, (), lambda text: False)
        codemap = CodeMap(trees, project.scratch / "outlines")
        self.examiner = Examiner(
            sandbox, trees, codemap, project.denied, self.redact, self.team, self.redactor.note_made_up
        )

    def redact(self, text):
        return self.redactor.redact(text)

    def team(self, name, session):
        turns = self.transcripts[name]
        return Collaborators(
            Scripted(self.replies, self.asked),
            turns.append,
            list(turns),
            [],
            self.trees,
            str(self.project.checkout),
            self.project.denied,
            session,
            self.redact,
            None,
            lambda: ["A note for the coders"],
            [],
            Bounds(40, 2, 2, 100_000),
        )

    def tree(self, edits):
        """Each edit is new content, or an (old, new) pair to replace."""
        entries = {}
        for path, edit in edits.items():
            if isinstance(edit, tuple):
                text = read(self.trees, self.base, path).decode()
                assert edit[0] in text
                edit = text.replace(*edit)
            entries[path] = Entry(self.trees.store(edit.encode()), REGULAR)
        return self.trees.edit(self.base, entries)

    async def examine(self, edits, *replies, earlier=None, tokens=1_000_000, skipped=""):
        self.replies, self.asked = replies, []
        tree = self.tree(edits)
        account = build_account(self.trees, self.base, tree)
        return await self.examiner.examine(
            ExaminerBrief("Tidy up", self.base, tree, account, earlier, tokens, skipped)
        )

    @property
    def prompts(self):
        return [turns[0].text for turns in self.asked if len(turns) == 1 and isinstance(turns[0], Opened)]

    @property
    def told(self):
        steps = [turn for turns in self.transcripts.values() for turn in turns]
        return "\n".join(step.result for step in steps if isinstance(step, ToolRan))


@pytest.fixture
async def open_rig(tmp_path, monkeypatch):
    """Opens an examiner with a scripted model on a new repository, in the real sandbox."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    sandboxes = []

    async def open_(files, **policy):
        project, trees, base = project_of(
            make_repo(tmp_path / "repo", files), tmp_path, denied=denied_globs([])
        )
        sandboxes.append(await open_sandbox(Policy(**policy), project, lambda line: None))
        return Rig(sandboxes[-1], project, trees, base)

    yield open_
    for sandbox in sandboxes:
        await sandbox.close()
