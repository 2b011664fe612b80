"""Secrets in work that the person has not committed. Nobody has reviewed it, so the net is finer here."""

import re
from collections.abc import Iterator
from functools import partial

from agents.guard.secrets import FIXTURE_FOLDERS, Redactor
from agents.guard.shapes import Found, is_stand_in, secret_shapes
from core.globs import Globs
from core.text import is_binary

# Files whose whole purpose is to hold credentials, in formats that do not label them.
_CREDENTIAL_FILES = Globs(
    [".pgpass", "pgpass.conf", ".htpasswd", ".vault-token", ".vault_pass*", "*.keytab"], loose=True
)
_SETTINGS_FILES = Globs(
    [
        "*.{yml,yaml,toml,ini,cfg,conf,cnf,properties,tfvars,txt,sh,local,bak,backup}",
        ".*rc",
        "{credentials,secrets,config,kubeconfig,env,Dockerfile,Makefile}",
    ],
    loose=True,
)
_TESTS = Globs([FIXTURE_FOLDERS, "test_*", "*[._]{test,spec}.*", "conftest.py"], loose=True)
_NAME = (
    r"(?i:passw(?:or)?d|pwd|[_.-]pass|secret|token|(?:api|access|secret|private)[_.-]?key|[_\"]auth|key-data)"
)
_VALUE = r"""([^\s"'`<>{}$()\[\],;]{8,4096}+)"""
_QUOTED = re.compile(rf"""{_NAME}(?:["']?\]?[ \t]{{0,20}}(?::=|=>|[:=])[ \t]{{0,4}}["']|>){_VALUE}["'<]""")
_BARE = re.compile(rf"{_NAME}[ \t]{{0,20}}[:=][ \t]{{0,4}}{_VALUE}[ \t]*(?:#|$)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"(?i)^(?:https?:|[./~])|example|your|dummy|fake|sample|placeholder|changeme|xxxx")


def secret_in(redactor: Redactor, path: str, committed: bytes | None, content: bytes) -> str | None:
    """Describes the first secret that `content` has and no committed file shows, without its value."""
    if path in _CREDENTIAL_FILES and path not in _TESTS:
        return "credentials, to judge by its name"
    if redactor.holds_credential(content) and not redactor.holds_credential(committed or b""):
        return "a configured credential"
    if is_binary(content):
        return None
    return next(iter(redactor.new_secrets(committed, content, partial(_shapes, path))), None)


def _shapes(path: str, text: str) -> Iterator[Found]:
    yield from secret_shapes(text)
    if path in _TESTS:
        return
    patterns = [_QUOTED, _BARE] if path in _SETTINGS_FILES else [_QUOTED]
    for match in (match for pattern in patterns for match in pattern.finditer(text)):
        value = match[1]
        is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
        if is_mixed and not is_stand_in(value) and not _PLACEHOLDER.search(value):
            yield Found(*match.span(1), "password or token", (value,))
