"""jest, vitest, mocha and `node --test`, however they are started: directly, or through npm, pnpm or yarn."""

from agents.verifier.runners.protocol import Probe, probe_files
from agents.verifier.runners.recorded import RecordedRunner
from core.shell import Command

_SET_UP = r"""
export NODE_OPTIONS="--require \"$OXHERD_PROBE/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
oxherd_stand_in node node.sh
"""


class JavaScriptRunner(RecordedRunner):
    """The probe's files that start with the runner's name are its own. preload.cjs finds `NAME_hook.cjs`."""

    def instrument(self) -> Probe:
        return Probe(probe_files("node.sh", "preload.cjs", "recording.cjs", f"{self.name}_*"), _SET_UP)


class Jest(JavaScriptRunner):
    name = "jest"


class Vitest(JavaScriptRunner):
    name = "vitest"


class Mocha(JavaScriptRunner):
    name = "mocha"


class NodeTest(JavaScriptRunner):
    name = "node"
    can_shard = False

    def is_started_by(self, command: Command) -> bool:
        return command.program == "node" and "--test" in command.arguments
