"""The command line's actions, within what the caller may do. Forms and the API both come here."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path

from core.errors import UsageError
from core.file_lock import exclusively
from core.plan_format import WrittenPlan
from supervisor.actions import revise, steer
from supervisor.actions.detach import detach
from supervisor.actions.submit import Submission, parse_budget
from supervisor.actions.submit import submit as submit_run
from supervisor.journal.events import Resumed
from supervisor.journal.reader import Reader
from supervisor.journal.team import Team
from supervisor.journal.writer import Journal
from supervisor.web import bodies
from supervisor.web.allowance import Allowance
from supervisor.web.errors import Refusal
from supervisor.web.visit import Visit


def submit(visit: Visit, body: bodies.NewRun, key: str | None) -> tuple[str, bool]:
    """The run's id, and whether it is new."""
    home, team = visit.site.home, Team(visit.reader.db)
    tenant = visit.tenant.name if visit.tenant else ""
    with _one_at_a_time(visit, tenant), closing(Reader(home, tenant)) as own:
        earlier = own.with_idempotency_key(key) if key else None
        if earlier:
            if team.submitted_otherwise(earlier, digest(body)):
                raise Refusal(
                    409, f"That idempotency key was used for a different submission, run {earlier}."
                )
            return earlier, False
        _require_sandbox(visit)
        _require_tables(visit, body.model, body.plan)
        budget = body.budget
        if visit.tenant and visit.tenant.cap:
            model = body.model or ("daily" if body.plan else "reasoning")
            allowance, asked = Allowance(home, visit.config, visit.tenant, model=model), _money(budget)
            allowance.require_room(asked)
            granted = allowance.budget(asked)
            budget = "+".join(f"{amount:.9f}{currency}" for currency, amount in granted.items())
        given = Submission(
            _folder(visit, body.repository),
            visit.caller.name,
            **body.model_dump(include={"goal", "verify", "done", "jobs", "model", "yes"}),
            plan=body.plan.as_plan() if body.plan else None,
            budget=budget,
            tenant=tenant,
            idempotency_key=key,
        )
        journal = submit_run(home, visit.config, given)
        if key:
            team.note_submission(journal.run.id, digest(body))
        detach(journal)
    return journal.run.id, True


def digest(body: bodies.NewRun) -> str:
    return hashlib.sha256(ascii(body.model_dump()).encode()).hexdigest()


def approve(visit: Visit, run: str, body: bodies.Approval) -> None:
    _require_tables(visit, None, body.plan)
    edited = body.plan.as_plan() if body.plan else None
    _go_on(visit, run, lambda: steer.approve(visit.reader, run, visit.caller.name, body.ask, edited))


def deny(visit: Visit, run: str, body: bodies.Denial) -> None:
    _go_on(visit, run, lambda: steer.deny(visit.reader, run, visit.caller.name, body.ask, body.feedback))


def answer(visit: Visit, run: str, body: bodies.Answer) -> None:
    _go_on(visit, run, lambda: steer.answer(visit.reader, run, visit.caller.name, body.text, body.ask))


def tell(visit: Visit, run: str, body: bodies.Note) -> None:
    require_repository(visit, run)
    steer.tell(visit.reader, run, visit.caller.name, body.text)


def cancel(visit: Visit, run: str) -> None:
    # Cancelling writes what has landed to a branch, so it too acts in the repository.
    require_repository(visit, run)
    steer.cancel(visit.reader, run, visit.caller.name)


def resume(visit: Visit, run: str, body: bodies.Resumption) -> None:
    def act() -> Journal | None:
        return steer.resume(visit.reader, run, visit.caller.name, body.budget)

    _go_on(visit, run, act, asked=_money(body.budget))


def rerun(visit: Visit, run: str, body: bodies.Rerun) -> None:
    def act() -> Journal:
        steering = (body.subtask, body.hint, body.model or "", body.from_step)
        return revise.rerun(visit.reader, visit.config, run, visit.caller.name, *steering)

    _require_tables(visit, body.model, None)
    _go_on(visit, run, act, asked=_money(body.budget), model=body.model)


def _go_on(
    visit: Visit,
    run_id: str,
    act: Callable[[], Journal | None],
    asked: dict[str, float] | None = None,
    model: str | None = None,
) -> None:
    """`asked` is None for a reply to the run, which is never refused for want of money: the run pauses."""
    require_repository(visit, run_id)
    _require_sandbox(visit)
    name, budget = visit.reader.run(run_id).tenant, asked
    with _one_at_a_time(visit, name):
        # The cap is that of the run's tenant, also when the owner acts.
        tenant = Team(visit.reader.db).tenant(name) if name else None
        if tenant and tenant.cap:
            run = visit.reader.run(run_id)
            model = model or run.options.model or ("daily" if run.terms else "reasoning")
            allowance = Allowance(visit.site.home, visit.config, tenant, run, model)
            if asked is not None:
                allowance.require_room(asked)
            budget = allowance.budget(asked or {})
        journal = act()
        if journal:
            with journal:
                if budget:
                    journal.append(Resumed(budget))
                detach(journal)


def _one_at_a_time(visit: Visit, tenant: str) -> AbstractContextManager[None]:
    """So that two requests cannot be promised the same money, or both be first with an idempotency key."""
    return exclusively(visit.site.home.folder("locks") / f"tenant-{tenant}")


def _money(text: str | None) -> dict[str, float]:
    return {} if text is None else parse_budget(text)


def _folder(visit: Visit, name: str) -> Path:
    known = visit.repositories
    if not known:
        advice = "Ask for one to be registered" if visit.tenant else "Start the server inside one"
        raise UsageError(f"There is no repository to run in. {advice}.")
    if name and name not in known:
        raise UsageError(f"There is no repository {name!r}. Choose from: {', '.join(known)}.")
    return Path(known[name or next(iter(known))])


def _require_tables(visit: Visit, model: str | None, plan: WrittenPlan | None) -> None:
    """A tenant may name only the models that the server's configuration has tables for."""
    names = [name for name in (model, *(s.model for s in (plan.subtasks if plan else ()))) if name]
    unknown = [name for name in names if visit.tenant and name not in visit.models]
    if unknown:
        raise UsageError(f"There is no model {unknown[0]!r}. Choose from: {', '.join(visit.models)}.")


def require_repository(visit: Visit, run: str) -> None:
    refusal = visit.why_read_only(visit.reader.run(run))
    if refusal:
        raise Refusal(403, refusal)


def _require_sandbox(visit: Visit) -> None:
    if visit.tenant and visit.config.sandbox.backend == "none":
        raise Refusal(403, "This server is set to run commands with no sandbox, so it runs none for tenants.")
