"""Starting a run: all that can be refused is refused before anything is stored."""

import json
import os
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from agents.coder.outsider_loading import load_custom_coder
from agents.gateway.presets import credentials, fallbacks, model_named, require_keys, resolve_models
from agents.guard.secrets import Redactor, denied_globs
from core.codec import encode
from core.errors import TERMINAL_ADVICE, UsageError
from core.plan import Plan
from core.verdict import Finding
from supervisor.config import MAX_JOBS, UserConfig, repository_settings, user_config
from supervisor.git.checkout import inspect
from supervisor.git.snapshot import Snapshot, take_snapshot
from supervisor.git.store import Store
from supervisor.home import Home
from supervisor.journal.events import Event, PlanningStarted, PlanProposed, Weakened
from supervisor.journal.state import Options, Run
from supervisor.journal.writer import Journal
from supervisor.money import ANY_CURRENCY, parse_money
from supervisor.plans.faults import structural_faults
from supervisor.plans.terms import completed

MAX_TEXT_CHARS = 20_000


@dataclass(frozen=True)
class Submission:
    folder: Path
    actor: str
    goal: str = ""
    plan: Plan | None = None
    plan_file: Path | None = None
    verify: Sequence[str] = ()
    done: Sequence[str] = ()
    jobs: int | None = None
    model: str | None = None
    budget: str | None = None
    yes: bool = False
    deploy: bool = False
    examine: bool = True
    follows: Run | None = None
    replay: str = ""
    tenant: str = ""
    idempotency_key: str | None = None


def submit(home: Home, config: UserConfig, given: Submission) -> Journal:
    if config.coder:
        load_custom_coder(config.coder)
    goal = checked_text(
        given.goal or (given.plan.goal if given.plan else ""), "The goal", blank=bool(given.plan)
    )
    keys = credentials(config.models, os.environ)
    given, goal = _without_credentials(given, goal, keys)
    options, earlier = _options(given), given.follows
    checkout = inspect(Path(earlier.repo) if earlier else given.folder)
    settings = repository_settings(checkout.root)
    events: list[Event] = []
    if given.plan:
        goal = goal or "; ".join(subtask.instruction.strip() for subtask in given.plan.subtasks[:3])[:200]
        plan = replace(completed(given.plan, options, settings, by_person=True), goal=goal)
        faults = structural_faults(plan)
        if faults:
            raise UsageError(f"{options.plan_file}: {'; '.join(faults[:8])}.")
        events.append(PlanProposed(plan, "person"))
    elif earlier:
        events.append(PlanningStarted("first", f"This follows up on a finished refactor: {earlier.goal}"))
    currency = None
    names = _models_needed(given)
    if names:
        currency = require_models(config, names, options.budget)
    home.make_private()
    store = Store(home.store(str(checkout.root)))
    if earlier:
        head, snapshot = earlier.head, Snapshot(_result_of(earlier), [])
    else:
        denied = denied_globs([*config.deny, *settings.deny])
        # A plan file would match its own searches.
        leave_out = [home.data, *([given.plan_file] if given.plan_file else [])]
        head, snapshot = checkout.head, take_snapshot(checkout, store, denied, leave_out, keys)
    if snapshot.notes:
        events.append(
            Weakened([Finding("left out", note, "note", note, weakens=True) for note in snapshot.notes])
        )
    run = Run(
        id=secrets.token_hex(4),
        goal=goal,
        repo=str(checkout.root),
        head=head,
        base=snapshot.commit,
        options=options,
        settings=settings.model_dump(mode="json", exclude_defaults=True),
        author=checkout.author,
        trace_id=secrets.token_hex(16),
        untracked=snapshot.untracked,
        tenant=given.tenant,
        idempotency_key=given.idempotency_key,
        reasoning_currency=currency,
    )
    return Journal.create(home, run, *events, actor=given.actor)


def checked_text(text: str, what: str, *, blank: bool = False) -> str:
    if not text.strip() and not blank:
        raise UsageError(f"{what} is empty.", terminal_advice="Say it in words, in quotes.")
    if len(text) > MAX_TEXT_CHARS:
        raise UsageError(f"{what} has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}.")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise UsageError(
            f"{what} is not valid UTF-8 text.", terminal_advice="Check your terminal's encoding."
        )
    return text.strip()


