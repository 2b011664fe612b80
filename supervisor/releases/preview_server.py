"""The preview's process. It ends when it is left unused, or when the file that says it is wanted goes."""

import os
import socket
import sys
import time
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class Handler(SimpleHTTPRequestHandler):
    timeout = 30
    last_used = time.monotonic()

    def send_head(self) -> Any:
        # A foreign site can point its own name at this address, and so read it through the browser.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return self.send_error(HTTPStatus.MISDIRECTED_REQUEST)
        Handler.last_used = time.monotonic()
        return super().send_head()

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()


def serve(listener: int, site: str, wanted: str, idle_seconds: float) -> None:
    handler = partial(Handler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket, server.timeout = socket.socket(fileno=listener), 0.5
        while os.path.exists(wanted) and time.monotonic() - Handler.last_used < idle_seconds:
            server.handle_request()


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2], sys.argv[3], float(sys.argv[4]))
