"""What a caller may ask for. There is no field for a path, an endpoint or a sandbox setting."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from core.plan_format import WrittenPlan
from supervisor.actions.submit import MAX_TEXT_CHARS
from supervisor.config import MAX_JOBS

Words = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
Name = Annotated[str, Field(max_length=300)]
Commands = Annotated[list[Words], Field(max_length=100)]
Money = Annotated[
    Name | None, Field(description="The most that the whole run may cost: 5, 2USD, 20CNY+3USD.")
]
Model = Annotated[Name | None, Field(description="One of the `models` of /api/me.")]
AskKey = Annotated[Name, Field(description="The `key` of one of the run's `asks`, when several wait.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class NewRun(Body):
    goal: Words = ""
    repository: Annotated[
        Name, Field(description="One of the `repositories` of /api/me. Default: the first.")
    ] = ""
    plan: WrittenPlan | None = None
    verify: Commands = []
    done: Commands = []
    jobs: Annotated[int, Field(ge=1, le=MAX_JOBS)] | None = None
    model: Model = None
    budget: Money = None
    yes: Annotated[bool, Field(description="Approve the planner's plan unseen.")] = False


class Approval(Body):
    ask: AskKey = ""
    plan: Annotated[WrittenPlan | None, Field(description="An edited plan to run instead.")] = None


class Denial(Body):
    ask: AskKey = ""
    feedback: Words = ""


class Answer(Body):
    ask: AskKey = ""
    text: Words


class Note(Body):
    text: Words


class Resumption(Body):
    budget: Money = None


class Rerun(Body):
    subtask: Name
    hint: Words = ""
    model: Model = None
    from_step: Annotated[int, Field(ge=1)] | None = None
    budget: Money = None
