"""selfsame, the nearest other tool, on the Python cases. It replays the arguments that the tests passed."""

import shlex

from benchmarks.slips.corpus import Case
from benchmarks.slips.workshop import Workshop

_RELEASE = "selfsame==0.3.0"
_DIVERGED = 1


def install(workshop: Workshop) -> None:
    workshop.shell(f"pip install -q --target peer {_RELEASE} --upgrade", workshop.folder)


def verdict(workshop: Workshop, case: Case) -> tuple[bool, str]:
    """Whether it found a divergence, and its last line. It runs in a network namespace, with no network."""
    refactor = case.refactor
    repo, commit = workshop.repo(refactor), workshop.commit_of(case)
    module = refactor.source.removeprefix("pypi:").partition("=")[0].replace("-", "_")
    # It records nothing in a module whose doctests pytest collects, so it is given the other tests alone.
    test = refactor.test.removeprefix("PYTHONPATH=src ").partition(" --doctest-modules")[0]
    verify = f"{shlex.quote(str(workshop.folder))}/peer/bin/selfsame verify --base main --modules {module}"
    try:
        done = workshop.attempt(
            f"git checkout -qf {commit}; unshare -rn {verify} --changed-only -- {test}",
            repo,
            PYTHONPATH=f"{workshop.folder}/peer:{repo}/src",
        )
    finally:
        workshop.shell("git checkout -qf main; git clean -qfd", repo)
    last = (done.stdout.strip() or done.stderr.strip()).rpartition("\n")[2]
    return done.returncode == _DIVERGED and "DIVERGENCE" in done.stdout, last
