"""What a check would never get to while one of its tests is red."""

import re
from functools import partial

from agents.verifier.runners.registry import RUNNERS
from core import shell
from core.scripts import Read, package_scripts

_OTHER_RUNNERS = ("tap", "ava", "prove", "bats", "ctest", "rspec", "phpunit")
_SET_UP = ("cd", "export", "source", ".", "set", "mkdir", "rm", "echo")
_BAILS = re.compile(r"--bail|--fail-?fast|-failfast|--stop-on-failure|--maxfail")
_BAILS_IN_PYTHON = re.compile(r"-[a-z]*x[a-z]*|--exitfirst|-[vbq]*f[vbq]*")
_MANY_PACKAGES = re.compile(r"-r|--recursive|-ws?|--workspaces?(=.*)?|workspaces?|--filter(=.*)?|-F")


def is_one_runner(script: str, read: Read) -> bool:
    """Whether its exit code is plainly that of one start of one runner, which goes on past a red test."""
    steps = shell.steps_of(script)
    if not steps or any(_runs_tests(step.text, read) for step in steps[:-1]):
        return False
    last = steps[-1].text
    is_piped = any(command.piped_from for command in _commands(last, read))
    if is_piped or re.match(r"(!|if|for|while|until|case)\s", last):
        return False
    # Read from the whole script, because an earlier `cd` says which package.json is meant.
    earlier = sum(len(_commands(step.text, _nothing)) for step in steps[:-1])
    for command in _commands(script, _nothing)[earlier:]:
        started = next((runner for runner in RUNNERS if runner.is_started_by(command)), None)
        if started:
            return not started.stops_at_red
        inner = package_scripts(command, read)
        if inner:
            return not _spans_packages(command) and is_one_runner("; ".join(text for text, _ in inner), read)
        if command.program in ("sh", "bash", "xargs", "find"):
            return False
    return False


def step_after_runner(script: str, read: Read) -> str | None:
    """The step of the script's own text that is never reached while a test fails."""
    steps = shell.steps_of(script)
    runners = [index for index, step in enumerate(steps) if _runs_tests(step.text, read)]
    others = [index for index, step in enumerate(steps) if not _only_sets_up(step.text, read)]
    first = (runners or others or [len(steps)])[0]
    if first + 1 < len(steps) and (steps[first].then == "&&" or re.search(r"\bset -\w*e", script)):
        return steps[first + 1].text
    return None


def asks_to_stop_early(script: str, read: Read) -> bool:
    for command in _commands(script, read):
        in_python = command.program in ("pytest", "py.test", "unittest")
        for word in command.arguments:
            if _BAILS.match(word) or (in_python and _BAILS_IN_PYTHON.fullmatch(word)):
                return True
    return False


def hidden_by_red_tests(script: str, read: Read) -> str | None:
    """For a runner that cannot be told to exit 0, such as one that is known only by its JUnit XML."""
    commands = _commands(script, read)
    inner = [" && ".join(text for text, _ in package_scripts(command, read)) for command in commands]
    for text in filter(None, (script, *inner)):
        later = step_after_runner(text, read)
        if later:
            return f"`{later}` never runs"
    if asks_to_stop_early(script, read):
        return "it stops early"
    for command in commands:
        if command.program in ("make", "gradlew", "lerna", "turbo", "nx") or _spans_packages(command):
            return f"whatever {command.program} would do next never runs"
    return None


def _commands(script: str, read: Read) -> list[shell.Command]:
    try:
        return list(shell.commands_in(script, partial(package_scripts, read=read)))
    except shell.TooDeep:
        return []


def _nothing(path: str) -> None:
    """Reads no file, so that no script is followed."""


def _runs_tests(script: str, read: Read) -> bool:
    return any(
        command.program in _OTHER_RUNNERS or any(runner.is_started_by(command) for runner in RUNNERS)
        for command in _commands(script, read)
    )


def _only_sets_up(script: str, read: Read) -> bool:
    return all(command.program in _SET_UP for command in _commands(script, read))


def _spans_packages(command: shell.Command) -> bool:
    return command.program in ("npm", "pnpm", "yarn") and any(
        map(_MANY_PACKAGES.fullmatch, command.arguments)
    )
