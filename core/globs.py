"""The one meaning of a path pattern, wherever a plan, a setting or a tool takes one."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from wcmatch import glob
from wcmatch._wcparse import PatternLimitException

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
_MOST_KNOWN = 10_000  # answers kept
_PLAIN = re.compile(r"[\w./]*")  # most are, and this tells it ten times sooner


def is_literal(pattern: str) -> bool:
    return bool(_PLAIN.fullmatch(pattern)) or not glob.is_magic(pattern, flags=_FLAGS)


def fixed_part(pattern: str) -> str:
    """The path that it gives before its first wildcard. Empty for the root."""
    parts = posixpath.normpath(pattern.strip("/")).split("/")
    return "/".join(itertools.takewhile(lambda part: part != "." and is_literal(part), parts))


def is_too_wide(pattern: str) -> bool:
    """Whether its braces stand for more patterns than can be matched."""
    return "{" in pattern and not _translate(pattern, False)


@lru_cache(maxsize=4096)
def _translate(pattern: str, anywhere: bool) -> tuple[str, ...]:
    if "/" not in pattern and (anywhere or not is_literal(pattern)):
        pattern = f"**/{pattern}"
    # In `pages/[id]/*.tsx` the brackets are far likelier to be a folder's name than a choice of letters.
    forms = dict.fromkeys([pattern, re.sub(r"[\[\]]", r"\\\g<0>", pattern)])
    try:
        return tuple(glob.translate([form + tail for form in forms for tail in ("", "/**")], flags=_FLAGS)[0])
    except PatternLimitException:
        return ()


def _spelled_out(pattern: str) -> list[str]:
    """Every matching path holds one of these. One may be empty."""
    plain = re.split(r"[\[{\\]", pattern)[0]
    runs = re.split(r"[*?/]", plain)
    longest = max(runs, key=len)
    choice = re.match(r"\{(\w+(?:,\w+)+)\}", pattern[len(plain) :])
    if choice and runs[-1] == longest:
        return [longest + word for word in choice[1].split(",")]
    return [longest]


class Globs:
    """Matches paths from the repository's root: `path in Globs([...])`.

    A pattern names a file, or a folder with all that it holds. A wildcard with no slash matches in every
    folder. With `loose`, as for a deny list, so does a plain name, and letter case is ignored.
    `exclude` makes exceptions to `patterns`, but never to `always`.
    """

    def __init__(
        self,
        patterns: Iterable[str] = (),
        exclude: Iterable[str] = (),
        *,
        loose: bool = False,
        always: Sequence[str] = (),
    ):
        self.patterns = tuple(posixpath.normpath(pattern.strip("/")) for pattern in (*patterns, *always))
        self._excluded = Globs(exclude, loose=loose) if exclude else None
        self._always = Globs(always, loose=loose) if always else None
        # A name such as `pages/[id].tsx` matches itself, whatever it would mean as a glob.
        self._names = frozenset(self.patterns)
        self._loose = loose
        self._known: dict[str, bool] = {}

    def __contains__(self, path: str) -> bool:
        known = self._known.get(path)
        if known is None:
            if len(self._known) >= _MOST_KNOWN:
                self._known = {}
            always = bool(self._always and path in self._always)
            known = always or (self._includes(path) and not (self._excluded and path in self._excluded))
            self._known[path] = known
        return known

    def __getstate__(self) -> dict[str, object]:
        """What is sent to a cluster's nodes is the patterns, not the answers so far."""
        kept = {name: value for name, value in vars(self).items() if name not in ("_wild", "_spelled")}
        return kept | {"_known": {}}

    @cached_property
    def _wild(self) -> re.Pattern[str] | None:
        loose = self._loose
        wild = [part for p in self.patterns if loose or not is_literal(p) for part in _translate(p, loose)]
        return re.compile("|".join(wild), re.IGNORECASE if loose else 0) if wild else None

    @cached_property
    def _spelled(self) -> re.Pattern[str]:
        """The translated patterns are slow, and most paths lack even the letters that they spell out."""
        parts = (part for pattern in self.patterns for part in _spelled_out(pattern))
        return re.compile("|".join(re.escape(part.casefold()) for part in parts))

    def select(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path in self]

    def _includes(self, path: str) -> bool:
        if self._wild and self._spelled.search(path.casefold()) and self._wild.match(path):
            return True
        while path:
            if path in self._names:
                return True
            path = path.rpartition("/")[0]
        return "." in self._names
