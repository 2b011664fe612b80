"""Compares the tokens of two units, and what each name in them means."""

import posixpath
import re
from collections.abc import Callable

from agents.languages.meaning import Slot
from agents.languages.nodes import children_of_kind
from agents.languages.protocol import Import
from agents.verifier.account.following import Following
from agents.verifier.account.matching import Matching
from agents.verifier.account.mentions import Mentions
from agents.verifier.account.names import Referent, Side
from agents.verifier.account.renames import Renames
from agents.verifier.account.tokens import Aside, Token
from agents.verifier.account.units import Unit

EDITED = "its code changed"
_RELATIVE = re.compile(r"""["`](\.\.?(?:/[^"`]*)?)["`]""")


class Spelling:
    """The names of one unit must be renamed one to one, so that no variable can capture another's uses."""

    def __init__(self) -> None:
        self.forward: dict[str, str] = {}
        self._backward: dict[str, str] = {}
        self._alone: set[tuple[bool, str]] = set()  # names that stand alone or are local, by side
        self._respelled: set[tuple[bool, str]] = set()  # as `fees.total` and `total`

    def pair(self, old: Token, new: Token) -> bool:
        if old.local or len(old.chain) == 1:
            self._alone |= {(False, old.text), (True, new.text)}
        is_consistent = self.forward.setdefault(old.text, new.text) == new.text
        return is_consistent and self._backward.setdefault(new.text, old.text) == old.text

    def respell(self, old: Token, new: Token) -> None:
        self._respelled |= {(False, old.text), (True, new.text)}

    @property
    def captured(self) -> str:
        return min((name for _, name in self._alone & self._respelled), default="")


