"""The programs that a shell script would start, seen through wrappers such as `sudo`, `xargs` and `sh -c`."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_DEEPEST = 16
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash"}
# Programs that start another, with those of their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    "timeout": "-k -s --kill-after --signal",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "exec": "-a",
    "npx": "-p --package",
    "uvx": "--from --with -p --python",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "bunx", "corepack"), ""),
}
_RUNNERS = {"uv", "poetry", "pipenv", "pipx", "pdm", "hatch", "bundle", "npm", "pnpm", "yarn"}
_RUNNER_OPTIONS = "--with --python -p --project --directory --extra --group --package --spec"


class TooDeep(Exception):
    pass


@dataclass(frozen=True)
class Command:
    program: str  # without its folder
    arguments: tuple[str, ...]  # unquoted; variables and substitutions stay as written
    piped_from: "Command | None" = None  # the first command of its pipeline
    by_xargs: bool = False


def commands_in(script: str, depth: int = 0) -> Iterator[Command]:
    from ast_grep_py import SgRoot

    for node in SgRoot(script.encode(errors="replace").decode(), "bash").root().find_all(kind="command"):
        if command := _command(node):
            yield from _unwrapped(replace(command, piped_from=_source(node)), node, depth)


def operands(arguments: tuple[str, ...], valued: str = "") -> tuple[str, ...]:
    """What follows the leading options. `valued` lists the options that take a value."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in valued.split() else 1
    return arguments[index:]


def _command(node: "SgNode") -> Command | None:
    name = node.field("name")
    return _of(tuple(map(_unquoted, [name, *node.field_children("argument")]))) if name else None


def _of(words: tuple[str, ...]) -> Command | None:
    return Command(PurePosixPath(words[0]).name, words[1:]) if words else None


def _unquoted(node: "SgNode") -> str:
    text = node.text()
    if node.kind() == "command_substitution" or not re.search(r"""["'\\]""", text):
        return text
    try:
        return " ".join(shlex.split(text.removeprefix("$") if text.startswith("$'") else text))
    except ValueError:
        return text


def _source(node: "SgNode") -> Command | None:
    parent = node.parent()
    if not parent or parent.kind() != "pipeline":
        return None
    first = parent.find(kind="command")
    return _command(first) if first and first.range().start.index != node.range().start.index else None


def _unwrapped(command: Command, node: "SgNode", depth: int) -> Iterator[Command]:
    if depth > _DEEPEST:
        raise TooDeep
    yield command
    if script := _script_of(command, node):
        yield from commands_in(script, depth + 1)
    elif inner := _of(_wrapped_words(command)):
        by_xargs = command.by_xargs or command.program == "xargs"
        yield from _unwrapped(
            replace(inner, piped_from=command.piped_from, by_xargs=by_xargs), node, depth + 1
        )


def _wrapped_words(command: Command) -> tuple[str, ...]:
    program, arguments = command.program, command.arguments
    if program == "command" and {"-v", "-V"} & set(arguments[:1]):
        return ()
    if program in _WRAPPERS:
        words = operands(arguments, _WRAPPERS[program])[program == "timeout" :]
        start = next((i for i, word in enumerate(words) if not re.match(r"\w+=", word)), len(words))
        return words[start:]
    if program in _RUNNERS and arguments[:1] in (("run",), ("exec",), ("dlx",)):
        return operands(arguments[1:], _RUNNER_OPTIONS)
    if re.fullmatch(r"python[\d.]*", program):
        return arguments[arguments.index("-m") + 1 :] if "-m" in arguments[:3] else operands(arguments)
    if program == "find":
        start = next((i for i, word in enumerate(arguments) if word in ("-exec", "-execdir")), len(arguments))
        return arguments[start + 1 :]
    return ()


def _script_of(command: Command, node: "SgNode") -> str:
    """The text that this command runs as a script of its own."""
    arguments = command.arguments
    if command.program == "eval":
        return " ".join(arguments)
    if command.program == "env" and arguments[:1] in (("-S",), ("--split-string",)):
        return " ".join(arguments[1:])
    if command.program not in _SHELLS:
        return ""
    for index, argument in enumerate(arguments):
        if re.fullmatch(r"-[a-z]*c[a-z]*", argument):
            return "".join(operands(arguments[index + 1 :], "-o")[:1])
    if operands(arguments, "-o"):
        return ""
    if command.piped_from and command.piped_from.program in ("echo", "printf"):
        return " ".join(operands(command.piped_from.arguments))
    for holder in filter(None, (node, node.parent())):
        for redirect in holder.children():
            if redirect.kind() == "herestring_redirect":
                return _unquoted(redirect.children()[-1])
            if redirect.kind() == "heredoc_redirect" and (body := redirect.find(kind="heredoc_body")):
                return body.text()
    return ""
