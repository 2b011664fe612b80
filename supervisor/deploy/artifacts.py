"""Turning the archive that a build left into plain files, and refusing what must not be published."""

import io
import posixpath
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from agents.deployer.orders import Failed
from agents.deployer.settings import DeploySettings
from agents.deployer.site import MANIFEST, MAX_BYTES, MAX_FILES, Files
from agents.guard.secrets import Redactor
from agents.guard.shapes import secret_shapes
from core.globs import Globs

TOO_LARGE = f"The artifacts are over the limit of {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB."
_MOST_LINKS = 40
_SHOWN = 8


def unpack(archive: bytes) -> dict[str, bytes]:
    """Nothing is extracted to a disk. A link that stays inside becomes a copy of what it points to."""
    files: dict[str, bytes] = {}
    size = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:", encoding="utf-8") as tar:
            for count, (name, member) in enumerate(_Tree(tar).walk("", "", ())):
                size += member.size
                if size > MAX_BYTES or len(files) >= MAX_FILES or count > 4 * MAX_FILES:
                    raise Failed(TOO_LARGE)
                content = tar.extractfile(member) if member.isreg() else None
                if content:
                    files[name] = content.read()
    except (tarfile.TarError, RecursionError) as error:
        raise Failed(f"The artifacts could not be read: {error}.") from None
    if not files:
        raise Failed("The build left no files in the artifacts folder.")
    if any(name.partition("/")[0] == MANIFEST for name in files):
        raise Failed(f"The artifacts hold {MANIFEST}, a name that Oxherd keeps for the manifest. Rename it.")
    return files


def refuse_secrets(files: Files, settings: DeploySettings, denied: Globs, redactor: Redactor) -> None:
    found = list(islice(_secrets(files, settings, denied, redactor), _SHOWN))
    if found:
        raise Failed("\n".join(["The artifacts hold what must not be published:", *found]))


def _secrets(files: Files, settings: DeploySettings, denied: Globs, redactor: Redactor) -> Iterator[str]:
    public = Globs(settings.public_keys)
    yield from (f"  a file's name: {what}" for what in redactor.new_secrets(None, "\n".join(files).encode()))
    for name, content in files.items():
        if name in denied or posixpath.normpath(f"{settings.artifacts}/{name}") in denied:
            yield f"  {name}: a denied file"
            continue
        found = redactor.new_secrets(None, content)
        if found:
            yield f"  {name}: {found[0]}"
        # The redactor lets through what is committed, since models see that anyway. The public must not.
        elif name not in public:
            shape = next(secret_shapes(content.decode(errors="replace")), None)
            if shape:
                yield f"  {name}: {shape.kind}. If it is meant to be public, list the file in [deploy] public_keys."


class _Tree:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._members: dict[str, tarfile.TarInfo] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        for member in tar:
            name = posixpath.normpath(member.name)
            if name == "." or ".git" in name.split("/"):
                continue
            if name.partition("/")[0] in ("", "..") or not name.isprintable():
                raise Failed(f"The artifact {name!a} has a name that cannot be published.")
            if not (member.isreg() or member.isdir() or member.issym() or member.islnk()):
                raise Failed(f"The artifact {name} is not a file, a folder or a link.")
            if len(self._members) > 4 * MAX_FILES:
                raise Failed(TOO_LARGE)
            twin = self._members.get(posixpath.normpath(member.linkname)) if member.islnk() else member
            if not twin:
                raise Failed(f"The artifact {name} is a link that points outside the artifacts.")
            self._members[name] = twin
            self._children[posixpath.dirname(name)].append(name)

    def walk(self, folder: str, shown: str, above: tuple[str, ...]) -> Iterator[tuple[str, tarfile.TarInfo]]:
        for child in self._children[folder]:
            real, name = self._resolve(child), posixpath.join(shown, posixpath.basename(child))
            if real in (folder, *above):
                raise Failed(f"The artifact {child} is a link to a folder that holds it.")
            yield name, self._members[real]
            if self._members[real].isdir():
                yield from self.walk(real, name, (folder, *above))

    def _resolve(self, name: str) -> str:
        place, parts, links = "", name.split("/"), 0
        outside = Failed(f"The artifact {name} is a link that points outside the artifacts.")
        while parts:
            part = parts.pop(0)
            if part in ("", "."):
                continue
            if part == "..":
                if not place:
                    raise outside
                place = posixpath.dirname(place)
                continue
            member = self._members.get(posixpath.join(place, part))
            if not member or links > _MOST_LINKS:
                raise Failed(f"The artifact {name} is a link that leads nowhere.")
            if not member.issym():
                place = posixpath.join(place, part)
            elif member.linkname.startswith("/"):
                raise outside
            else:
                parts, links = [*member.linkname.split("/"), *parts], links + 1
        return place
