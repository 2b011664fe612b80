"""A run's result as a git bundle."""

from supervisor.git.process import git
from supervisor.home import Home
from supervisor.journal.state import Run
from supervisor.web.errors import Refusal


def bundle(home: Home, run: Run) -> bytes:
    """The delivered branch, for any clone that has the commit which the run started from."""
    if not run.delivered:
        raise Refusal(409, f"Run {run.id} has delivered nothing yet: it is {run.status}.")
    # `git bundle` wants a ref, and the private repository has none for a result.
    revisions = f"{run.delivered}\n^{run.head}\n".encode()
    pack = git(home.store(run.repo), "pack-objects", "--revs", "--stdout", "--quiet", stdin=revisions)
    return f"# v2 git bundle\n-{run.head} base\n{run.delivered} refs/heads/{run.branch}\n\n".encode() + pack
