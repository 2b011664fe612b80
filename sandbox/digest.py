"""Names for the folders of caches."""

import hashlib


def digest(value: object) -> str:
    """A short name for a cache entry."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]