def checked_words(home: Home, text: str, what: str, *, blank: bool = False) -> str:
    """For what a person says to a run. A key that they pasted is not stored."""
    return _without_keys(
        checked_text(text, what, blank=blank), credentials(user_config(home).models, os.environ)
    )


def _without_keys(text: str, keys: set[str]) -> str:
    return Redactor(keys, (), lambda _: True).redact(text) if any(key in text for key in keys) else text


def parse_budget(text: str) -> dict[str, float]:
    try:
        return parse_money(text)
    except ValueError as error:
        raise UsageError(f"--budget: {error}.") from None


def require_models(config: UserConfig, names: Iterable[str], budget: dict[str, float]) -> str | None:
    """Checks that the models can be called, and the budget held. Returns the reasoning model's currency."""
    models = resolve_models(config.models, os.environ)
    specs = [model_named(models, name) for name in names]
    require_keys(specs, os.environ)
    reachable = [model for spec in specs for model in (spec, *fallbacks(models, spec))]
    currencies = sorted({model.price.currency for model in reachable if model.price})
    unpriced = next((model for model in reachable if not model.price), None)
    if budget and unpriced:
        raise UsageError(
            f"--budget cannot be held, because {unpriced.id} has no price.",
            terminal_advice=TERMINAL_ADVICE["prices"],
        )
    if ANY_CURRENCY in budget and len(currencies) > 1:
        example = "+".join(f"{budget[ANY_CURRENCY]:g}{currency}" for currency in currencies)
        raise UsageError(
            f"--budget: the models are priced in {' and '.join(currencies)}. Give each, as in {example}."
        )
    missing = [currency for currency in currencies if currency not in budget]
    if budget and ANY_CURRENCY not in budget and missing:
        raise UsageError(f"--budget: a model is priced in {missing[0]}, so give an amount in {missing[0]}.")
    price = models["reasoning"].price
    return price.currency if price else None


def _without_credentials(given: Submission, goal: str, keys: set[str]) -> tuple[Submission, str]:
    """Words can do without a key that was pasted into them. A command cannot, so it is refused."""
    redact = partial(_without_keys, keys=keys)
    plan = given.plan
    if plan:
        subtasks = [replace(s, instruction=redact(s.instruction)) for s in plan.subtasks]
        plan = replace(plan, goal=redact(plan.goal), subtasks=subtasks)
    places = {
        "--verify": " ".join(given.verify),
        "--done": " ".join(given.done),
        "--model": given.model or "",
        str(given.plan_file or "The plan"): json.dumps(encode(plan)) if plan else "",
    }
    for place, text in places.items():
        if redact(text) != text:
            raise UsageError(
                f"{place} holds the value of a model's key, which no command is given. Take it out."
            )
    return replace(given, plan=plan), redact(goal)


def _options(given: Submission) -> Options:
    if given.jobs is not None and not 1 <= given.jobs <= MAX_JOBS:
        raise UsageError(f"--jobs must be between 1 and {MAX_JOBS}.")
    verify = [checked_text(command, "--verify") for command in given.verify]
    if not verify and not given.plan and given.follows and given.follows.terms:
        verify = [check for check in given.follows.terms.verify if isinstance(check, str)]
    return Options(
        yes=given.yes,
        jobs=given.jobs,
        model="" if given.model is None else checked_text(given.model, "--model"),
        budget={} if given.budget is None else parse_budget(given.budget),
        verify=verify,
        done=[checked_text(command, "--done") for command in given.done],
        deploy=given.deploy,
        examine=given.examine,
        plan_file=str(given.plan_file or "The plan") if given.plan else "",
        follows=given.follows.id if given.follows else "",
        replay=given.replay,
    )


def _models_needed(given: Submission) -> list[str]:
    if given.replay:
        return []
    if not given.plan:
        return [given.model] if given.model else ["reasoning", "daily"]
    return models_of(given.plan, given.model or "", has_budget=bool(given.budget))


def models_of(plan: Plan, chosen: str, *, has_budget: bool) -> list[str]:
    """A codemod needs no key, but a budget must be able to hold the coder that would mend it."""
    coded = [subtask for subtask in plan.subtasks if not subtask.run or has_budget]
    return list(dict.fromkeys(subtask.model or chosen or "daily" for subtask in coded))


def _result_of(run: Run) -> str:
    if not run.delivered:
        raise UsageError(f"Run {run.id} has delivered nothing to follow up on.")
    return run.delivered
