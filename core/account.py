"""The account of a change: each definition that it touches, and whether that is proved to be the same."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["same", "changed", "added", "removed"]
# "data" is any other file that a program may read: settings, templates, and code in other languages.
Role = Literal["code", "test", "document", "data"]

MODULE = "<module>"  # the name of a file's imports and other statements outside any definition
FILE = "<file>"  # the name of a file that counts as a whole


@dataclass(frozen=True)
class Span:
    """Lines, counted from 1, with both ends included."""

    first: int
    last: int


@dataclass(frozen=True)
class AccountEntry:
    path: str  # for a removed one, where it was
    name: str  # such as `Cart.total`
    kind: Kind
    ran: bool | None = None  # whether the suite ran all of its changed lines; None where that is not known
    role: Role = "code"
    old_path: str = ""  # empty for an added one, like `old_name`
    old_name: str = ""
    old_span: Span | None = None  # of a class or a module, this takes in members that have their own entries
    new_span: Span | None = None
    lines: tuple[int, ...] = ()  # its changed lines in the new file
    changes: tuple[str, ...] = ()  # in words, such as "the default of `rate` was 0.2 and is 0.25"
    shape: str = ""  # equal for entries that were edited in the same way


@dataclass(frozen=True)
class Rename:
    """A definition that has another name or is in another file. Its body may have changed as well."""

    old_path: str
    old_name: str
    path: str
    name: str


@dataclass(frozen=True)
class Move:
    """A file that has another path."""

    old_path: str
    path: str


@dataclass(frozen=True)
class Account:
    entries: tuple[AccountEntry, ...] = ()
    renames: tuple[Rename, ...] = ()  # the members of a class are listed only if they did not just follow it
    moves: tuple[Move, ...] = ()

    def of_kind(self, *kinds: Kind) -> list[AccountEntry]:
        return [entry for entry in self.entries if entry.kind in kinds]

    @property
    def to_examine(self) -> list[AccountEntry]:
        """What the program may now do differently. Tests are judged by running them, and prose does nothing."""
        return [entry for entry in self.of_kind("changed", "removed") if entry.role in ("code", "data")]
