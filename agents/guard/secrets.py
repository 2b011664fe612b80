"""Keeps secrets out of prompts, logs and commits."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote

from ahocorasick_rs import AhoCorasick, Implementation

from agents.guard.hidden import hidden_values, other_forms
from agents.guard.shapes import Found, personal_shapes, secret_shapes
from core.globs import Globs
from core.text import as_text, is_binary

Shapes = Callable[[str], Iterable[Found]]

_KEY_FILES = ("*.{pem,key,p12,pfx,p8,ppk,jks,keystore}", "id_{rsa,dsa,ecdsa,ed25519}")
FIXTURE_FOLDERS = (
    "{test,tests,testing,testdata,test_data,test-data,spec,fixture,fixtures,__tests__,__fixtures__}"
)
DEFAULT_DENY = [".env", ".env.*", "*.env", ".envrc", ".netrc", ".pypirc", ".git-credentials", *_KEY_FILES]
DEFAULT_DENY_EXCEPT = [
    "{.env,.env.*}.{example,sample,template,dist}",
    "{example,sample,template}.env",
    "**/.env/{bin,include,lib,lib64,share,pyvenv.cfg}",  # a virtual environment of that name
    "cacert.pem",
    *(f"**/{FIXTURE_FOLDERS}/**/{name}" for name in _KEY_FILES),
]

_MARKER = "[REDACTED by oxherd"
_CREDENTIAL, _HIDDEN = "configured credential", "value from a denied file"
_WHOLE_WORD_BELOW = 8
_BLOCK = 65_536  # longer than any secret, a private key included
_MOST_DISGUISED = 1_000
_LOOKUPS = 500  # each one may search the repository, so past this many in one text a match is simply redacted


def denied_globs(extra: Sequence[str]) -> Globs:
    """The default deny list and the user's. The defaults' exceptions do not apply to the user's patterns."""
    return Globs(DEFAULT_DENY, DEFAULT_DENY_EXCEPT, loose=True, always=extra)


def holds_marker(text: str) -> bool:
    return _MARKER in text


def markers_in(content: bytes | None) -> int:
    """The number of lines that hold a redaction marker."""
    text = as_text(content or b"")
    return sum(map(holds_marker, text.split("\n"))) if holds_marker(text) else 0


class Redactor:
    def __init__(
        self,
        credentials: Iterable[str],
        hidden_files: Iterable[bytes],
        already_visible: Callable[[str], bool],
        personal_data: bool = False,
    ):
        # A local server's stand-in key, such as "x" or "ollama", is no secret and is in all sorts of text.
        self._credentials = {key for key in credentials if len(key) >= (8 if key.isalpha() else 6)}
        self._hidden = hidden_values(hidden_files)
        self._already_visible = already_visible
        self._personal_data = personal_data
        self._visible: dict[str, bool] = {}
        self._made_up: set[str] = set()

    def note_made_up(self, text: str) -> None:
        """A model wrote this. What is in it and only has the shape of a secret need not be hidden from then on."""
        self._made_up |= {text, unquote(text)}

    def redact(self, text: str) -> str:
        lookups_end = len(self._visible) + _LOOKUPS
        shapes = [
            secret for secret in secret_shapes(text) if not self._is_made_up(text[secret.start : secret.end])
        ]
        found = [
            secret
            for secret in (*self._known_values(text), *shapes)
            if not self._is_visible(secret, look=len(self._visible) < lookups_end)
        ]
        if self._personal_data:
            found += personal_shapes(text)
        parts, position = [], 0
        for start, end, kind, _ in sorted(found, key=lambda secret: secret.start):
            if start >= position:
                parts += [text[position:start], f"{_MARKER}: {kind}]"]
            position = max(position, end)
        return "".join([*parts, text[position:]])

    def new_secrets(self, before: bytes | None, after: bytes, shapes: Shapes = secret_shapes) -> list[str]:
        """Describes each secret that an edit adds, without its value."""
        old = _legible(before or b"")
        line, new = _changed_part(old, _legible(after))
        known = (
            secret
            for secret in self._known_values(new)
            if secret.kind == _CREDENTIAL or self._hidden[secret.probes[0]]
        )
        described, position, end = [], 0, 0
        for secret in sorted((*known, *shapes(new)), key=lambda secret: secret.start):
            probes = secret.probes or (new[secret.start : secret.end],)
            if secret.start < end or any(probe in old for probe in probes):
                continue
            if not self._is_visible(secret._replace(probes=probes)):
                line += new.count("\n", position, secret.start)
                position, end = secret.start, secret.end
                described.append(f"{secret.kind} on line {line}")
        return described

    def holds_credential(self, content: bytes) -> bool:
        return any(os.fsencode(key) in content for key in self._credentials)

    def _is_made_up(self, value: str) -> bool:
        return any(unquote(value) in text for text in self._made_up)

    def _is_visible(self, secret: Found, look: bool = True) -> bool:
        for probe in secret.probes:
            if look and probe not in self._visible:
                self._visible[probe] = self._already_visible(probe)
            if self._visible.get(probe):
                return True
        return False

    @cached_property
    def _disguised(self) -> dict[str, str]:
        """Each secret by the forms that it takes in a URL, in JSON or in an Authorization header."""
        plain = [value for value, plainly_secret in self._hidden.items() if plainly_secret]
        secrets = [*self._credentials, *plain[:_MOST_DISGUISED]]
        return {form: secret for secret in secrets for form in other_forms(secret)}

    @cached_property
    def _matcher(self) -> AhoCorasick:
        values = map(_encodable, {*self._credentials, *self._hidden, *self._disguised})
        return AhoCorasick(list(values), implementation=Implementation.ContiguousNFA)

    def _known_values(self, text: str) -> Iterator[Found]:
        if not self._credentials and not self._hidden:
            return
        for _, start, end in self._matcher.find_matches_as_indexes(_encodable(text), overlapping=True):
            value = text[start:end]
            if len(value) < _WHOLE_WORD_BELOW and _inside_a_word(text, start, end):
                continue
            if value not in self._hidden:
                value = self._disguised.get(value, value)
            if value in self._credentials:
                yield Found(start, end, _CREDENTIAL, ())
            elif value in self._hidden:
                yield Found(start, end, _HIDDEN, (value,))


def _legible(content: bytes) -> str:
    """A key that was compiled into a binary is still there to be read."""
    return content.decode(errors="replace") if is_binary(content) else as_text(content)


def _changed_part(old: str, new: str) -> tuple[int, str]:
    """`new` without the long stretches at its ends that `old` has too, and the line that it starts on."""
    start = 0
    while start + _BLOCK < len(new) and old.startswith(new[start : start + _BLOCK], start):
        start += _BLOCK
    end, shift = len(new), len(old) - len(new)
    while end - _BLOCK > start and old.endswith(new[end - _BLOCK : end], 0, max(end + shift, 0)):
        end -= _BLOCK
    start = max(start - _BLOCK, 0)
    return new.count("\n", 0, start) + 1, new[start : end + _BLOCK]


def _encodable(text: str) -> str:
    """The same length, with a question mark for each lone surrogate."""
    return text.encode(errors="replace").decode()


def _inside_a_word(text: str, start: int, end: int) -> bool:
    before = re.sub(r"\\[nrt]", " ", text[max(0, start - 2) : start])[-1:]
    return bool(re.search(r"\w", before + text[end : end + 1], re.ASCII))
