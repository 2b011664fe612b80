"""The licence header that a project puts on its files, since a build such as Apache's fails on a file without it."""

import re
from collections import Counter

from agents.languages.files import Files, extension

_HASH_COMMENTED = ("toml", "yml", "yaml", "properties", "cfg", "py", "sh")
_MOST_FILES = 40
_OPENING_COMMENT = re.compile(r"(?:#!.*\n)?\n*((?:#[^\x00-\x08\x0a-\x1f\x7f]*\n)+)")
_ABOUT_A_LICENCE = re.compile(r"licen[sc]e|copyright", re.IGNORECASE)


def licence_header(files: Files) -> str:
    """As comment lines and an empty one. Empty unless at least half of the files with `#` comments have one."""
    paths = [path for path in files.paths if extension(path) in _HASH_COMMENTED]
    paths.sort(key=lambda path: (path.count("/"), path))
    texts = [files.text(path).replace("\r\n", "\n") for path in paths[:_MOST_FILES]]
    headers: Counter[str] = Counter()
    for text in texts:
        comment = _OPENING_COMMENT.match(text)
        if comment and _ABOUT_A_LICENCE.search(comment[1]):
            headers[comment[1]] += 1
    if not headers or 2 * headers.total() < len(texts):
        return ""
    # Where no two are alike, the shortest is the likeliest to say nothing about its own file.
    return max(headers, key=lambda header: (headers[header], -len(header))) + "\n"
