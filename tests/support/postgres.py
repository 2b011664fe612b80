"""Commands for a real PostgreSQL, from Debian's package."""

from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
PSQL = f"{PROGRAMS}/psql"
URL = "postgresql://postgres@localhost/test"
READY = f"{PROGRAMS}/pg_isready -h localhost"


def start(folder):
    """The server answers before the database exists, as it does in most projects' scripts."""
    return (
        f"PATH={PROGRAMS}:$PATH; initdb -N --no-locale -U postgres -D {folder} && "
        f"pg_ctl -D {folder} -o -F start && createdb -U postgres test; exit $?"
    )
