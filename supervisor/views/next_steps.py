"""The commands that make sense for a run as it stands."""

import shlex
from pathlib import Path

from supervisor.journal.state import ACTIVE, Run, TaskState


def next_commands(state: TaskState) -> list[str]:
    run = state.run
    if run.status == "done":
        return [f"oxherd diff {run.id}", f"oxherd report {run.id}", *_taking_the_result(run)]
    commands = _replies(run)
    if run.status in ACTIVE:
        return [*commands, f"oxherd transcript {run.id} --follow", f"oxherd cancel {run.id}"]
    failed = state.having("failed")
    if failed and not run.revision:
        commands.append(f"oxherd transcript {run.id} {failed[0].id}")
        commands.append(f'oxherd rerun {run.id} {failed[0].id} --hint "..."')
    elif run.status == "failed":
        role = "planner" if run.planner_attempts and not run.terms else "verifier"
        commands.append(f"oxherd transcript {run.id} --role {role}")
        if run.delivered:
            commands.append(f'oxherd run --from {run.id} "..."')
    if run.status in ("paused", "cancelled") or (run.status == "waiting_human" and not run.asks):
        commands.append(f"oxherd resume {run.id}" + (" --budget MONEY" if "--budget" in run.reason else ""))
    return commands


def _replies(run: Run) -> list[str]:
    commands = []
    for ask in run.asks:
        which = f" --ask {shlex.quote(ask.key)}" if len(run.asks) > 1 else ""
        if ask.kind in ("question", "stalled"):
            commands += [f'oxherd answer {run.id} "..."{which}', f"oxherd deny {run.id}{which}"]
        else:
            commands += [f"oxherd approve {run.id}{which}", f'oxherd deny {run.id} --feedback "..."{which}']
    return commands


def _taking_the_result(run: Run) -> list[str]:
    if run.options.check_only:
        return []
    # A branch that starts with a snapshot cannot be merged over the uncommitted work that it holds.
    if run.base != run.head:
        return [f"oxherd apply {run.id}"]
    git = "git" if Path.cwd().is_relative_to(run.repo) else f"git -C {shlex.quote(run.repo)}"
    return [f"{git} merge {run.branch}"]
