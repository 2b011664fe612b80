"""Files that `.gitattributes` checks out with CRLF, although their blobs hold LF."""

import pygit2
from pygit2.enums import AttrCheck

from sandbox.api import Project

_FROM_COMMIT = AttrCheck.INDEX_ONLY | AttrCheck.NO_SYSTEM | AttrCheck.INCLUDE_COMMIT


class LineEnds:
    def __init__(self, project: Project) -> None:
        self._repo = pygit2.Repository(str(project.store))
        self._base = project.base

    def checked_out(self, path: str, blob: bytes) -> bytes:
        return blob.replace(b"\n", b"\r\n") if self._converts(path, blob) else blob

    def stored(self, path: str, content: bytes, blob_before: bytes) -> bytes:
        plain = content.replace(b"\r\n", b"\n")
        return plain if self._converts(path, blob_before + plain) else content

    def _converts(self, path: str, text: bytes) -> bool:
        if b"\r" in text or b"\0" in text:
            return False
        eol, is_text = (self._repo.get_attr(path, name, _FROM_COMMIT, self._base) for name in ("eol", "text"))
        return eol == "crlf" and is_text is not False
