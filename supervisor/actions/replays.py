"""Recording a run's model replies, and starting a run that plays them."""

import json
import secrets
from dataclasses import replace

from core.codec import Json, decode, encode
from core.errors import UsageError
from core.plan import Plan
from core.steps import Replied
from supervisor.journal.events import (
    PlanAdopted,
    PlanningStarted,
    PlanProposed,
    RerunStarted,
    RunCreated,
    UpdateStarted,
)
from supervisor.journal.reader import Reader
from supervisor.journal.writer import Journal


def recording(reader: Reader, run: str) -> Json:
    """From the draft that was adopted, up to the first rerun or update."""
    replies: list[Json] = []
    plan, adopted = None, False
    for entry in reader.entries(run):
        match entry.event:
            case Replied():
                replies.append({"role": entry.role, "subtask": entry.subtask, "reply": vars(entry.event)})
            case PlanningStarted() if not adopted:
                replies, plan = [], None
            case PlanProposed(source="person") if not adopted:
                replies, plan = [], entry.event.plan
            case PlanProposed() if plan and not adopted:
                plan = entry.event.plan  # the planner's own again, after a faulty edit
            case PlanAdopted():
                adopted = True
            case RerunStarted() | UpdateStarted():
                break
    if not replies and not plan:
        raise UsageError(f"Run {run} has no replies to play.")
    return {"goal": reader.run(run).goal, "plan": encode(plan), "replies": replies}


def replay(reader: Reader, run_id: str, actor: str) -> Journal:
    if reader.run(run_id).options.check_only:
        raise UsageError(f"Run {run_id} only checked a change. To judge it again, use: oxherd check")
    recorded = recording(reader, run_id)
    original = next(reader.every(run_id, RunCreated)).run
    name = secrets.token_hex(4)
    path = reader.home.folder("replays") / f"{name}.json"
    path.write_text(json.dumps(recorded))
    options = replace(original.options, replay=str(path), yes=True, deploy=False)
    run = replace(original, id=name, trace_id=secrets.token_hex(16), options=options, idempotency_key=None)
    events = [PlanProposed(decode(Plan, recorded["plan"]), "person")] if recorded["plan"] else []
    return Journal.create(reader.home, run, *events, actor=actor)
