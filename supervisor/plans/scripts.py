"""The repository's own scripts that a plan's checks run. Editing one changes what "done" means."""

import posixpath
import re
from collections.abc import Iterable

from core.plan import Check

_RUN = re.compile(
    r"""(?:^|[;&|(\n])\s*(?:!\s+|\w+=\S*\s+|(?:env|exec|uv run|poetry run|npx)\s+)*"""
    r"""(?:(?:\S*/)?(?:(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|source|\.)\s+(?:-\w+\s+)*)?"""
    r"""["']?([\w./-]+)"""
)
# `python app.py` runs the code under change, and is no check of its own.
_JUDGES = re.compile(
    r"check|verif|valid|assert|lint|smoke|test|done|(^|[/_-])ci[/._-]|\.(ba)?sh$", re.IGNORECASE
)


def scripts_run_by(checks: Iterable[Check]) -> set[str]:
    """Paths from the repository's root. Some are programs, and name no file there."""
    words = (word for check in checks if isinstance(check, str) for word in _RUN.findall(check))
    return {posixpath.normpath(word) for word in words if _JUDGES.search(word)}
