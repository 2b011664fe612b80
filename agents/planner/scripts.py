"""Names for the scripts that the planner has run, so that a long one is written only once."""

import re
from dataclasses import replace

from agents.runtime.agent_state import AgentState, ToolError
from agents.runtime.tools.running import TRY_COMMAND, CommandArguments, run_command
from core.plan import Check, Plan
from core.steps import ToolRan

TRY_CODEMOD = "try_codemod"
_WORTH_A_NAME_CHARS = 400
_NAME = re.compile(r"^ *((?:codemod|command):\d{1,4}) *$", re.MULTILINE)


class Scripts:
    """Those that have been run so far, with the names in each written out."""

    def __init__(self, state: AgentState) -> None:
        self._by_name: dict[str, str] = {}
        for ran in state.results:
            if ran.tool == TRY_CODEMOD and ran.exit_code is not None:
                self._keep("codemod", ran.arguments["run"])
            elif ran.tool == TRY_COMMAND.name and ran.exit_code is not None:
                self._keep("command", ran.arguments["command"])

    def next_name(self, kind: str) -> str:
        return f"{kind}:{1 + sum(name.startswith(kind) for name in self._by_name)}"

    def written_out(self, text: str) -> str:
        """A name counts where it is a whole line."""

        def script(found: re.Match[str]) -> str:
            if found[1] not in self._by_name:
                raise ToolError(f"You have not tried {found[1]}. Give the script itself.")
            earlier = self._by_name[found[1]]
            return earlier if found[1] == text.strip() else f"(\n{earlier}\n) || exit"

        return _NAME.sub(script, text)

    def written_into(self, plan: Plan) -> Plan:
        subtasks = [
            replace(one, run=one.run and self.written_out(one.run), verify=self._checks(one.verify))
            for one in plan.subtasks
        ]
        return replace(
            plan, verify=self._checks(plan.verify), done=self._checks(plan.done), subtasks=subtasks
        )

    def _checks(self, checks: list[Check]) -> list[Check]:
        return [self.written_out(check) if isinstance(check, str) else check for check in checks]

    def _keep(self, kind: str, script: str) -> None:
        self._by_name[self.next_name(kind)] = self.written_out(script)


async def _run_and_name(state: AgentState, arguments: CommandArguments) -> ToolRan:
    scripts = Scripts(state)
    command = CommandArguments(command=scripts.written_out(arguments.command))
    ran = await run_command(state, command, keep_changes=False)
    if len(command.command) < _WORTH_A_NAME_CHARS:
        return ran
    name = f'This is "{scripts.next_name("command")}". That name, as a check or a line of a script, stands for it.'
    return replace(ran, result=f"{name}\n{ran.result}")


NAMED_COMMAND = replace(
    TRY_COMMAND,
    description=f"{TRY_COMMAND.description} A long command gets a name that can stand for it in a check.",
    run=_run_and_name,
)
