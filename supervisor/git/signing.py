"""Signing a result as the person's git would. Only what is delivered is signed, never a commit on trial."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from supervisor.git.process import UNCONFIGURED, GitFailed, git, git_text
from supervisor.git.store import Store

_REFS = "refs/oxherd/signed"


@dataclass(frozen=True)
class Signed:
    tip: str
    copies: dict[str, str] = field(default_factory=dict)  # the signed id of each commit
    failure: str = ""  # why the result is unsigned, although the person's git signs


def signed(root: Path, store: Store, head: str, tip: str) -> Signed:
    """The commits after `head`, signed if `commit.gpgSign` is set. Each is signed once, so ids are stable."""
    if git_text(root, "config", "--type=bool", "commit.gpgSign", ok=(0, 1)) != "true":
        return Signed(tip)
    copies: dict[str, str] = {}
    oldest_first = ("rev-list", "--topo-order", "--reverse", tip, f"^{head}")
    for commit in git_text(store.path, *oldest_first, env=UNCONFIGURED).split():
        parents = [copies.get(parent, parent) for parent in store.parents_of(commit)]
        try:
            copies[commit] = _signed_copy(root, store, commit, parents)
        except GitFailed as error:
            return Signed(
                tip, failure=f"Your git signs commits, but these could not be signed: {error.detail}"
            )
    return Signed(copies.get(tip, tip), copies)


def _signed_copy(root: Path, store: Store, commit: str, parents: list[str]) -> str:
    known = store.repo.references.get(f"{_REFS}/{commit}")
    if known:
        return str(known.target)
    header, _, message = store.repo[commit].read_raw().partition(b"\n\n")
    # A follow-up builds on commits that were signed when they were delivered.
    if b"\ngpgsig " in header and store.parents_of(commit) == parents:
        return commit
    env = {"GIT_OBJECT_DIRECTORY": str(store.path / "objects")}
    for role, name, email, date in re.findall(r"(?m)^(author|committer) (.*) <(.*)> (.*)", header.decode()):
        prefix = f"GIT_{role.upper()}"
        env |= {f"{prefix}_NAME": name, f"{prefix}_EMAIL": email, f"{prefix}_DATE": date}
    signing = (
        "commit-tree",
        "-S",
        *(word for parent in parents for word in ("-p", parent)),
        store.tree_of(commit),
    )
    copy = (
        git(root, *signing, stdin=message, env=env, settings=["i18n.commitEncoding=UTF-8"]).decode().strip()
    )
    store.repo.references.create(f"{_REFS}/{commit}", copy, force=True)
    return copy
