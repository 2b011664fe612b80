"""What the plan's editor opens with, and what a form needs to submit a run again."""

from dataclasses import dataclass, replace

from core.plan import Plan
from supervisor.journal.events import PlanningStarted, PlanProposed
from supervisor.journal.reader import Reader
from supervisor.journal.state import Run
from supervisor.plans.writing import plan_toml


@dataclass(frozen=True)
class PlanEditor:
    plan: Plan  # that awaits approval
    text: str
    holds_refused_edit: bool


def plan_editor(reader: Reader, run: Run) -> PlanEditor | None:
    if not any(ask.kind == "plan" for ask in run.asks):
        return None
    *earlier, proposal = (
        entry.event for entry in reader.entries_of_kinds(run.id, PlanProposed, PlanningStarted)
    )
    assert isinstance(proposal, PlanProposed)
    # An edit's commands are tried after it is sent. If it is faulty, the planner's plan is proposed again.
    edit = earlier[-1] if earlier else None
    if isinstance(edit, PlanProposed) and edit.source == "person":
        return PlanEditor(proposal.plan, plan_toml(edit.plan), holds_refused_edit=True)
    return PlanEditor(proposal.plan, plan_toml(proposal.plan), holds_refused_edit=False)


def as_submitted(reader: Reader, run: Run) -> dict[str, str]:
    """The fields of the form that starts a run."""
    options = run.options
    fields = {
        "goal": run.goal,
        "verify": "\n".join(options.verify),
        "done": "\n".join(options.done),
        "model": options.model,
        "jobs": str(options.jobs or ""),
        "budget": "+".join(f"{amount:g}{currency}" for currency, amount in options.budget.items()),
        "yes": "on" if options.yes else "",
    }
    if options.plan_file:
        *_, first = reader.every(run.id, PlanProposed)
        terms = first.plan
        # The stored plan has the form's commands added to it, and they are corrected in the form.
        verify = [check for check in terms.verify if check not in options.verify]
        done = [check for check in terms.done if check not in options.done]
        fields["plan"] = plan_toml(replace(terms, verify=verify, done=done))
    return fields
