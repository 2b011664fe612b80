"""The console script. It makes sure that this copy's three packages are the ones imported."""

import sys
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from supervisor.cli.app import main as run_command_line

    run_command_line()


if __name__ == "__main__":
    main()
