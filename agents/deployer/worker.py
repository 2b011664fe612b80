"""The deployer's own process: an order on stdin, and its steps and outcome on stdout, a JSON line each."""

import json
import os
import sys
import threading

from agents.deployer.orders import Order, Outcome
from agents.deployer.rollout import carry_out
from core.steps import ToolRan


def _send(message: ToolRan | Outcome | str) -> None:
    print(
        json.dumps([type(message).__name__, message if isinstance(message, str) else vars(message)]),
        flush=True,
    )


def _end_with_supervisor() -> None:
    """It holds the other end of stdin, and sends nothing more."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    os.umask(0o022)  # A web server that runs as another user must be able to read the site.
    order = Order.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    _send(carry_out(order, _send))


if __name__ == "__main__":
    main()
