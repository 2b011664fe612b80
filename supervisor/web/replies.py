"""A question's form has several buttons. Whichever is pressed, what was typed is used, or the person is asked."""

from core.plan_format import WrittenPlan
from supervisor.journal.events import PlanProposed
from supervisor.journal.state import Ask
from supervisor.plans.writing import plan_toml
from supervisor.toml_files import parse_toml
from supervisor.web import bodies, operations
from supervisor.web.errors import NeedsConfirmation, Refusal
from supervisor.web.visit import Visit


def approve(visit: Visit, run: str, typed: dict[str, str]) -> None:
    ask = _awaited(visit, run, typed)
    if "text" in typed:
        answer(visit, run, typed)
        return
    plan = _edited_plan(visit, run, typed)
    if "feedback" in typed and "confirmed" not in typed:
        message = "You typed what to do instead. Deny sends that to the agents, and Approve does not."
        raise NeedsConfirmation(message, "Approve anyway")
    operations.approve(visit, run, bodies.Approval(ask=ask.key, plan=plan))


def approve_unedited(visit: Visit, run: str, typed: dict[str, str]) -> None:
    approve(visit, run, {name: value for name, value in typed.items() if name != "plan"})


def answer(visit: Visit, run: str, typed: dict[str, str]) -> None:
    ask = _awaited(visit, run, typed)
    operations.answer(visit, run, bodies.Answer(ask=ask.key, text=typed.get("text", "")))


def deny(visit: Visit, run: str, typed: dict[str, str]) -> None:
    ask, feedback = _awaited(visit, run, typed), typed.get("feedback", "")
    if ask.kind == "question":
        feedback = typed.get("text", feedback)
    if "confirmed" not in typed:
        if ask.kind == "plan" and not feedback:
            message = "Denying a plan without saying what to do instead cancels the run."
            raise NeedsConfirmation(message, "Deny and cancel the run")
        if ask.kind == "stalled" and "text" in typed:
            raise NeedsConfirmation("You typed advice, which only “Plan again” uses.", "Give up anyway")
        if _is_edited(visit, run, typed):
            raise NeedsConfirmation("You edited the plan, and denying it drops your edit.", "Deny anyway")
    operations.deny(visit, run, bodies.Denial(ask=ask.key, feedback=feedback))


def _awaited(visit: Visit, run: str, typed: dict[str, str]) -> Ask:
    fitting = [ask for ask in visit.reader.run(run).asks if typed.get("ask") in (None, ask.key)]
    if len(fitting) != 1:
        raise Refusal(409, "The run is no longer waiting for that. The Audit page shows who answered.")
    return fitting[0]


def _is_edited(visit: Visit, run: str, typed: dict[str, str]) -> bool:
    if "plan" not in typed:
        return False
    proposal = visit.reader.latest(run, PlanProposed)
    return not proposal or typed["plan"].strip() != plan_toml(proposal.plan).strip()


def _edited_plan(visit: Visit, run: str, typed: dict[str, str]) -> WrittenPlan | None:
    if not _is_edited(visit, run, typed):
        return None
    return parse_toml(typed["plan"].encode(), WrittenPlan, "The plan")
