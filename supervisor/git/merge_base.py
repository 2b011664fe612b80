"""Finding the commit that a change in the person's repository was made on."""

from pathlib import Path

from core.errors import UsageError
from supervisor.git.checkout import resolve_commit
from supervisor.git.process import git_text

_USUAL_NAMES = ("main", "master", "trunk", "develop")


def start_of_change(root: Path, commit: str, base: str | None) -> tuple[str, str]:
    """The merge base of `commit` with `base` or the default branch, and a warning if it is only a stand-in."""
    names = [base] if base is not None else _default_branch(root)
    others = [resolve_commit(root, name) for name in names]
    # Given a branch and its remote's copy, git takes whichever has come closer to `commit`.
    found = git_text(root, "merge-base", commit, *others, ok=(0, 1))
    if found:
        return found, ""
    if git_text(root, "rev-parse", "--is-shallow-repository") != "true":
        raise UsageError(f"The change shares no history with {names[0]}. Name its base with --base REF.")
    if base is None:
        raise UsageError(
            f"This clone is shallow, and does not show where the change left {names[0]}. "
            "Name its base with --base REF, or run: git fetch --unshallow"
        )
    warning = f"This clone is too shallow to show a merge base, so the change is compared with {base} itself."
    return others[0], warning


def _default_branch(root: Path) -> list[str]:
    """The local branch and origin's copy of it, or the one of them that exists."""
    named_by_origin = git_text(root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", ok=(0, 1))
    configured = git_text(root, "config", "init.defaultBranch", ok=(0, 1))
    names = [named_by_origin.removeprefix("refs/remotes/origin/"), configured, *_USUAL_NAMES]
    for name in filter(None, names):
        refs = [f"refs/heads/{name}", f"refs/remotes/origin/{name}"]
        existing = [ref for ref in refs if git_text(root, "rev-parse", "--verify", "--quiet", ref, ok=(0, 1))]
        if existing:
            return existing
    raise UsageError(f"Cannot tell which is the default branch of {root}. Name the base with --base REF.")
