"""Working out which commits a rerun or an update can keep, and how the other subtasks are done again."""

from dataclasses import dataclass, field

from core.plan import Subtask, TestChange
from supervisor.git.store import Store
from supervisor.journal.events import RerunStarted
from supervisor.journal.reader import NoSuchRun, Reader
from supervisor.journal.state import FINISHED, Planned, Restart, SubtaskState, TaskState
from supervisor.plans.graph import dependants, dependency_graph


def rerun_of(state: TaskState, store: Store, targets: list[str], restart: Restart) -> RerunStarted:
    """The tip without these subtasks or what rests on them."""
    graph = dependency_graph(subtask for subtask in state.subtasks.values() if subtask.status != "dropped")
    earlier = rests_on(state)
    for name, firsts in earlier.items():
        graph.setdefault(name, []).extend(firsts)
    redone = {*targets, *dependants(graph, targets)}
    tip, rebased = state.run.base, {}
    for owner, commit in _commits(state):
        if owner.id in redone:
            continue
        if store.parent_of(commit) == tip:
            tip = commit
            continue
        merged = store.replay(commit, tip)
        if merged.conflicts:
            # It built on the removed work without saying so.
            later = dependants(graph, [owner.id])
            redone |= {owner.id} | later
            earlier[owner.id] += sorted(set(targets) - later)
        else:
            tip = rebased[owner.id] = store.commit(
                merged.tree, tip, store.message_of(commit), state.run.author
            )
    parents = {state.subtasks[name].parent for name in targets}
    others = [state.subtasks[name] for name in sorted(redone - set(targets) - parents)]
    # If what they mended comes back, the final gate will find it again.
    dropped = [subtask.id for subtask in others if subtask.mends]
    restarts = dict.fromkeys(targets, restart)
    for subtask in others:
        if not subtask.mends:
            restarts[subtask.id] = restart_of(state, store, subtask, earlier.get(subtask.id, []))
    return RerunStarted(targets, tip, rebased, restarts, dropped)


def restart_of(state: TaskState, store: Store, subtask: SubtaskState, after: list[str]) -> Restart:
    """A codemod is executed again and a fan-out looks for new files. Other commits are replayed."""
    if subtask.status not in (*FINISHED, "expanded"):
        return Restart()
    commit, base = subtask.commit or "", state.run.base
    if subtask.spec.each or subtask.made_by == "codemod":
        commit = ""
    elif subtask.status == "unchanged":
        # An empty commit, so that only its checks run again.
        commit = store.commit(store.tree_of(base), base, subtask.id, state.run.author)
    return Restart(model=subtask.restart.model, replay=commit, replay_after=after)


def rests_on(state: TaskState) -> dict[str, list[str]]:
    """What each commit rests on, whatever the plan said: the last to change its files, or all that it was fitted to."""
    last_to_change: dict[str, str] = {}
    since_last_fitted: list[str] = []
    earlier = {}
    for owner in state.committed():
        firsts = [last_to_change[path] for path in owner.changed if path in last_to_change]
        if owner.rests_on_all_before:
            firsts, since_last_fitted = firsts + since_last_fitted, []
        earlier[owner.id] = list(dict.fromkeys(firsts))
        last_to_change |= dict.fromkeys(owner.changed, owner.id)
        since_last_fitted.append(owner.id)
    return earlier


def _commits(state: TaskState) -> list[tuple[SubtaskState, str]]:
    return [(subtask, subtask.commit) for subtask in state.committed() if subtask.commit]


@dataclass(frozen=True)
class InheritedWork:
    subtasks: list[Planned] = field(default_factory=list)
    restarts: dict[str, Restart] = field(default_factory=dict)  # in the order of the commits
    test_changes: list[TestChange] = field(default_factory=list)


def inherited_work(reader: Reader, state: TaskState, store: Store, onto: str) -> InheritedWork:
    """The commits of the runs that this one follows up on, as subtasks, so that an update verifies them too."""
    run, work = state.run, InheritedWork()
    makers = set()
    for number, commit in enumerate(store.commits_between(run.head, run.base), 1):
        message = store.message_of(commit)
        maker = store.run_of(commit)
        # The one with no run is the snapshot of uncommitted work, which an update leaves out.
        if not maker or commit == onto or store.repo.descendant_of(onto, commit):
            continue
        makers.add(maker)
        files = [
            change.path
            for change in store.changes(store.tree_of(store.parent_of(commit)), store.tree_of(commit))
        ]
        instruction = f"Carry this change of an earlier run over to the newer code:\n{message}"
        spec = Subtask(f"from.{maker}.{number}", instruction, title=message.partition("\n")[0], files=files)
        work.restarts[spec.id] = Restart(replay=commit, replay_after=list(work.restarts)[-1:])
        work.subtasks.append(Planned(spec, [0, number], [], approved=True, inherited=True))
    for name in sorted(makers):
        try:
            work.test_changes.extend(reader.run(name).agreed.test_changes)
        except NoSuchRun:
            continue  # it was forgotten, so what it declared will be asked about
    return work
