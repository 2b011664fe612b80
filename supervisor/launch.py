"""The console script. It makes sure that this copy's four packages are the ones imported."""

import os
import sys
from pathlib import Path


def main() -> None:
    # Paths in plans and replies are Unicode, and git stores them as UTF-8 whatever the locale.
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-P", "-X", "utf8", __file__, *sys.argv[1:]])
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    try:
        from supervisor.cli.app import main as run_command_line

        run_command_line()
    except KeyboardInterrupt:
        print("oxherd: interrupted.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
