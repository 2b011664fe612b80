"""Gives files the dates that a cache expects, since Cargo, Maven and Babel judge what has changed by them."""

import os
import time
from collections import defaultdict

from sandbox.digest import digest
from sandbox.workspace import disk
from sandbox.workspace.files import Files, date_in, stamp_of

# For each file, and each folder with its final slash: a name for its content, and its date in nanoseconds.
Sources = dict[str, tuple[str, int]]


def read_sources(files: Files) -> Sources:
    """A file that a command has changed is left out, so that it counts as changed ever after."""
    sources = {}
    for prefix, content in _folders(files).items():
        folder = disk.lstat(files.root + prefix)
        if not folder:
            continue
        sources[prefix] = content, folder.st_mtime_ns
        for name, (node, stamp, _) in files.records[prefix].items():
            found = disk.lstat(files.root + prefix + name)
            if found and stamp_of(found) == stamp:
                sources[prefix + name] = node[0], found.st_mtime_ns
    return sources


def changed_files(files: Files, sources: Sources) -> set[str]:
    """The files that were added, edited or removed since the build."""
    now = {
        prefix + name: record[0][0]
        for prefix, records in files.records.items()
        for name, record in records.items()
    }
    then = {path: content for path, (content, _) in sources.items() if path and not path.endswith("/")}
    return {path for path, _ in now.items() ^ then.items()}


async def set_dates(files: Files, sources: Sources, finished: int) -> bool:
    """What is as it was for the build gets its date of then, and all else one after the build.

    The files must just have been synced. Returns whether any file's date was changed.
    """
    later, pace, changed = max(time.time_ns(), finished + 1), disk.Pace(), False

    def right_date(path: str, content: str, date: int) -> int:
        content_then, date_then = sources.get(path, ("", 0))
        if content == content_then:
            return date_then
        return date if date > finished else later

    for prefix, content in _folders(files).items():
        for name, (node, stamp, _) in list(files.records[prefix].items()):
            date = right_date(prefix + name, node[0], date_in(stamp))
            if date != date_in(stamp):
                files.set_date(prefix + name, node, date)
                changed = True
        date = right_date(prefix, content, later)
        os.utime(files.root + prefix, ns=(date, date))
        await pace.breathe()
    return changed


def _folders(files: Files) -> dict[str, str]:
    names: dict[str, list[str]] = defaultdict(list)
    for prefix, records in files.records.items():
        names[prefix] += records
        if prefix:
            names[prefix[: prefix.rfind("/", 0, -1) + 1]].append(prefix)
    return {prefix: digest(sorted(names[prefix])) for prefix in files.records}
