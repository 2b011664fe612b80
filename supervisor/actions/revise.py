"""Changing a result that exists: rerunning a subtask, or moving it all onto a newer commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from agents.runtime.rounds import rounds_of
from core.errors import UsageError
from core.steps import Turn
from supervisor.actions.rebasing import inherited_work, rerun_of, restart_of, rests_on
from supervisor.actions.submit import checked_words, require_models
from supervisor.config import UserConfig
from supervisor.git.checkout import inspect, resolve_commit
from supervisor.git.store import Store
from supervisor.journal.events import AttemptStarted, Noted, UpdateStarted
from supervisor.journal.reader import Reader
from supervisor.journal.state import FINISHED, Restart, SubtaskState
from supervisor.journal.writer import Journal
from supervisor.views.status import named_subtask


def rerun(
    reader: Reader,
    config: UserConfig,
    run_id: str,
    actor: str,
    name: str,
    hint: str = "",
    model: str = "",
    from_step: int | None = None,
) -> Journal:
    hint = checked_words(reader.home, hint, "The hint", blank=True)
    with _revising(reader, run_id) as journal:
        state, run = journal.state, journal.run
        chosen = named_subtask(state, name)
        batches = [batch for batch in state.batches(chosen.id) if batch.status != "dropped"]
        has_started = chosen.attempts or batches or chosen.status in ("failed", "unchanged")
        if chosen.status == "dropped" or not has_started:
            why = "was dropped from the plan" if chosen.status == "dropped" else "has not started yet"
            raise UsageError(f"Subtask {name} {why}, so it cannot be run again. See: oxherd status {run.id}")
        if hint or model or not chosen.spec.run:
            require_models(
                config, [model or chosen.spec.model or run.options.model or "daily"], run.options.budget
            )
        restart = Restart(hint, model)
        if from_step is not None:
            steps, base = _steps_up_to(journal, chosen, from_step)
            restart = replace(restart, kept_steps=steps, kept_base=base)
        targets = [target.id for target in batches or [chosen]]
        started = rerun_of(state, Store(reader.home.store(run.repo)), targets, restart)
        words = name
        if model:
            words += f" on {model}"
        if from_step:
            words += f" from step {from_step}"
        journal.append(Noted("rerun", f"{words} {hint}".strip()), started, actor=actor)
    return journal


def update(reader: Reader, run_id: str, actor: str, onto: str) -> Journal:
    with _revising(reader, run_id) as journal:
        state, run = journal.state, journal.run
        if run.status != "done":
            raise UsageError(f"Only a run that is done can be updated, and {run.id} is {run.status}.")
        root = Path(run.repo)
        commit = resolve_commit(root, onto)
        store = Store(reader.home.store(run.repo))
        store.fetch(root, commit, shallow=inspect(root).partial)
        inherited = inherited_work(reader, state, store, commit)
        earlier = rests_on(state)
        restarts = dict(inherited.restarts)
        for subtask in state.having(*FINISHED, "expanded"):
            first = [*earlier.get(subtask.id, []), *list(inherited.restarts)[-1:]]
            restarts[subtask.id] = restart_of(state, store, subtask, first)
        started = UpdateStarted(commit, restarts, inherited.subtasks, inherited.test_changes)
        journal.append(Noted("update", f"onto {onto} ({commit[:10]})"), started, actor=actor)
    return journal


@contextmanager
def _revising(reader: Reader, run_id: str) -> Iterator[Journal]:
    journal = Journal.open(reader.home, reader.run(run_id).id)
    try:
        run = journal.run
        if run.options.check_only:
            raise UsageError(f"Run {run.id} only checked a change. To judge it again, use: oxherd check")
        if run.revision or run.terms is None:
            stage = f"the middle of a {run.revision.kind}" if run.revision else "planning"
            raise UsageError(
                f"Run {run.id} stopped in {stage}. See what it needs with: oxherd status {run.id}"
            )
        yield journal
    except BaseException:
        journal.close()
        raise


def _steps_up_to(journal: Journal, subtask: SubtaskState, last: int) -> tuple[list[int], str]:
    """The turns to go on from, and the commit that they started on, which a replay may have changed since."""
    entries = [
        e for e in journal.reader.entries_of(journal.run.id, subtask.id) if e.attempt == subtask.attempts
    ]
    turns = {e.seq: e.event for e in entries if e.role == "coder" and isinstance(e.event, Turn)}
    rounds = rounds_of(list(turns.values()))
    whole = [round_ for round_ in rounds if len(round_.results) == len(round_.reply.calls)]
    if not 1 <= last <= len(whole):
        raise UsageError(
            f"--from-step: the latest attempt of {subtask.id} has {len(whole)} steps, counted from 1."
        )
    final = [whole[last - 1].reply, *whole[last - 1].results][-1]
    end = next(seq for seq, turn in turns.items() if turn is final)
    starts = {e.seq: e.event.base for e in entries if isinstance(e.event, AttemptStarted)}
    start = max((seq for seq in starts if seq < end), default=min(starts))
    # What an attempt kept of an earlier one comes before its first start.
    first = 0 if start == min(starts) else start
    return [seq for seq in turns if first < seq <= end], starts[start]
