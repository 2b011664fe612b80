"""The tool that runs a command in the sandbox."""

from functools import partial

from agents.guard.commands import Ruling, judge_command
from agents.runtime.agent_state import AgentState
from agents.runtime.progress import failures_in
from agents.runtime.tools.toolbox import Tool, result
from core.steps import ToolRan
from core.validation import Strict, Text
from sandbox.api import Command


class CommandArguments(Strict):
    command: Text


async def run_command(state: AgentState, arguments: CommandArguments, *, keep_changes: bool) -> ToolRan:
    return await run_on(state, state.tree, Command(arguments.command, capture=keep_changes))


async def run_on(state: AgentState, tree: str, command: Command) -> ToolRan:
    outcome = await state.collaborators.session.run(tree, command)
    trees = state.collaborators.trees
    parts = [f"exit_code: {outcome.exit_code}"]
    if outcome.limit:
        parts.append(f"Stopped at the sandbox's limit on {outcome.limit}. {outcome.why_stopped}".strip())
    parts += [
        f"{name}:\n{text}" for name, text in (("stdout", outcome.stdout), ("stderr", outcome.stderr)) if text
    ]
    return result(
        "\n".join(parts),
        ok=outcome.exit_code == 0,
        exit_code=outcome.exit_code,
        tree=outcome.tree,
        # Noted now, while the moved file still looks like the old one.
        created=list(trees.renames(tree, outcome.tree).values()),
        failures=failures_in(outcome.exit_code, outcome.stdout, outcome.stderr),
        node=outcome.node,
    )


def _judge(arguments: CommandArguments) -> Ruling:
    return judge_command(arguments.command)


TRY_COMMAND = Tool(
    "run_command",
    "Run bash at the root of a throwaway copy, offline. Its changes are discarded when the command ends.",
    CommandArguments,
    partial(run_command, keep_changes=False),
    {"planner": "run"},
    judge=_judge,
)
RUN_COMMAND = Tool(
    "run_command",
    "Run bash at the repository's root, offline. Its changes to files and /tmp are kept. Very long output is cut.",
    CommandArguments,
    partial(run_command, keep_changes=True),
    {"coder": "run"},
    judge=_judge,
)
