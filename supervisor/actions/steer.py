"""Answering, telling, resuming and cancelling.

A function that returns a Journal has made this process the run's owner, which must then drive it or detach.
"""

import time
from dataclasses import replace

from core.errors import UsageError
from core.plan import Plan
from supervisor.actions.submit import checked_words, models_of, parse_budget, require_models
from supervisor.config import RepositorySettings, user_config
from supervisor.engine.inbox import take_messages
from supervisor.journal.events import Answered, CancelRequested, Message, Noted, Resumed, Told
from supervisor.journal.reader import Reader
from supervisor.journal.state import ACTIVE, IN_PROGRESS, Ask, AskKind, Run
from supervisor.journal.writer import Journal, RunIsBusy, is_taken, post
from supervisor.plans.faults import structural_faults
from supervisor.plans.terms import completed
from supervisor.views.releases import releases_json

_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 30
_TAKES_WORDS: tuple[AskKind, ...] = ("question", "stalled")
_TAKES_CONSENT: tuple[AskKind, ...] = ("plan", "checks", "hold", "permission", "stalled")


def approve(
    reader: Reader, run_id: str, actor: str, key: str = "", plan: Plan | None = None
) -> Journal | None:
    run = reader.run(run_id)
    ask = _awaited(
        run, key, ("plan",) if plan else _TAKES_CONSENT, "approve with a plan" if plan else "approve"
    )
    if plan:
        plan = completed(plan, run.options, RepositorySettings.model_validate(run.settings), by_person=True)
        faults = structural_faults(plan)
        if faults:
            raise UsageError(f"The edited plan: {'; '.join(faults[:8])}.")
        plan = replace(plan, goal=run.goal)
        names = models_of(plan, run.options.model, has_budget=bool(run.options.budget))
        if names and not run.options.replay:
            require_models(user_config(reader.home), names, run.options.budget)
    return _send(reader, run.id, Answered(ask.key, True, plan=plan), actor)


def deny(reader: Reader, run_id: str, actor: str, key: str = "", feedback: str = "") -> Journal | None:
    ask = _awaited(reader.run(run_id), key, (*_TAKES_CONSENT, "question"), "deny")
    feedback = checked_words(reader.home, feedback, "The feedback", blank=True)
    # Feedback on a stalled run is advice for one more plan.
    return _send(reader, run_id, Answered(ask.key, ask.kind == "stalled" and bool(feedback), feedback), actor)


def answer(reader: Reader, run_id: str, actor: str, text: str, key: str = "") -> Journal | None:
    ask = _awaited(reader.run(run_id), key, _TAKES_WORDS, "answer")
    return _send(
        reader, run_id, Answered(ask.key, True, checked_words(reader.home, text, "The answer")), actor
    )


def tell(reader: Reader, run_id: str, actor: str, text: str) -> None:
    """A run that is not running hears it when it goes on."""
    run = reader.run(run_id)
    if run.status == "done":
        raise UsageError(f'Run {run.id} is done. Follow it up with: oxherd run --from {run.id} "GOAL"')
    journal = _send(reader, run.id, Told(checked_words(reader.home, text, "The note")), actor)
    if journal:
        with journal:
            take_messages(journal, user_config(reader.home).limits)


def cancel(reader: Reader, run_id: str, actor: str) -> None:
    """Returns once the run has stopped."""
    from supervisor.engine.ending import Stop, settle

    run = reader.run(run_id)
    if run.status in ("done", "failed", "cancelled"):
        raise UsageError(f"Run {run.id} has already ended: it is {run.status}.")
    number = post(reader, run.id, CancelRequested(), actor)
    posted = time.time()
    while True:
        journal = _try_to_own(reader, run.id, number, posted)
        if journal:
            break
        time.sleep(_POLL_SECONDS)
    with journal:
        take_messages(journal, user_config(reader.home).limits)
        if journal.run.cancelling:
            stop = Stop("done" if journal.run.status == "done" else "cancelled")
            # The time since its process was killed is not working time.
            journal.append(Resumed())
            settle(journal, stop)


def resume(reader: Reader, run_id: str, actor: str, budget: str | None = None) -> Journal | None:
    """None when the run is already done."""
    money = None if budget is None else parse_budget(budget)
    run = reader.run(run_id)
    if money is not None and not run.options.replay:
        usual = ["daily"] if run.options.plan_file else ["reasoning", "daily"]
        names = [run.options.model] if run.options.model else usual
        unfinished = reader.state(run.id).having("pending", "waiting", *IN_PROGRESS)
        names += [name for s in unfinished for name in (s.spec.model, s.restart.model) if name]
        require_models(user_config(reader.home), names, money)
    journal = Journal.open(reader.home, run.id)
    if journal.run.status == "done" and not _owes_a_deploy(reader, journal.run):
        journal.close()
        return None
    journal.append(Noted("resume", f"budget {budget}" if budget else ""), Resumed(money), actor=actor)
    return journal


def _owes_a_deploy(reader: Reader, run: Run) -> bool:
    """It was started with --deploy, and stopped before its release was found good or bad."""
    targets = releases_json(reader.home, run=run.id)["targets"]
    states = {release["state"] for target in targets for release in target["releases"]}
    return bool(run.options.deploy) and states <= {"unfinished", "propagating"}


def _awaited(run: Run, key: str, kinds: tuple[AskKind, ...], verb: str) -> Ask:
    if not run.asks:
        raise UsageError(f"Run {run.id} is not waiting for anyone: it is {run.status}.")
    fitting = [ask for ask in run.asks if ask.kind in kinds and key in ("", ask.key, ask.subtask)]
    if len(fitting) == 1:
        return fitting[0]
    waiting = ", ".join(f"{ask.key} ({ask.kind})" for ask in run.asks)
    cause, advice = f"Run {run.id} is waiting on: {waiting}.", f"See them with: oxherd status {run.id}"
    if fitting:
        raise UsageError(cause, terminal_advice=f"Choose one with --ask. {advice}")
    nothing = "nothing of that name" if key else "nothing"
    raise UsageError(f"There is {nothing} to {verb}. {cause}", terminal_advice=advice)


def _send(reader: Reader, run: str, message: Message, actor: str) -> Journal | None:
    """None when a process that is running the run has taken the message."""
    posted, number = time.time(), post(reader, run, message, actor)
    while True:
        journal = _try_to_own(reader, run, number, posted)
        if journal:
            break
        if is_taken(reader, number):
            # An owner that only came to leave a note takes the answer in, but does not act on it.
            now = reader.run(run)
            if isinstance(message, Told) or now.status in ACTIVE or now.updated > posted:
                return None
        time.sleep(_POLL_SECONDS)
    if is_taken(reader, number) and journal.run.status != "waiting_human":
        journal.close()
        return None
    return journal


def _try_to_own(reader: Reader, run: str, message: int, posted: float) -> Journal | None:
    try:
        return Journal.open(reader.home, run)
    except RunIsBusy:
        if time.time() < posted + _PATIENCE_SECONDS or is_taken(reader, message):
            return None
    raise RunIsBusy(
        f"The process that has run {run} is not listening: it may be suspended. "
        "It will take your message when it goes on."
    )
