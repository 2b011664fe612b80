"""The programs that a shell script would start, seen through wrappers such as `sudo`, `sh -c` and `npm run`."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import Edit, SgNode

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
    "xvfb-run": "-n -s -e -f",
    "cross-env": "",
    "uvx": "--from --with -p --python",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "bunx", "corepack"), ""),
}
_RUNNERS = {"uv", "poetry", "pipenv", "pipx", "pdm", "hatch", "bundle", "npm", "pnpm", "yarn"}
_RUNNER_OPTIONS = "--with --python -p --project --directory --extra --group --package --spec"
_SEQUENCES = ("program", "list", "subshell", "compound_statement")


class TooDeep(Exception):
    pass


@dataclass(frozen=True)
class Command:
    path: str  # the program, as it was written
    arguments: tuple[str, ...]  # unquoted; variables and substitutions stay as written
    folder: str = "."  # where it runs, as far as `cd` tells
    piped_from: "Command | None" = None  # the first command of its pipeline
    by_xargs: bool = False

    @property
    def program(self) -> str:
        return posixpath.basename(self.path)


@dataclass(frozen=True)
class Step:
    """A command, pipeline or loop, in a script's row of them."""

    text: str
    then: str  # what joins it to the next: `&&`, `||`, or nothing


# The scripts that a command runs from the project's files, each with the folder that it runs in.
Follow = Callable[[Command], Sequence[tuple[str, str]]]


def commands_in(
    script: str, follow: Follow | None = None, folder: str = ".", depth: int = 0
) -> Iterator[Command]:
    """Each command, and after it those that it starts. Raises TooDeep."""
    scopes = [(len(script), folder)]  # where each subshell with a `cd` ends, and the folder until then
    for node in _parse(script).find_all(kind="command"):
        while len(scopes) > 1 and node.range().start.index >= scopes[-1][0]:
            scopes.pop()
        command = _command(node)
        if not command:
            continue
        command = replace(command, folder=scopes[-1][1], piped_from=_source(node))
        yield from _unwrapped(command, node, follow, depth)
        if command.program == "cd":
            target = (*operands(command.arguments), "~")[0]
            scopes.append((_end_of_subshell(node, len(script)), within(command.folder, target)))


def steps_of(script: str) -> list[Step]:
    steps: list[Step] = []
    waiting = [_parse(script)]
    while waiting:
        node = waiting.pop()
        body = node.field("body") if node.kind() == "redirected_statement" else None
        if body and body.kind() in _SEQUENCES:
            waiting.append(body)
        elif node.kind() in _SEQUENCES:
            waiting += reversed(node.children())
        elif node.kind() in ("&&", "||") and steps:
            steps[-1] = Step(steps[-1].text, node.kind())
        elif node.is_named() and node.kind() != "comment":
            steps.append(Step(node.text(), ""))
    return steps


def operands(arguments: tuple[str, ...], valued: str = "") -> tuple[str, ...]:
    """What follows the leading options. `valued` lists the options that take a value."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in valued.split() else 1
    return arguments[index:]


def within(folder: str, path: str) -> str:
    if path.startswith(("~", "$", "`")):
        return posixpath.normpath(path)
    return posixpath.normpath(posixpath.join(folder, path))


def with_files(command: str, files: Sequence[str]) -> str:
    words = shlex.join(f"./{path}" if path.startswith(("-", "@", "+")) else path for path in files)
    return re.sub(r"""(?<!\S)(["'])\{files\}\1(?!\S)|\{files\}""", lambda _: words, command)


def with_prefix(script: str, variable: str, prefix: str) -> str:
    """The script with `prefix` before every value that it gives to `variable`."""
    if f"{variable}=" not in script:
        return script
    root, edits = _parse(script), []
    assignments = root.find_all(kind="variable_assignment")
    for node in root.find_all(kind="command"):
        command = _command(node)
        if command and command.program == "env":
            assignments += node.field_children("argument")
    for node in assignments:
        name, _, value = node.text().partition("=")
        if name == variable and value:
            edits.append(node.replace(f"{name}={prefix}{value}"))
    return _edited(script, root, edits)


def with_options(script: str, program: str, options: str) -> str:
    """The script with `options` right after each start of `program`."""
    if program not in script:
        return script
    root, edits = _parse(script), []
    for node in root.find_all(kind="command"):
        command = _command(node)
        if not command:
            continue
        words = [*node.field_children("name"), *node.field_children("argument")]
        if command.program not in _SHELLS and command.program not in _WRAPPERS:
            words = words[:1]
        named = [word for word in words if posixpath.basename(_unquoted(word)) == program]
        edits += [word.replace(f"{word.text()} {options}") for word in named[:1]]
    return _edited(script, root, edits)


def _parse(script: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(script.encode(errors="replace").decode(), "bash").root()


def _edited(script: str, root: "SgNode", edits: "list[Edit]") -> str:
    return root.commit_edits(edits) if edits else script


def _end_of_subshell(node: "SgNode", end_of_script: int) -> int:
    for around in node.ancestors():
        if around.kind() in ("subshell", "command_substitution"):
            return around.range().end.index
    return end_of_script


def _command(node: "SgNode") -> Command | None:
    name = node.field("name")
    if not name:
        return None
    return Command(_unquoted(name), tuple(map(_unquoted, node.field_children("argument"))))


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


def _unwrapped(command: Command, node: "SgNode", follow: Follow | None, depth: int) -> Iterator[Command]:
    if depth > _DEEPEST:
        raise TooDeep
    yield command
    inline = _script_of(command, node)
    if inline:
        yield from commands_in(inline, follow, command.folder, depth + 1)
        return
    followed = follow(command) if follow else ()
    for script, folder in followed:
        yield from commands_in(script, follow, folder, depth + 1)
    words = _wrapped_words(command)
    if words and not followed:
        by_xargs = command.by_xargs or command.program == "xargs"
        inner = replace(command, path=words[0], arguments=words[1:], by_xargs=by_xargs)
        yield from _unwrapped(inner, node, follow, depth + 1)


def _wrapped_words(command: Command) -> tuple[str, ...]:
    program, arguments = command.program, command.arguments
    if program == "command" and {"-v", "-V"} & set(arguments[:1]):
        return ()
    if program in _WRAPPERS:
        words = operands(arguments, _WRAPPERS[program])
        if program == "timeout":
            words = words[1:]  # the duration
        while words and re.match(r"\w+=", words[0]):
            words = words[1:]
        return words
    if program in _RUNNERS and arguments[:1] in (("run",), ("exec",), ("dlx",)):
        return operands(arguments[1:], _RUNNER_OPTIONS)
    if program == "coverage" and arguments[:1] == ("run",):
        program, arguments = "python", arguments[1:]
    if re.fullmatch(r"python[\d.]*", program):
        options = arguments[: len(arguments) - len(operands(arguments, "-W -X -m"))]
        if "-m" in options:
            return arguments[options.index("-m") + 1 :]
        return arguments[len(options) :]
    if program == "find":
        start = next((i for i, word in enumerate(arguments) if word in ("-exec", "-execdir")), len(arguments))
        return arguments[start + 1 :]
    if program in _SHELLS or program in ("source", "."):
        return operands(arguments, "-o")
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
            body = redirect.find(kind="heredoc_body") if redirect.kind() == "heredoc_redirect" else None
            if body:
                return body.text()
    return ""
