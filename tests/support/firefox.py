"""Debian's Firefox, driven over its own Marionette protocol. Playwright needs commands that this build lacks."""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.support.cli import wait_until

# It resolves no names, so it stays on loopback.
_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "dom.ipc.processPrelaunch.enabled": False}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession", capabilities={})
        self.send("SetTimeouts", implicit=60_000)

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def find(self, xpath):
        """Waits for the element."""
        (element,) = self.send("FindElement", using="xpath", value=xpath).values()
        return element

    def click(self, xpath):
        self.send("ElementClick", id=self.find(xpath))

    def fill(self, xpath, text):
        self.send("ElementClear", id=self.find(xpath))
        self.send("ElementSendKeys", id=self.find(xpath), text=text)

    def value(self, xpath):
        return self.send("GetElementProperty", id=self.find(xpath), name="value")

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _PREFERENCES.items())
    )
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    port = profile / "MarionetteActivePort"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            number = int(wait_until(lambda: port.exists() and port.read_text(), seconds=120))
            with (
                socket.create_connection(("127.0.0.1", number)) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
