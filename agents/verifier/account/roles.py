"""What a file is to the program."""

import re

from agents.languages.registry import is_outlined, is_test_file
from core.account import Role

_DOCUMENT = re.compile(
    r"(?i)\.(md|markdown|rst|adoc|asciidoc|rdoc|textile|org)$"
    r"|(^|/)(docs?|documentation)/.*\.(txt|png|jpe?g|gif|svg|pdf|html)$"
    r"|(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(S|LOG)|HISTORY|NEWS|TODO|CODEOWNERS)(\.txt)?$"
)


def role_of(path: str) -> Role:
    if is_test_file(path):
        return "test"
    if is_outlined(path):
        return "code"
    return "document" if _DOCUMENT.search(path) else "data"
