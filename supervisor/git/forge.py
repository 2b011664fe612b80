"""The commands that would publish a branch on GitHub or GitLab. Oxherd only prints them."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from supervisor.git.process import git_text


@dataclass(frozen=True)
class Forge:
    remote: str
    is_gitlab: bool
    target: str  # the branch that the run started on; empty for the forge's default

    def commands(self, branch: str, after: list[str], title: str, text: Path) -> list[str]:
        # A request has one base. One that needs several others is a draft until they are merged.
        base = after[0] if len(after) == 1 else self.target
        if self.is_gitlab:
            words = ["glab", "mr", "create", "--yes", "--source-branch", branch]
            words += ["--target-branch", base] if base else []
            body = f'--description "$(cat {shlex.quote(str(text))})"'
        else:
            words = ["gh", "pr", "create", "--head", branch]
            words += ["--base", base] if base else []
            body = f"--body-file {shlex.quote(str(text))}"
        words += ["--draft"] if len(after) > 1 else []
        return [self.push(branch), f"{shlex.join([*words, '--title', title])} {body}"]

    def push(self, branch: str) -> str:
        return shlex.join(["git", "push", self.remote, branch])


def forge_of(root: Path, head: str) -> Forge:
    remotes = git_text(root, "remote").split()
    remote = remotes[0] if remotes and "origin" not in remotes else "origin"
    address = git_text(root, "config", f"remote.{remote}.url", ok=(0, 1)).lower()
    has_gitlab_files = (root / ".gitlab-ci.yml").exists() or (root / ".gitlab").is_dir()
    is_gitlab = "gitlab" in address or (has_gitlab_files and "github" not in address)
    return Forge(remote, is_gitlab, _branch_at(root, head))


def _branch_at(root: Path, head: str) -> str:
    """Of those that are still at `head`, the one that is checked out, or else the only one."""
    fields = "--format=%(HEAD) %(refname:lstrip=2)"
    lines = git_text(root, "for-each-ref", fields, f"--points-at={head}", "refs/heads/").splitlines()
    chosen = [line for line in lines if line.startswith("*")] or lines
    return chosen[0][2:] if len(chosen) == 1 else ""
