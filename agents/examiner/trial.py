"""Running a probe on both trees. Plain code decides what differs, and whether the change is the cause."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from agents.examiner.calls import announcing, listening
from agents.examiner.comments import commented
from agents.runtime.tools.clipping import head_and_tail
from core.account import AccountEntry
from core.examination import Probe
from core.tasks import in_background, together
from core.trees import EXECUTABLE, REGULAR, Entry, Trees
from sandbox.api import Command, Outcome, Sandbox, Session

Side = Literal["old", "new"]

NOT_PRINTED = "(not printed)"
_OUTPUT_BYTES = 400_000
_ERROR_CHARS = 1_500
_LARGE_CHANGE_FILES = 200
_LARGE_TREE_FILES = 20_000
_LABELLED = re.compile(r"\s*(\S.{0,199}?):(?: (.*))?")
_RUNNER_SUMMARY = ("--- ", "test result:")  # of `go test` and `cargo test`; they hold times
# A probe that dies like this has only missed a rename, which says nothing about behaviour.
_UNKNOWN_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|module '.*' has no attribute|Cannot find module|is not a function"
    r"|is not a constructor|does not provide an export|NoSuchMethod|ClassNotFound|NoClassDefFound"
)
_ERROR_LINE = re.compile(r"^.*(?:Error|Exception|panic).*$", re.MULTILINE)


@dataclass(frozen=True)
class Trial:
    probe: Probe
    old: dict[str, str] = field(default_factory=dict)  # the labels that are stable on the base
    same: tuple[str, ...] = ()
    new: dict[str, str] = field(default_factory=dict)  # only the labels that the change makes differ
    dropped: tuple[str, ...] = ()  # unstable, or they follow OXHERD_SIDE or the source's text
    uncalled: tuple[AccountEntry, ...] = ()  # functions that it was meant to call
    fault: str = ""  # why it shows nothing about the change, as a clause
    output: str = ""  # of the run that went wrong


@dataclass(frozen=True)
class _Printed:
    values: dict[str, str]
    outcome: Outcome
    unredacted: dict[str, str]  # only ever compared

    @property
    def ran(self) -> bool:
        return self.outcome.exit_code == 0 and bool(self.values)

    def value(self, label: str) -> str | None:
        """None when the probe did not get far enough to say."""
        return self.values.get(label, NOT_PRINTED if self.ran else None)

    @property
    def output(self) -> str:
        text = f"{self.outcome.stdout}\n{self.outcome.stderr}".strip()
        return f"exit_code: {self.outcome.exit_code}\n{head_and_tail(text, _ERROR_CHARS)}"


@dataclass(frozen=True)
class _Reach:
    """Of the functions that a probe was meant to call."""

    called: tuple[AccountEntry, ...] = ()
    uncalled: tuple[AccountEntry, ...] = ()


def labelled_values(output: str) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for line in output.split("\n"):
        found = _LABELLED.fullmatch(line.removesuffix("\r"))
        if found and not line.startswith(_RUNNER_SUMMARY):
            values.setdefault(found[1].strip(), []).append(found[2] or "")
    return {label: " | ".join(printed) for label, printed in values.items()}


class Bench:
    """The two trees that probes are tried on."""

    def __init__(
        self,
        sandbox: Sandbox,
        trees: Trees,
        base: str,
        tree: str,
        redact: Callable[[str], str],
        note_made_up: Callable[[str], None],
    ) -> None:
        self._note_made_up = note_made_up
        self._sandbox, self.trees, self.redact = sandbox, trees, redact
        self.base, self.tree = base, tree
        self._commenting = asyncio.Lock()

    @cached_property
    def is_large(self) -> bool:
        """Putting comments in every file of such a change is left until some label differs."""
        return len(self.trees.changes(self.base, self.tree)) > _LARGE_CHANGE_FILES

    @cached_property
    def takes_turns(self) -> bool:
        """Filling a second workspace with such a tree takes seconds, and hundreds of megabytes."""
        return len(self.trees.entries(self.tree)) > _LARGE_TREE_FILES

    @cached_property
    def _commented_base(self) -> str:
        return commented(self.trees, self.base, self.tree)

    @cached_property
    def _commented_tree(self) -> str:
        return commented(self.trees, self.tree, self.base)

    async def with_comments(self, side: Side) -> str:
        async with self._commenting:
            return await asyncio.to_thread(
                lambda: self._commented_base if side == "old" else self._commented_tree
            )

    async def trial(self, probe: Probe, about: Sequence[AccountEntry] = ()) -> Trial:
        """`about`: the definitions that it is meant to probe. It is at fault if it reaches none of them."""
        self._note_made_up(probe.as_text())
        # Each side has a workspace, so the two run at once, and a compiler builds only what differs.
        sessions: dict[Side, Session] = {"old": self._sandbox.session(), "new": self._sandbox.session()}
        try:
            return await _Runs(self, sessions, probe).trial(about)
        finally:
            await together(session.close() for session in sessions.values())


class _Runs:
    def __init__(self, bench: Bench, sessions: Mapping[Side, Session], probe: Probe) -> None:
        self._bench, self._sessions, self._probe = bench, sessions, probe
        self._steady: dict[str, tuple[str, str]] = {}  # the base's values, as shown and as printed

    async def trial(self, about: Sequence[AccountEntry]) -> Trial:
        bench = self._bench
        async with in_background(self._on_the_result(about)) as on_the_result:
            if bench.takes_turns:
                await on_the_result
                await self._sessions["new"].close()
            first = await self._run(bench.base, "old")
            if not first.values:
                return Trial(self._probe, fault="its probe did not run on the old code", output=first.output)
            second = await self._run(
                bench.base if bench.is_large else await bench.with_comments("old"), "old"
            )
            outcome, reach = await on_the_result
        old = {label: value for label, value in first.values.items() if second.values.get(label) == value}
        for label, printed in first.unredacted.items():
            if label in old and second.unredacted.get(label) == printed:
                self._steady[label] = old[label], printed
        result = self._printed(outcome)
        if first.ran and second.ran and result.ran and not _labels_vary(first, second):
            old |= {label: NOT_PRINTED for label in result.values if label not in first.values}
        suspects = _differing(old, first, result)
        new = await self._caused_by_the_change(old, suspects, result) if suspects else {}
        same = tuple(label for label, value in old.items() if result.values.get(label) == value)
        unstable = [label for label in first.values if label not in old]
        dropped = (*unstable, *(label for label in suspects if label not in new))
        trial = Trial(self._probe, old, same, new, dropped)
        if not first.ran:
            return replace(trial, fault="its probe failed on the old code", output=first.output)
        if not result.ran:
            return replace(trial, fault="its probe failed on the new code", output=result.output)
        if not same and not new:
            return replace(trial, fault="its probe printed no value that could be compared")
        return await self._with_reach(trial, about, reach, first.output) if about else trial

    async def _on_the_result(self, about: Sequence[AccountEntry]) -> tuple[Outcome, _Reach]:
        outcome = await self._outcome(self._bench.tree, "new", self._probe.command)
        if outcome.exit_code or not about:
            return outcome, _Reach()
        functions = await asyncio.to_thread(announcing, self._bench.trees, self._bench.tree, about)
        if not functions.entries:
            return outcome, _Reach()
        heard = await self._outcome(functions.tree, "new", listening(self._probe.command))
        called = tuple(functions.called(heard.stdout))
        if heard.exit_code:
            # The announcements themselves broke it, and only the files can be told apart.
            return outcome, _Reach(called)
        return outcome, _Reach(called, tuple(one for one in functions.entries if one not in called))

    async def _with_reach(
        self, trial: Trial, about: Sequence[AccountEntry], reach: _Reach, output: str
    ) -> Trial:
        trial = replace(trial, uncalled=reach.uncalled)
        if reach.called or trial.new:
            return trial
        if len(trial.uncalled) == len(about):
            return replace(trial, fault="its probe calls none of the changed functions", output=output)
        if not await self._uses_files(trial, about):
            return replace(
                trial, fault="its probe prints the same when the changed files are empty", output=output
            )
        return trial

    async def _caused_by_the_change(
        self, old: dict[str, str], suspects: dict[str, str], result: _Printed
    ) -> dict[str, str]:
        """A difference must repeat whatever the comments say, and must follow the tree and not OXHERD_SIDE."""
        bench = self._bench
        again = await self._run(await bench.with_comments("new"), "new")
        new = {
            label: value
            for label, value in suspects.items()
            if again.values.get(label) == result.values.get(label)
        }
        if new and bench.is_large:
            commented_base = await self._run(await bench.with_comments("old"), "old")
            new = {label: new[label] for label in new if commented_base.value(label) == old[label]}
        if not new:
            return {}
        base_as_new = await self._run(bench.base, "new")
        if base_as_new.values:
            new = {
                label: new[label]
                for label in new
                if base_as_new.values.get(label) != result.values.get(label)
            }
        undecided = [label for label in new if base_as_new.value(label) != old[label]]
        if undecided:
            result_as_old = await self._run(bench.tree, "old")
            for label in undecided:
                # After a rename, neither of those two runs gets as far as printing.
                names_the_side = old[label].replace("old", "new") == new[label].replace("old", "new")
                if names_the_side or result_as_old.value(label) == old[label]:
                    del new[label]
        return new

    async def _uses_files(self, trial: Trial, about: Sequence[AccountEntry]) -> bool:
        trees, paths = self._bench.trees, [entry.old_path or entry.path for entry in about]
        emptied = trees.edit(self._bench.base, dict.fromkeys(paths, Entry(trees.store(b""), REGULAR)))
        without = await self._run(emptied, "old")
        return any(without.values.get(label) != trial.old[label] for label in trial.same)

    async def _run(self, tree: str, side: Side) -> _Printed:
        return self._printed(await self._outcome(tree, side, self._probe.command))

    def _printed(self, outcome: Outcome) -> _Printed:
        redact = self._bench.redact
        shown = replace(outcome, stdout=redact(outcome.stdout), stderr=redact(outcome.stderr))
        values, unredacted = labelled_values(shown.stdout), labelled_values(outcome.stdout)
        # Two secrets get one marker, which must not make them pass for the same.
        for label, (old_shown, old_printed) in self._steady.items():
            if values.get(label) == old_shown and unredacted.get(label) != old_printed:
                values[label] += " (the redacted part differs)"
        return _Printed(values, shown, unredacted)

    async def _outcome(self, tree: str, side: Side, script: str) -> Outcome:
        trees = self._bench.trees
        files = {
            file.path: Entry(trees.store(file.content.encode()), EXECUTABLE) for file in self._probe.files
        }
        command = Command(
            f'export TMPDIR="$(mktemp -d)"; {script}',
            env={
                "OXHERD_SIDE": side,
                "PYTHONUNBUFFERED": "1",
                "PYTHONDONTWRITEBYTECODE": "1",
                "NO_COLOR": "1",
            },
            keep_bytes=_OUTPUT_BYTES,
        )
        return await self._sessions[side].run(trees.edit(tree, files), command)


def _labels_vary(first: _Printed, second: _Printed) -> bool:
    return first.values.keys() != second.values.keys()


def _differing(old: dict[str, str], first: _Printed, result: _Printed) -> dict[str, str]:
    """The new value of each label that differs. Where the probe died half way, the label that it died at."""
    new = {label: value for label, value in result.values.items() if old.get(label, value) != value}
    missing = [label for label in old if label not in result.values]
    if not first.ran or not result.values:
        return new
    if result.ran:
        return new | dict.fromkeys(missing, NOT_PRINTED)
    if missing and not _UNKNOWN_NAME.search(result.outcome.stderr):
        new[missing[0]] = f"(the probe died here: {_cause(result.outcome)})"
    return new


def _cause(outcome: Outcome) -> str:
    if outcome.limit:
        return f"it reached the limit on {outcome.limit}"
    errors = _ERROR_LINE.findall(outcome.stderr[-_ERROR_CHARS:])
    return str(errors[-1]).strip() if errors else f"exit code {outcome.exit_code}"
