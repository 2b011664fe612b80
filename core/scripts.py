"""The repository's own scripts that a check runs. Editing one changes what "done" means."""

import fnmatch
import json
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress

from core.plan import Check
from core.shell import Command, TooDeep, commands_in, operands, within

Read = Callable[[str], bytes | None]  # a file's content, by its path from the repository's root

_INTERPRETERS = ("node", "tsx", "ts-node", "bun", "ruby", "perl", "php")
_INTERPRETER_OPTIONS = "-r --require --import --loader -I"
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd", "--directory")
_PACKAGE_OPTIONS = " ".join((*_FOLDER_OPTIONS, "-w --workspace --filter -F"))
_SHELL_HEADING = re.compile(rb"#!.*\b(ba|da|z|k)?sh\b")
_LARGEST_SCRIPT = 200_000
# `python app.py` runs the code under change, and is no check of its own.
_JUDGES = re.compile(
    r"check|verif|valid|assert|lint|smoke|test|done|(^|[/_-])ci[/._-]|\.(ba)?sh$", re.IGNORECASE
)


def scripts_run_by(checks: Iterable[Check], read: Read) -> set[str]:
    """Their paths. It looks inside shell scripts, the scripts of package.json and make's recipes."""
    paths = set()
    for check in checks:
        if isinstance(check, str):
            paths |= {path for command in commands_run_by(check, read) for path in _files_started(command)}
    return {path for path in paths if _JUDGES.search(path) and read(path) is not None}


def commands_run_by(script: str, read: Read) -> list[Command]:
    """Each of the project's scripts is followed once, since they may call one another in a circle."""
    seen: set[tuple[str, str]] = set()

    def follow(command: Command) -> list[tuple[str, str]]:
        found = package_scripts(command, read) or _recipes(command, read) or _shell_script(command, read)
        fresh = [script for script in found if script not in seen]
        seen.update(fresh)
        return fresh

    commands = []
    with suppress(TooDeep):
        for command in commands_in(script, follow):
            commands.append(command)
    return commands


def package_scripts(command: Command, read: Read) -> list[tuple[str, str]]:
    """What `npm test` and its like run, in order, each with its folder."""
    if command.program in ("npm-run-all", "run-s", "run-p"):
        scripts = scripts_of_package(command.folder, read)
        names = [name for word in command.arguments for name in fnmatch.filter(scripts, word)]
        return [(f"npm run {shlex.quote(name)}", command.folder) for name in names]
    if command.program not in ("npm", "pnpm", "yarn", "bun"):
        return []
    words = operands(command.arguments, _PACKAGE_OPTIONS)
    if words[:1] in (("run",), ("run-script",)):
        words = operands(words[1:], _PACKAGE_OPTIONS)
    folder = _folder_of(command)
    scripts = scripts_of_package(folder, read)
    name = "test" if words[:1] == ("t",) else "".join(words[:1])
    if name not in scripts:
        return []
    passed_on = shlex.join(word for word in words[1:] if word != "--")
    texts = scripts.get(f"pre{name}"), f"{scripts[name]} {passed_on}".strip(), scripts.get(f"post{name}")
    return [(text, folder) for text in texts if text]


def scripts_of_package(folder: str, read: Read) -> dict[str, str]:
    try:
        scripts = json.loads(_read_inside(within(folder, "package.json"), read) or b"")["scripts"]
        return {name: text for name, text in scripts.items() if isinstance(text, str)}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _recipes(command: Command, read: Read) -> list[tuple[str, str]]:
    """The lines under the targets that make is given, and under those that they depend on."""
    if command.program != "make":
        return []
    folder = _folder_of(command)
    text = (_read_inside(within(folder, "Makefile"), read) or b"").decode("utf-8-sig", "replace")
    text = text.replace("\r\n", "\n").replace("\\\n", " ").replace("$(MAKE)", "make")
    rules = re.findall(r"^([\w/-][^:=\n]*)::?(?!=)(.*)((?:\n+\t.*)*)", text, re.MULTILINE)
    wanted = {word for word in command.arguments if not word.startswith("-") and "=" not in word}
    if rules and not any(wanted.intersection(targets.split()) for targets, _, _ in rules):
        wanted = set(rules[0][0].split())
    lines = []
    for targets, needs, recipe in rules:
        if wanted.intersection(targets.split()):
            lines += [
                f"make {need}" for need in needs.split() if any(need in rule[0].split() for rule in rules)
            ]
            lines += [line.lstrip("\t@-+") for line in recipe.splitlines() if line]
    return [(line, folder) for line in lines]


def _shell_script(command: Command, read: Read) -> list[tuple[str, str]]:
    content = _read_inside(within(command.folder, command.path), read)
    if not content or len(content) > _LARGEST_SCRIPT:
        return []
    if not command.path.endswith((".sh", ".bash")) and not _SHELL_HEADING.match(content):
        return []
    return [(content.decode("utf-8-sig", "replace").replace("\r\n", "\n"), command.folder)]


def _files_started(command: Command) -> list[str]:
    words = [command.path]
    if command.program in _INTERPRETERS and "--test" not in command.arguments:
        words += operands(command.arguments, _INTERPRETER_OPTIONS)[:1]
    if re.fullmatch(r"python[\d.]*", command.program) and "-m" in command.arguments[:-1]:
        module = command.arguments[command.arguments.index("-m") + 1].replace(".", "/")
        words += [f"{module}.py", f"{module}/__main__.py"]
    # A script often changes to its own folder, or to the root, in ways that its text does not settle.
    plain = [re.sub(r"^\$(\(.*\)|\{.*\}|\w+)/", "", word) for word in words]
    paths = [within(folder, word) for word in plain for folder in (command.folder, ".")]
    return [path for path in paths if _is_inside(path)]


def _folder_of(command: Command) -> str:
    for option, value in zip(command.arguments, (*command.arguments[1:], ""), strict=False):
        name, equals, joined = option.partition("=")
        if name in _FOLDER_OPTIONS:
            return within(command.folder, joined if equals else value)
    return command.folder


def _read_inside(path: str, read: Read) -> bytes | None:
    return read(path) if _is_inside(path) else None


def _is_inside(path: str) -> bool:
    return path != "." and not path.startswith(("/", "..", "~", "$", "`"))
