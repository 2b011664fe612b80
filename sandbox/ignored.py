"""Names the ignored files that a failure may have missed, since they stay out of the sandbox."""

import os
import re
import subprocess

from sandbox.api import Project
from sandbox.workspace.extras import IMPORTS_NEED, is_cache, is_dependency_folder

_MOST = 10
# Each of these tools fills its folder itself when it runs the tests.
_OUTPUT_FOLDERS = {"target": ("pom.xml", "Cargo.toml"), "build": ("build.gradle", "build.gradle.kts")}
_WORD = re.compile(r"[\w.@+/-]+")
_MODULE_SUFFIX = re.compile(r"(/__init__\.py|/index\.\w+|\.(py|[cm]?[jt]sx?|json))$")


def mentioned_ignored_files(project: Project, output: str) -> list[str]:
    """Those that `output` names by path, by file name or as a module."""
    words = {word.strip("./") for word in _WORD.findall(output.replace(f"{project.checkout}/", ""))}
    quoted = {word.strip("./") for word in re.findall(r"['\"]([\w.@+/-]+)['\"]", output)}
    file_names = {os.path.basename(word) for word in _WORD.findall(output)}
    modules = {form for word in quoted for form in (word, word.replace(".", "/"))}

    def is_mentioned(path: str) -> bool:
        name, parts = os.path.basename(path), _MODULE_SUFFIX.sub("", path).split("/")
        if path in words or (not _WORD.fullmatch(path) and name in output):
            return True
        if "." in name and name in file_names and not name.startswith(("__init__.", "index.")):
            return True
        return any("/".join(parts[start:]) in modules for start in range(len(parts)))

    found = [path for path in _left_out(project) if is_mentioned(path)]
    return sorted(found, key=lambda path: (path not in words, path.count("/"), path))[:_MOST]


def _left_out(project: Project) -> list[str]:
    listing = [
        "git",
        "-c",
        "core.fsmonitor=false",
        "ls-files",
        "-z",
        "-oi",
        "--exclude-standard",
        "--directory",
    ]
    listed = subprocess.run(listing, cwd=project.checkout, capture_output=True, check=False).stdout
    paths, queue = [], [os.fsdecode(path).rstrip("/") for path in listed.split(b"\0") if path]
    for path in queue:
        full = f"{project.checkout}/{path}"
        if is_cache(path) or is_cache(f"{path}/") or IMPORTS_NEED.fullmatch(os.path.basename(path)):
            continue
        if _is_made_by_the_tests(full):
            continue
        if not os.path.isdir(full):
            if path not in project.include or path in project.denied:
                paths.append(path)
        elif _may_look_inside(full) and len(queue) < 100_000:
            queue += [f"{path}/{name}" for name in os.listdir(full)]
    return list(dict.fromkeys(paths))


def _may_look_inside(folder: str) -> bool:
    return os.access(folder, os.R_OK) and not os.path.islink(folder) and not is_dependency_folder(folder)


def _is_made_by_the_tests(path: str) -> bool:
    parent, name = os.path.split(path)
    return any(os.path.exists(f"{parent}/{manifest}") for manifest in _OUTPUT_FOLDERS.get(name, ()))
