"""Reads a failure for ways in which the sandbox differs from the checkout, and gives the lines to add."""

import json
import os
import re
from collections.abc import Iterator

from sandbox.api import Project
from sandbox.ignored import mentioned_ignored_files
from sandbox.script import DEFAULTS
from sandbox.workspace.disk import text_or_empty

_MOST_VARIABLES = 8
_REFUSED = re.compile(
    r"connection refused|ECONNREFUSED|could not connect|can't connect|Connect call failed"
    r"|Is the server running|Communications link failure|Cannot assign requested address",
    re.IGNORECASE,
)
_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)\]?(?::|'?, ?(?:port=)?|\"?\)?, port )(\d{4,5})\b")
_SERVERS = {
    5432: (
        r"PGSQL|psycopg|asyncpg|postgres",
        "initdb -U postgres -D /tmp/pg && pg_ctl -D /tmp/pg start && createdb -U postgres test",
        "psql -h localhost -U postgres -c '' test",
    ),
    6379: (r"redis", "redis-server --dir /tmp", "redis-cli ping"),
}
_UNSET = re.compile(
    r"KeyError: '([A-Z][A-Z0-9]*_[A-Z0-9_]+)'"
    r"|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\W? (?:environment variable )?(?:is not set|not set|must be set|is required|not found)"
    r"|[Ss]et the ([A-Z][A-Z0-9_]+) environment|[Ee]nvironment variable \W?([A-Z][A-Z0-9_]+)"
)
_SETTINGS = {
    r"\(sandbox\.memory\)|MemoryError|heap out of memory": (
        "The tests ran short of memory.",
        'memory = "16GiB"',
    ),
    r"\(sandbox\.processes\)": ("The tests start more processes than one command may.", "processes = 8192"),
    r"\(sandbox\.tmp_size\)|No space left on device": (
        "The tests may have filled /tmp.",
        'tmp_size = "8GiB"',
    ),
    r"\(sandbox\.timeout\)": ("The tests take longer than one command may.", "timeout = 3600"),
}
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|EAI_AGAIN|ENOTFOUND|Network is unreachable"
    r"|UnknownHostException|no such host|Could not resolve host|dial tcp: lookup"
)
_NOT_DOWNLOADED = re.compile(
    r"GOPROXY=off|--offline was specified|offline mode|Network connectivity is disabled|Could not transfer artifact"
)
_READ_ONLY = re.compile(r"Read-only file system|EROFS", re.IGNORECASE)
_NEEDS_ROOT = re.compile(
    r"Permission denied|Operation not permitted|\b(EACCES|EPERM)\b|(must be|run as|requires) root",
    re.IGNORECASE,
)


def advice_for(project: Project, output: str) -> list[str]:
    """One paragraph for each difference that `output` points to. They name variables, and never their values."""
    found = [*_servers(project, output), *_variables(project, output), *_limits(output), *_walls(output)]
    ignored = mentioned_ignored_files(project, output)
    if ignored:
        found.append(
            f"Git ignores {', '.join(ignored)}, so the sandbox lacks it. Add it to `include` in oxherd.toml:\n"
            f"  include = {json.dumps(_with_their_folders(ignored), ensure_ascii=False)}"
        )
    return found


def _servers(project: Project, output: str) -> Iterator[str]:
    if not _REFUSED.search(output):
        return
    lines = "\n".join(line for line in output.splitlines() if _REFUSED.search(line))
    ports = [int(port) for port in _PORT.findall(lines)]
    known = [port for port, (words, _, _) in _SERVERS.items() if re.search(words, output, re.IGNORECASE)]
    kinds = [port for port in ports if port in _SERVERS] or known
    start, ready = "COMMAND THAT STARTS IT", "COMMAND THAT PASSES ONCE IT IS UP"
    if kinds:
        _, start, ready = _SERVERS[kinds[0]]
    port = [*ports, *known, 0][0]
    where = f" on port {port}" if port else ""
    lack = "the sandbox reaches none of yours"
    if project.services:
        lack = "none of the project's services answers there"
    yield (
        f"The tests need a server{where}, and {lack}. Give each check its own, at the end of oxherd.toml:\n"
        f'  [[services]]\n  start = "{start}"\n  ready = "{ready}"\n'
        f"Or let them use yours, one command at a time, in your config.toml:\n  [sandbox]\n  ports = [{port or 'PORT'}]"
    )


def _variables(project: Project, output: str) -> Iterator[str]:
    in_files = _names_in_env_files(project)
    words = set(re.findall(r"\w+", output))
    named = [name for groups in _UNSET.findall(output) for name in groups if name]
    # Settings classes report a missing variable in small letters.
    named += [name for name in in_files if name in words or ("_" in name and name.lower() in words)]
    named += [
        name
        for name in os.environ
        if re.search(rf"""(environ\[|getenv\(|env\.)["']?{re.escape(name)}\b""", output)
    ]
    not_wanted = {*project.env, *DEFAULTS, "HOME", "PATH", "GIT_DISCOVERY_ACROSS_FILESYSTEM"}
    missing = [name for name in dict.fromkeys(named) if name not in not_wanted]
    if missing:
        pairs = ", ".join(f'{name} = "…"' for name in missing[:_MOST_VARIABLES])
        source = "your shell's variables" + (" nor your .env file" if in_files else "")
        yield (
            f"The tests read {', '.join(missing[:_MOST_VARIABLES])}, and the sandbox "
            f"{'has neither' if in_files else 'does not have'} {source}. Set test values in oxherd.toml, "
            f"or private ones under [sandbox] in your config.toml:\n  env = {{ {pairs} }}"
        )


def _names_in_env_files(project: Project) -> list[str]:
    names = []
    for name in (".env", ".env.test", ".env.local", ".envrc"):
        text = text_or_empty(project.checkout / name)
        names += re.findall(r"^(?:export +)?([A-Z][A-Z0-9_]{2,}) *=[^=\r\n]", text, re.MULTILINE)
    return names


def _limits(output: str) -> Iterator[str]:
    for pattern, (cause, line) in _SETTINGS.items():
        if re.search(pattern, output):
            yield f"{cause} Raise the limit in your config.toml, for example:\n  [sandbox]\n  {line}"


def _walls(output: str) -> Iterator[str]:
    if _NOT_DOWNLOADED.search(output):
        yield (
            "A package has not been downloaded, and the sandbox has no network. Run the tests once in your "
            "checkout, or install with `setup` in oxherd.toml."
        )
    elif _NO_NETWORK.search(output):
        yield (
            "The tests use the network, which the sandbox does not have. List those tests in `known_failures` in "
            "oxherd.toml, or open it to every command in your config.toml:\n  [sandbox]\n  network = true"
        )
    if _READ_ONLY.search(output):
        yield (
            "The command writes to a dependency folder or outside the project, which are read-only in the sandbox. "
            "Run the tests without their install step, and move that step to `setup` in oxherd.toml."
        )
    elif os.getuid() == 0 and _NEEDS_ROOT.search(output):
        yield (
            "You are root, and commands in the sandbox have no privileges. If these tests need them, list the "
            "tests in `known_failures` in oxherd.toml."
        )


def _with_their_folders(paths: list[str]) -> list[str]:
    """One file of a build is never enough."""
    builds = (re.match(r"(.*/)?(dist|build|lib|out|generated)/", path) for path in paths)
    return list(
        dict.fromkeys(f"{build[0]}**" if build else path for path, build in zip(paths, builds, strict=True))
    )
