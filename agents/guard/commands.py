"""Which commands run, ask a person, or are refused.

This catches a model's mistakes and states the policy. It cannot see inside programs or variables: what
contains a command is the sandbox.
"""

import posixpath
import re
from typing import NamedTuple

from agents.runtime.collaborators import Permission
from core.shell import Command, TooDeep, commands_in, operands, within


class Ruling(NamedTuple):
    permission: Permission
    reason: str = ""


_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace"
_VALUED_OPTIONS = (
    "-C -f -F -H -p -pl -P -r -R -s -w --config --context --cwd --dir --directory --filter --manifest-path "
    "--prefix --profile --project --registry --repo --repository --workspace"
)
# Each pattern is matched at the start of a program's operands, joined by spaces.
_PUBLISHING = {
    "npm pnpm yarn bun lerna changeset": r"(?:run |npm |workspace \S+ )?(?:un)?publish",
    "uv poetry pdm hatch flit rye maturin deno jsr vsce conan": r"publish|upload",
    "twine": r"upload|register",
    "cargo": r"(?:\+\S+ )?(?:publish|yank)",
    "gem": r"push|yank",
    "docker podman buildah": r"(?:image |manifest |compose )?push",
    "helm nuget dotnet pod": r"(?:nuget |trunk )?push",
    "gh": r"release (?:create|upload|delete)|pr (?:create|merge)|repo (?:create|delete)|gist create",
    "mvn mvnw": r"(?:\S+ )*(?:deploy(?::\S+)?|release:perform)",
    "gradle gradlew": r"(?:\S+ )*(?:\S*:)?publish(?!\w*MavenLocal)\w*",
    "setup.py": r"(?:\S+ )*(?:upload|register)",
    "goreleaser": r"release",
    "semantic-release": r"",
}
_REHEARSALS = {"--dry-run", "--help", "--version", "--snapshot"}
_DISPOSABLE = (
    r"(?:^|/)(?:build|dist|target|out|node_modules|__pycache__|htmlcov|\.?coverage|\.?te?mp|\.?venv|\.[nt]ox"
    r"|\.\w*cache|[^/]*\.egg-info)(?:/|$)|\.(?:py[co]|py\[\w+\]|orig|rej|bak|log|tmp|swp|o|class)$"
    r"|(?i:\$\{?\w*te?mp)|\$\(mktemp"
)
_WHOLE_TREE = (
    r"(?:\.\./)*\.\.?|/[^/]*|/home/[^/]+|~\w*|\$\{?(?:HOME|PWD|OLDPWD)\}?|\$\(pwd\)|`pwd`"
    r"|\$\(git rev-parse --show-toplevel\)|\.git|src|lib|app|tests?"
)
_EVERY_NAME = r"\.?\*+(?:\.\*|\.\w+)?|\.\[[!^]\.\]\*|\{[.*,]+\}\*?"
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename", "-regex")


def judge_command(script: str) -> Ruling:
    ruling = Ruling("run")
    try:
        for command in commands_in(script):
            reason = _publishes(command)
            if reason:
                return Ruling("refuse", reason)
            if _deletes_in_bulk(command):
                shown = " ".join((command.program, *command.arguments))[:120]
                ruling = Ruling("ask", f"`{shown}` may delete many files at once")
    except TooDeep:
        return Ruling("ask", "the command is nested too deeply to be checked")
    return ruling


def _publishes(command: Command) -> str:
    if _REHEARSALS & set(command.arguments):
        return ""
    if command.program == "git":
        words = operands(command.arguments, _GIT_OPTIONS)
        if words[:1] != ("push",) and words[:2] != ("subtree", "push"):
            return ""
        if any(re.match(r"--force|--mirror|\+|-[a-z]*f", word) for word in words):
            return "force-pushing is not allowed: it rewrites shared history"
        return "pushing is not allowed: Oxherd delivers the result as a local branch"
    words = command.arguments
    named = [w for last, w in zip(("", *words), words, strict=False) if last not in _VALUED_OPTIONS.split()]
    # One program's option takes a value where another's does not, so both readings are tried.
    readings = [" ".join(word for word in each if not word.startswith("-")) + " " for each in (words, named)]
    for programs, pattern in _PUBLISHING.items():
        if command.program.partition("@")[0] in programs.split():
            pushes = command.program == "docker" and "--push" in words
            if pushes or any(re.match(f"(?:{pattern}) ", reading) for reading in readings):
                return f"publishing with {command.program} is not allowed: releasing is a person's decision"
    return ""


def _deletes_in_bulk(command: Command) -> bool:
    program, arguments, folder = command.program, command.arguments, command.folder
    words = operands(arguments, _GIT_OPTIONS)
    if program == "git" and words:
        program, arguments = f"git {words[0]}", words[1:]
    targets = [argument for argument in arguments if not argument.startswith("-")]
    options = " ".join(argument for argument in arguments if argument.startswith("-"))
    if program == "find":
        removes = "-delete" in arguments or ("-exec" in options and bool({"rm", "/bin/rm"} & set(arguments)))
        return removes and _finds_broadly(command, folder)
    if program == "git clean":
        sweeps = re.search(r"-\w*f", options) and re.search(r"-\w*[dxX]", options)
        everywhere = any(_is_broad(target, folder, recursive=True) for target in targets or ["."])
        return bool(sweeps) and everywhere and not re.search(r"-\w*n", options)
    if program not in ("rm", "git rm", "shred", "rimraf") or "--cached" in arguments:
        return False
    if command.by_xargs and _lists_broadly(command.piped_from, folder):
        return True
    recursive = program == "rimraf" or bool(re.search(r"(?:^| )-\w*[rR]|--recursive", options))
    return any(_is_broad(target, folder, recursive) for target in targets)


def _is_broad(target: str, folder: str, recursive: bool) -> bool:
    listing = re.fullmatch(r"\$\((.*)\)|`(.*)`", target, re.DOTALL)
    if listing and not re.match(_WHOLE_TREE, target):
        source = next(commands_in(listing[1] or listing[2] or ""), None)
        return not re.search(_DISPOSABLE, target) and _lists_broadly(source, folder)
    path = within(folder, target)
    if re.search(_DISPOSABLE, path):
        return False
    parent, name = posixpath.split(path)
    if re.fullmatch(_EVERY_NAME, name):
        # A variable that is not set would make this the root folder.
        return bool(re.fullmatch(rf"{_WHOLE_TREE}|\$\{{?\w+\}}?|(?:.*/)?\*+", parent or "."))
    return recursive and bool(re.fullmatch(_WHOLE_TREE, path))


def _lists_broadly(source: Command | None, folder: str) -> bool:
    if source and source.program == "find":
        return _finds_broadly(source, folder)
    if source and source.program in ("echo", "printf"):
        return any(_is_broad(word, folder, recursive=True) for word in source.arguments)
    return not re.search(_DISPOSABLE, folder)


def _finds_broadly(find: Command, folder: str) -> bool:
    words = operands(find.arguments) if find.arguments[:1] in (("-L",), ("-H",), ("-P",)) else find.arguments
    first_test = next((i for i, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    if "-empty" in words or all(
        re.search(_DISPOSABLE, within(folder, s)) for s in words[:first_test] or ["."]
    ):
        return False
    names = [
        name
        for last, test, name in zip(("", *words), words, words[1:], strict=False)
        if test in _NAME_TESTS and last not in ("!", "-not")
    ]
    return not names or any(
        re.fullmatch(_EVERY_NAME, name) and not re.search(_DISPOSABLE, name) for name in names
    )
