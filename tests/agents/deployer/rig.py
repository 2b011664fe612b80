"""Orders carried out in this process or a fork of it, on real targets."""

import multiprocessing
import urllib.request
from http.server import SimpleHTTPRequestHandler

from agents.deployer.ledger import Ledger, Release
from agents.deployer.orders import Order
from agents.deployer.rollout import carry_out
from agents.deployer.site import MANIFEST, artifact_hash
from tests.support.kodo_server import LoopbackServer
from tests.support.repos import write_files


def site(name):
    """A release whose name starts with `bad` fails the health check."""
    greeting = "Oops" if name.startswith("bad") else "Welcome"
    return {"index.html": f"{greeting} {name}".encode(), "js/app.js": f"// {name}".encode()}


def without_manifest(files):
    assert MANIFEST in files
    return {name: content for name, content in files.items() if name != MANIFEST}


def get(url, **headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as reply:
        return reply.read().decode()


def web_server(folder, handler=SimpleHTTPRequestHandler):
    class InFolder(handler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

    return LoopbackServer(InFolder)


class Rig:
    def __init__(self, folder, target):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.target, self.steps = folder, target, []

    @property
    def ledger(self):
        return Ledger.read(self.folder / "ledger.json")

    @property
    def states(self):
        return {version: release.state for version, release in self.ledger.releases.items()}

    def order(self, name=None, files=None, **more):
        if name:
            write_files(self.folder / name, files := files or site(name))
            more["release"] = Release(name, "run", "", artifact_hash(files), "/index.html", "Welcome")
            more["files"] = self.folder / name
        return Order(
            name="test", target=self.target, ledger=self.folder / "ledger.json", actor="test", **more
        )

    def run(self, order):
        self.steps = []
        return carry_out(order, lambda step: isinstance(step, str) or self.steps.append(step))

    def deploy(self, name, files=None, **more):
        return self.run(self.order(name, files, **more))

    def rollback(self, version=""):
        return self.run(self.order(version=version))

    @property
    def tools(self):
        return [step.tool for step in self.steps]

    def fork(self, order, prepare=lambda: None):
        return multiprocessing.get_context("fork").Process(target=lambda: (prepare(), self.run(order)))