class Prover:
    def __init__(
        self,
        matching: Matching,
        renames: Renames,
        following: Following,
        mentions: Mentions,
        is_quiet: Callable[[Side, Unit, Import], bool],
    ) -> None:
        """`mentions` searches the new side."""
        self._matching, self._renames, self._following = matching, renames, following
        self._mentions, self._is_quiet = mentions, is_quiet

    def difference(self, old: Unit, new: Unit) -> str:
        """Why the two may do different things. It is empty if they are proved not to."""
        found = self._compare(old, new, old.tokens, new.tokens)
        if not found:
            return ""
        asides = {token.aside for token in (*old.tokens, *new.tokens) if token.aside}
        unread: set[Aside] = {aside for aside in asides if not self._may_be_read(new, aside)}
        if not unread:
            return found
        kept = self._kept(self._matching.old, old, unread), self._kept(self._matching.new, new, unread)
        return self._compare(old, new, *kept)

    def _kept(self, side: Side, unit: Unit, unread: set[Aside]) -> list[Token]:
        return [
            token
            for token in unit.tokens
            if token.aside not in unread
            or (token.imported and not self._is_quiet(side, unit, token.imported))
        ]

    def _may_be_read(self, unit: Unit, aside: Aside) -> bool:
        if aside == "import":
            return False
        if unit.unknown_attribute or (unit.parent and unit.parent.unknown_attribute):
            return True
        if aside == "annotation":
            return bool(self._mentions.in_code(unit.file, unit.file.meaning.reads_annotations))
        if unit.definition is None:
            return re.search(r"(?<![.\w])__doc__", self._whole_text(unit)) is not None
        reads = rf"\b{re.escape(unit.short_name)}\.__doc__|getdoc\({re.escape(unit.short_name)}\b"
        reads_its_own = unit.kind == "class" and re.search(r"\b(self|cls)\.__doc__", unit.text) is not None
        reads_any = bool(self._mentions.in_code(unit.file, "__doc__|getdoc"))
        return reads_its_own or (reads_any and bool(self._mentions.in_code(unit.file, reads)))

    def _whole_text(self, unit: Unit) -> str:
        """Of its file, which may be abridged."""
        return self._matching.new.text(unit.file.path) or ""

    def _compare(self, old: Unit, new: Unit, old_tokens: list[Token], new_tokens: list[Token]) -> str:
        if len(old_tokens) != len(new_tokens):
            return EDITED
        spelling = Spelling()
        for before, after in zip(old_tokens, new_tokens, strict=True):
            if before.kind != after.kind:
                return EDITED
            if before.kind == "name":
                found = self._name(old, new, before, after, spelling)
                if found:
                    return found
            elif not self._is_same_text(old, new, before, after):
                return EDITED
        if spelling.captured:
            return f"`{spelling.captured}` may now mean a local variable"
        is_respelled = any(before != after for before, after in spelling.forward.items())
        if is_respelled and re.search(new.file.meaning.sees_locals, new.code):
            return "a variable was renamed, and the program can read the names of its variables"
        return ""

    def _is_same_text(self, old: Unit, new: Unit, before: Token, after: Token) -> bool:
        if before.kind == "member":
            return self._renames.member_follows(old.file, before.text, after.text)
        if before.kind == "defined":  # names that one statement defines may not change places
            return before.text == after.text or (before.text not in new.names and after.text not in old.names)
        if before.kind != "string":
            return before.text == after.text
        if old.file.meaning.path_strings and _RELATIVE.fullmatch(before.text):
            paths = self._path(self._matching.old, old, before), self._path(self._matching.new, new, after)
            if any(paths):
                return self._matching.corresponds(Referent(paths[0]), Referent(paths[1]))
            if old.file.folder != new.file.folder:
                return False
        if before.text == after.text:
            return True
        if before.aside == "documentation":
            return not new.unknown_attribute and self._following.follows(
                before.text, after.text, is_prose=True
            )
        return " " not in before.text and self._following.follows(before.text, after.text)

    def _path(self, side: Side, unit: Unit, token: Token) -> str:
        written = _RELATIVE.fullmatch(token.text)
        if written is None:
            return ""
        imported = Import(written[1], "", "", token.node)
        target = side.resolve(unit.file, imported)
        return posixpath.normpath(target.paths[0]) if target else ""

    def _name(self, old: Unit, new: Unit, before: Token, after: Token, spelling: Spelling) -> str:
        if before.slot is Slot.KEY and self._is_same_key(old, new, before, after):
            return ""
        if before.local or after.local:
            return self._local(old, new, before, after, spelling)
        was, now = self._matching.old.referent(old, before), self._matching.new.referent(new, after)
        written = ".".join(after.chain) or after.text
        if not self._is_same_referent(old, was, now):
            return f"`{written}` was {was} and is {now}" if before.chain == after.chain else EDITED
        if not self._members_follow(old, was.rest, now.rest):
            return EDITED
        if was.when != now.when and not after.annotates:
            return f"`{written}` is imported under another condition ({now.when or was.when})"
        if now.is_guessed and not was.is_guessed and not self._matching.old.relies_on_guesses(old.file):
            return f"`{written}` is now imported through a search path or an alias"
        if was.copied != now.copied and self._depends_on_access(new, now):
            return f"`{written}` is reached in another way, and that matters for it"
        lengths = len(before.chain) - len(was.rest), len(after.chain) - len(now.rest)
        if before.slot is Slot.NOT_LOCAL or not before.chain:
            return ""
        if lengths != (1, 1) and before.chain != after.chain:
            spelling.respell(before, after)
        elif not spelling.pair(before, after):
            return f"`{after.text}` collides with another name"
        return ""

    def _is_same_referent(self, old: Unit, was: Referent, now: Referent) -> bool:
        if self._matching.corresponds(was, now):
            return True
        # A class's members may be used by their bare names, also those that it inherits.
        are_unbound = not was.path and not now.path and was.name[0] == now.name[0] == "?"
        sees_members = "class" in old.file.meaning.member_scopes
        return (
            are_unbound
            and sees_members
            and self._renames.member_follows(old.file, was.name[1:], now.name[1:])
        )

    def _is_same_key(self, old: Unit, new: Unit, before: Token, after: Token) -> bool:
        """A key that is spelled as before, and cannot be a variable on one of the sides, is a field."""
        if before.chain != after.chain or len(before.chain) > 1:
            return False
        for side, unit, token in ((self._matching.old, old, before), (self._matching.new, new, after)):
            referent = None if token.local else side.referent(unit, token)
            target = side.unit(referent) if referent else None
            if referent and (not referent.path or (target and target.kind)):
                return True
        return False

    def _members_follow(self, old: Unit, before: tuple[str, ...], after: tuple[str, ...]) -> bool:
        if len(before) != len(after):
            return False
        return all(self._renames.member_follows(old.file, *pair) for pair in zip(before, after, strict=True))

    def _depends_on_access(self, unit: Unit, referent: Referent) -> bool:
        """`from m import x` keeps the value that `x` had then, and `m.f()` gives `f` a `this`."""
        target = self._matching.new.unit(referent)
        meaning = unit.file.meaning
        if target and target.kind == "function" and target.search(meaning.sees_receiver):
            return True
        name = referent.name.rpartition(".")[2]
        is_live = meaning.hides_names and "" in unit.file.settings  # as imports are, in an ES module
        pattern = meaning.rebinds.replace("NAME", re.escape(name))
        return (
            bool(referent.path and name) and not is_live and bool(self._mentions.in_code(unit.file, pattern))
        )

    def _local(self, old: Unit, new: Unit, before: Token, after: Token, spelling: Spelling) -> str:
        if before.local != after.local:
            return EDITED if before.text != after.text else f"`{after.text}` is local on one side only"
        if not self._members_follow(old, before.chain[1:], after.chain[1:]):
            return EDITED
        if not spelling.pair(before, after) or (before.slot is Slot.KEY and before.text != after.text):
            return EDITED
        if (
            before.slot is Slot.KEYWORDS
            and before.text != after.text
            and self._may_be_named(new, before, after)
        ):
            return f"its parameter `{before.text}` is now `{after.text}`, and a caller may pass it by name"
        return ""

    def _may_be_named(self, unit: Unit, before: Token, after: Token) -> bool:
        meaning = unit.file.meaning
        function = next(node for node in after.node.ancestors() if node.kind() in meaning.functions)
        listed = function.field("parameters") or function
        slashes = children_of_kind(listed, "positional_separator")
        if slashes and slashes[0].range().start.index > after.node.range().start.index:
            return False
        by_name = rf"""[(,]\s*({before.text}|{after.text})\s*=(?!=)|["']({before.text}|{after.text})["']"""
        if function.field("name") is None:
            return re.search(by_name, self._whole_text(unit)) is not None
        is_own = unit.definition is not None and unit.definition.node == function
        is_private = re.match(meaning.private_name, unit.short_name) and not unit.short_name.endswith("__")
        if not is_own or not is_private or unit.unknown_attribute:
            return True
        name = re.escape(unit.short_name)
        passed_on = rf"^(?!\s*(from|import) ).*\b{name}\b(?!\()"
        return bool(
            self._mentions.in_code(unit.file, rf"\A(?=(?s:.*)\b{name}\b)(?s:.*?)({by_name}|{passed_on})")
        )
