"""The real `oxherd serve` on a free loopback port, and Chromium to look at it."""

import shutil
from contextlib import contextmanager

import httpx2

from tests.support.cli import wait_until


class Served:
    def __init__(self, oxherd, *options):
        self.oxherd, self.log = oxherd, oxherd.folder / "serve.log"
        with self.log.open("a") as log:
            self.process = oxherd.start("serve", "--port", "0", *options, stderr=log)
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.log.read_text()
        self.url, _, self.token = self.link.partition("/?token=")
        self._clients = []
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
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)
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
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # The rule keeps the browser's own background requests off the network.
        local = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[local])
        yield browser
        browser.close()
