"""The real `oxherd serve` on a free loopback port, Chromium to look at it, and a TLS proxy to put before it."""

import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx2
from typer.testing import CliRunner

from supervisor.cli.serving import commands
from tests.support.cli import Oxherd, wait_until
from tests.support.forked import Forked


def admin(oxherd, *arguments):
    """A command about tenants, tokens or webhooks. It runs in this process, which saves starting one."""
    env = {"OXHERD_HOME": str(oxherd.home)}
    result = CliRunner().invoke(commands, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


class Served:
    def __init__(self, oxherd, *options, port=0):
        self.oxherd, command = oxherd, ("serve", "--port", port, *options)
        if type(oxherd) is Forked:  # a subclass may start its commands in another way
            self.process = oxherd.start(*command)
            self.link, self.log = self.process.first_line(), self.process.output / "2"
        else:
            self.log = oxherd.folder / "serve.log"
            with self.log.open("a") as log:
                self.process = Oxherd.start(oxherd, *command, stderr=log)
            self.link = self.process.stdout.readline().strip()
        assert self.link, self.log.read_text()
        self.url, _, self.token = self.link.partition("/?token=")
        self._address, self._clients = f"http://127.0.0.1:{port}" if port else self.url, []
        self.owner = self.client(self.token)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.process.terminate()
        self.process.communicate()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def client(self, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        # Plain HTTP on loopback needs no certificates, and loading them is slow.
        client = httpx2.Client(
            base_url=self._address, headers=headers, timeout=60, trust_env=False, verify=False
        )
        self._clients.append(client)
        return client

    def stopped(self, run):
        """The run's status, once no process is working on it."""

        def status():
            found = self.owner.get(f"/api/runs/{run}").json()
            return found if found["status"] not in ("planning", "running") else None

        return wait_until(status)


@contextmanager
def chromium():
    """The whole browser, as a person has it."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, launch_chromium(playwright, "chromium") as browser:
        yield browser


def launch_chromium(playwright, program="chromium-headless-shell"):
    """The shell is the same engine with no window around it, which would cost more than the pages do."""
    path = shutil.which(program)
    assert path, f"{program} is not installed"
    # The rule keeps the browser's own background requests off the network.
    local = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=path, args=[local])


@contextmanager
def tls_proxy(folder, port):
    """Gives its own address. It ends TLS with a new self-signed certificate, and passes the bytes to `port`."""
    key, certificate = folder / "proxy.key", folder / "proxy.crt"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", port)) as inner,
            ):
                while True:
                    source = select.select([outer, inner], [], [])[0][0]
                    data = source.recv(65_536)
                    if not data:
                        return
                    (inner if source is outer else outer).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_address[1]}"
        server.shutdown()
