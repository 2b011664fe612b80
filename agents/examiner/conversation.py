"""One conversation with the examiner's model, about one part of a change."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from agents.codemap.codemap import CodeMap
from agents.examiner.mending import ADVICE, ProbeArguments, whole_probe
from agents.examiner.sorting import Judgement, is_foreseen, is_waved_through, sorted_probes, unsorted
from agents.examiner.subjects import Subject
from agents.examiner.trial import Bench, Trial
from agents.guard.commands import Ruling, judge_command
from agents.languages.registry import language_of
from agents.runtime.agent_state import AgentState, ToolError
from agents.runtime.collaborators import Collaborators, Failed
from agents.runtime.loop import Prompt, converse
from agents.runtime.prompts import render
from agents.runtime.rounds import rounds_of
from agents.runtime.tools.looking import LOOKING
from agents.runtime.tools.references import references_tool
from agents.runtime.tools.running import TRY_COMMAND
from agents.runtime.tools.toolbox import Tool, Toolbox, result
from core.account import AccountEntry
from core.errors import Paused
from core.examination import Difference, KeptProbe, Probe, ProbeFile
from core.listing import capped, counted, in_a_row
from core.steps import ToolRan
from core.trees import read
from core.validation import Strict

MOST_STEPS = 8
_PROBE_CHARS = 100_000
_SHOWN_DIFFERENCES = 100  # pairs of an old and a new value
_SHOWN_LABELS = 100  # for each pair
_SHOWN_SAME_VALUES = 5
_SHOWN_TO_SORT = 40


class FindingsArguments(Strict):
    findings: list[Judgement]
    if_clean: bool = False


@dataclass(frozen=True)
class Assignment:
    goal: str
    subjects: Sequence[Subject]
    verify: Sequence[str]  # the project's test commands, which show how its code is run
    renames: Sequence[str]
    to_sort: Sequence[Difference]  # what kept probes show for the first time
    unchecked: Sequence[str]  # of the plan, as the user read it at approval


@dataclass(frozen=True)
class Conclusion:
    probes: list[KeptProbe]
    judgements: list[Judgement]
    why_not: str
    uncalled: Set[AccountEntry] = frozenset()  # functions that none of its probes called


class Conversation:
    def __init__(self, team: Collaborators, codemap: CodeMap, bench: Bench, assignment: Assignment) -> None:
        self._codemap, self._bench, self._assignment = codemap, bench, assignment
        bounds = replace(team.bounds, steps=min(team.bounds.steps, MOST_STEPS))
        # It hears from nobody and waits for nobody.
        team = replace(team, bounds=bounds, notes=tuple, outside_tools=(), ask=_nobody_to_ask)
        self._state = AgentState(team, bench.base, bench.tree)
        self._trials: dict[Probe, Trial] = {}

    async def conclude(self) -> Conclusion:
        prompt = Prompt(render("examiner/system.md"), "", self._task, "submit_findings")
        try:
            ending = await converse(self._state, Toolbox(self._state, "examiner", self._tools()), prompt)
        except Paused as error:
            ending = Failed(str(error))
        trials = await self._trials_so_far()
        if isinstance(ending, Failed):
            reason = self._bench.redact(ending.reason).partition("\n")[0].rstrip(".")
            return Conclusion(sorted_probes(trials, []), [], f"the examiner did not finish ({reason})")
        submitted = FindingsArguments.model_validate(ending.arguments).findings
        judgements = [one.model_copy(update={"reason": self._bench.redact(one.reason)}) for one in submitted]
        missed = [set(trial.uncalled) for trial in trials if not trial.fault]
        uncalled = set.intersection(*missed) if missed else set()
        return Conclusion(sorted_probes(trials, judgements), judgements, _why_not(trials), uncalled)

    def _tools(self) -> list[Tool]:
        reading = [*(tool for tool in LOOKING if tool.name != "ask_human"), references_tool(self._codemap)]
        return [
            *(replace(tool, permissions={"examiner": "run"}) for tool in [*reading, TRY_COMMAND]),
            Tool(
                "run_probe",
                "Lay new files over the old and the new code, run the bash command on each, and compare.",
                ProbeArguments,
                self._run_probe,
                {"examiner": "run"},
                judge=_judge,
                complete=whole_probe,
            ),
            Tool(
                "submit_findings",
                "Sort the labels that differed, and end. With if_clean, end only if the probe held no surprise.",
                FindingsArguments,
                self._submit,
                {"examiner": "run"},
            ),
        ]

    async def _task(self, with_contents: bool) -> str:
        subjects = self._assignment.subjects
        sections = dict.fromkeys(section for subject in subjects for section in subject.sections)
        languages = [language_of(subject.entry.path) for subject in subjects]
        grammars = {language.grammar for language in languages if language}
        has_tsx = b'"tsx":' in (read(self._bench.trees, self._bench.base, "package.json") or b"")
        return render(
            "examiner/task.md",
            assignment=self._assignment,
            to_sort=self._assignment.to_sort[:_SHOWN_TO_SORT],
            sections=sections,
            grammars=grammars,
            has_tsx=has_tsx,
            go_version=self._go_version(),
        )

    def _go_version(self) -> str:
        """That of the nearest go.mod, which decides whether a probe may use generics and the like."""
        paths = [one.entry.path for one in self._assignment.subjects if one.entry.path.endswith(".go")]
        for folder in PurePosixPath(paths[0]).parents if paths else ():
            manifest = read(self._bench.trees, self._bench.base, str(folder / "go.mod"))
            if manifest is not None:
                version = re.search(rb"(?m)^go (\d+\.\d+)", manifest)
                return version[1].decode() if version else "1.16"  # what Go then assumes
        return ""

    def _probe_of(self, arguments: ProbeArguments) -> Probe:
        if sum(len(file.content) for file in arguments.files) > _PROBE_CHARS:
            raise ToolError(f"A probe may hold {_PROBE_CHARS:,} characters at most.")
        files = {self._state.locate(file.path): file.content for file in arguments.files}
        trees = self._bench.trees
        for path in files:
            folders = [path.rsplit("/", depth)[0] for depth in range(1, path.count("/") + 1)]
            for tree in (self._bench.base, self._bench.tree):
                taken = path == "." or trees.is_folder(tree, path) or trees.entry(tree, path)
                if taken or any(folder in files or trees.entry(tree, folder) for folder in folders):
                    raise ToolError(f"{path} is taken. A probe may only add files, so choose another name.")
        return Probe(tuple(ProbeFile(path, content) for path, content in files.items()), arguments.command)

    async def _trial(self, arguments: ProbeArguments) -> Trial:
        probe = self._probe_of(arguments)
        if probe not in self._trials:
            entries = [subject.entry for subject in self._assignment.subjects]
            self._trials[probe] = await self._bench.trial(probe, entries)
        return self._trials[probe]

    async def _trials_so_far(self) -> list[Trial]:
        """After a kill only the transcript is left, so its probes are run again."""
        calls = [one for one in self._state.results if one.tool == "run_probe" and one.exit_code is not None]
        trials = [await self._trial(ProbeArguments.model_validate(call.arguments)) for call in calls]
        return list({trial.probe: trial for trial in trials}.values())

    async def _run_probe(self, state: AgentState, arguments: ProbeArguments) -> ToolRan:
        trial = await self._trial(arguments)
        failures = [f"{trial.fault} {trial.output[-200:]}"] if trial.fault else []
        return result(
            _in_words(trial), ok=not trial.fault, exit_code=int(bool(trial.fault)), failures=failures
        )

    async def _submit(self, state: AgentState, arguments: FindingsArguments) -> ToolRan:
        unseen = [one for one in rounds_of(state.history)[-1].results if one.tool == "run_probe"]
        if arguments.if_clean and unseen:
            if not all(one.ok for one in unseen):
                return result("Not submitted: mend the probe first.", ok=False)
            trials = [await self._trial(ProbeArguments.model_validate(one.arguments)) for one in unseen]
            if not all(is_foreseen(trial, arguments.findings) for trial in trials):
                return result(
                    "Not submitted: sort the labels, which differ by more than you foresaw.", ok=False
                )
            if any(trial.dropped for trial in trials):
                return result("Not submitted: see whether the dropped labels matter.", ok=False)
        unread = await self._passed_unread(arguments.findings)
        if unread:
            heading = "Not submitted: your findings cover these, which you had not seen. Send them all again."
            return result("\n".join([heading, *_differences(unread)]), ok=False)
        return result("Submitted.", ends=True)

    async def _passed_unread(self, findings: Sequence[Judgement]) -> list[Difference]:
        """A prefix also covers the differences that a long list was cut short of."""
        earlier = rounds_of(self._state.history)[:-1]
        shown = "\n".join(one.result for round_ in earlier for one in round_.results) + "\n"
        differences = [one for trial in await self._trials_so_far() for one in unsorted(trial)]
        differences += self._assignment.to_sort[_SHOWN_TO_SORT:]
        passed = [one for one in differences if is_waved_through(one, findings)]
        return [one for one in passed if self._bench.redact(f"{_values(one)}\n") not in shown]


def _nobody_to_ask(key: str, kind: str, text: str) -> tuple[bool, str]:
    return False, "Do without it."


def _judge(arguments: ProbeArguments) -> Ruling:
    return judge_command(arguments.command)


def _why_not(trials: Sequence[Trial]) -> str:
    if not trials:
        return "the examiner ran no probe"
    if any(not trial.fault for trial in trials):
        return ""
    return trials[-1].fault.replace("its probe", "the examiner's probe")


def _in_words(trial: Trial) -> str:
    lines = []
    if trial.fault:
        lines += [f"Fault: {trial.fault.replace('its probe', 'the probe')}.", trial.output, ADVICE]
    if trial.new:
        lines += [f"Different ({len(trial.new)}):", *_differences(unsorted(trial))]
    if trial.dropped:
        names = in_a_row(trial.dropped, 10)
        lines.append(
            f"Dropped, as they vary between runs, with OXHERD_SIDE or with comments in the source: {names}"
        )
    if trial.uncalled:
        names = in_a_row([f"{one.name} in {one.path}" for one in trial.uncalled], 20)
        lines.append(f"Not called, so not examined: {names}")
    if trial.same and not trial.fault:
        lines.append(
            f"The same on both sides, {counted(len(trial.same), 'label')}: {_sample_of_the_same(trial)}"
        )
    return "\n".join(lines)


def _differences(differences: Sequence[Difference]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for one in differences:
        alike.setdefault(_values(one), []).append(one.label)
    listed = [f"{'; '.join(capped(labels, _SHOWN_LABELS))}\n{values}" for values, labels in alike.items()]
    return capped(listed, _SHOWN_DIFFERENCES)


def _values(difference: Difference) -> str:
    return f"  old: {difference.old}\n  new: {difference.new}"


def _sample_of_the_same(trial: Trial) -> str:
    """Enough to reveal a probe whose cases all fail in one way."""
    alike: dict[str, list[str]] = {}
    for label in trial.same:
        alike.setdefault(trial.old[label][:60], []).append(label)
    commonest = sorted(alike.items(), key=lambda item: -len(item[1]))[:_SHOWN_SAME_VALUES]
    return "; ".join(f"{in_a_row(labels, 2)}: {value}" for value, labels in commonest)
