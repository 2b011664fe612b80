"""A loopback web server for a directory target that has none. It outlives the command that starts it."""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from agents.deployer.ledger import write_whole
from sandbox.workspace.locks import try_lock

IDLE_MINUTES = 60
_LOCK, _PORT, _WANTED = "preview.lock", "preview.port", "preview.wanted"


def preview_url(folder: Path) -> str | None:
    """None when no preview is running for the target whose records are in `folder`."""
    if not (folder / _WANTED).exists():
        return None
    lock = try_lock(folder / _LOCK)
    if lock:
        lock.close()
        return None
    return _url(folder)


def start_preview(folder: Path, site: Path) -> str:
    while True:
        lock = try_lock(folder / _LOCK)
        if lock:
            break
        url = preview_url(folder)
        if url:
            return url
        time.sleep(0.05)  # Another process is starting or stopping it.
    with lock, _listen(folder) as listener:
        write_whole(folder / _PORT, b"%d" % listener.getsockname()[1])
        (folder / _WANTED).touch()
        arguments = [listener.fileno(), site / "current", folder / _WANTED, IDLE_MINUTES * 60]
        server = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("preview_server.py"), *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            pass_fds=[lock.fileno(), listener.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=server.wait, daemon=True).start()
    return _url(folder)


def stop_preview(folder: Path) -> None:
    (folder / _WANTED).unlink(missing_ok=True)
    while True:
        lock = try_lock(folder / _LOCK)
        if lock:
            lock.close()
            return
        if (folder / _WANTED).exists():
            return  # Another process has started it again.
        time.sleep(0.05)


def _url(folder: Path) -> str:
    return f"http://127.0.0.1:{int((folder / _PORT).read_bytes())}"


def _listen(folder: Path) -> socket.socket:
    """On the same port as last time, if it is free, so that a link keeps working."""
    try:
        return socket.create_server(("127.0.0.1", int((folder / _PORT).read_bytes())))
    except OSError:
        return socket.create_server(("127.0.0.1", 0))
