"""Copying commits between the person's repository and the private one, so that neither is ever left broken."""

from pathlib import Path

from core.errors import UsageError
from core.listing import counted
from supervisor.git.process import UNCONFIGURED, GitFailed, git, git_text

_PACK = ("pack-objects", "--stdout", "--quiet", "--delta-base-offset", "--window=3", "--threads=1")
_FEWEST_KEPT_PACKED = 100


def send(store: Path, root: Path, commit: str, known: str) -> list[str]:
    """Gives the repository at `root` all that `commit` needs. `known` is the commit that the run started on.

    Returns those of the person's own commits that had to go along, because no branch of theirs has them now.
    """
    if _is_on_a_branch(root, known):
        revisions = f"{commit}\n^{known}\n".encode()
        _receive(root, git(store, *_PACK, "--revs", stdin=revisions, env=UNCONFIGURED))
        return []
    # An amended commit may be pruned at any moment, whole or in part, so nothing of it is relied on.
    lacking = _commits_lacking(store, root, commit)
    listing = "".join(f"{each}\n" for each in lacking).encode()
    objects = git(store, "rev-list", "--objects", "--no-walk", "--stdin", stdin=listing, env=UNCONFIGURED)
    _receive(root, git(store, *_PACK, stdin=objects, env=UNCONFIGURED))
    own = set(git_text(store, "rev-list", known, env=UNCONFIGURED).split())
    return [each for each in lacking if each in own]


def fetch_missing_files(root: Path, commit: str) -> None:
    """Completes one commit of a partial clone, as checking all of it out would, in one request for each level."""
    remotes = git_text(root, "config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1))
    remote = remotes.partition("\n")[0].removeprefix("remote.").removesuffix(".promisor")
    options = (
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--recurse-submodules=no",
        "--filter=blob:none",
    )
    asked: list[str] = []
    while True:
        listed = git_text(root, "rev-list", "--objects", "--no-walk", "--missing=print", commit).split("\n")
        missing = [line[1:] for line in listed if line.startswith("?")]
        if not missing:
            return
        lacks = (
            f"{root} is a partial clone that lacks {counted(len(missing), 'file')} of commit {commit[:10]}"
        )
        if missing == asked:
            raise UsageError(f"{lacks}, and {remote} did not send them.")
        asked = missing
        try:
            wanted = "\n".join(missing).encode()
            git(
                root,
                "fetch",
                *options,
                "--stdin",
                remote,
                stdin=wanted,
                settings=["fetch.negotiationAlgorithm=noop"],
            )
        except GitFailed as error:
            raise UsageError(
                f"{lacks}. Checks need them all, and fetching them from {remote} failed: {error.detail}"
            ) from None


def _receive(root: Path, pack: bytes) -> None:
    """As `git fetch` does, it unpacks a few objects and keeps many in their pack."""
    if int.from_bytes(pack[8:12]) < _FEWEST_KEPT_PACKED:
        git(root, "unpack-objects", "-q", stdin=pack)
    else:
        git(root, "index-pack", "--stdin", stdin=pack)


def _is_on_a_branch(root: Path, commit: str) -> bool:
    """Or behind any other ref, which keeps git from pruning it."""
    # `--missing` stops a partial clone from asking its remote for the commit.
    asking = ("rev-list", "--missing=print", "--max-count=1", commit, "--not", "--all")
    try:
        return not git(root, *asking)
    except GitFailed:
        return False


def _commits_lacking(store: Path, root: Path, tip: str) -> list[str]:
    theirs = set(git_text(root, "rev-list", "--all").split())
    lines = git_text(store, "rev-list", "--parents", tip, env=UNCONFIGURED).split("\n")
    parents = {line.split()[0]: line.split()[1:] for line in lines}
    lacking: dict[str, None] = {}
    waiting = [tip]
    while waiting:
        commit = waiting.pop()
        if commit in theirs or commit in lacking:
            continue
        if commit not in parents:
            raise UsageError(
                f"The result builds on commit {commit[:10]}, which no branch of {root} has any more. "
                "Fetch it, or carry the result over with: oxherd update RUN --onto HEAD"
            )
        lacking[commit] = None
        waiting += parents[commit] or _recorded_parents(store, commit)
    return list(lacking)


def _recorded_parents(store: Path, commit: str) -> list[str]:
    """Where a shallow history ends, git's walk hides the parents that a commit names."""
    header = git_text(store, "cat-file", "commit", commit, env=UNCONFIGURED).partition("\n\n")[0]
    return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
