"""A private Docker engine that leaves the machine's network alone, with images made from local files."""

import io
import os
import shutil
import subprocess
import tarfile
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import docker

# The image `hollow` holds only links into /usr, so with these mounts it has this machine's git and Python.
HOST_TOOLS = ("/usr", "/etc/alternatives")
_DOCKERD = shutil.which("dockerd", path=f"{os.environ['PATH']}:/usr/sbin")
_OFFLINE = ("--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false")

UNAVAILABLE = None if _DOCKERD and os.geteuid() == 0 else "a private Docker engine needs dockerd and root"


class DockerEngine:
    def __init__(self, folder):
        self.address = f"unix://{folder}/sock"
        places = [f"--data-root={folder}/data", f"--exec-root={folder}/exec", f"--pidfile={folder}/pid"]
        Path(folder, "daemon.json").write_text("{}")
        arguments = [_DOCKERD, *places, f"--config-file={folder}/daemon.json", "-H", self.address, *_OFFLINE]
        self._log = Path(folder, "log")
        with self._log.open("wb") as log:
            # Its mounts stay in a namespace of its own, and it ends if the tests are killed.
            guarded = ["setpriv", "--pdeathsig", "TERM", "unshare", "--mount", *arguments]
            self._process = subprocess.Popen(guarded, stdout=log, stderr=log)

    def connect(self):
        deadline = time.monotonic() + 90
        while True:
            try:
                self.client = docker.DockerClient(self.address)
                break
            except docker.errors.DockerException:
                assert self._process.poll() is None and time.monotonic() < deadline, self._log.read_text()
                time.sleep(0.1)
        self._import("hollow", {name: f"usr/{name}" for name in ("bin", "sbin", "lib", "lib64")})
        applets = subprocess.check_output(["busybox", "--list"], text=True).split()
        links = {f"bin/{name}": "busybox" for name in applets if name != "busybox"}
        self._import("busybox", links, {"bin/busybox": shutil.which("busybox")})

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _import(self, name, links, files=None):
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
            for path, source in (files or {}).items():
                tar.add(os.path.realpath(source), path)
            for path, target in links.items():
                entry = tarfile.TarInfo(path)
                entry.type, entry.linkname = tarfile.SYMTYPE, target
                tar.addfile(entry)
        self.client.api.import_image_from_data(archive.getvalue(), repository=name)


@contextmanager
def docker_engine():
    # Not under pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="engine-") as folder:
        engine = DockerEngine(folder)
        try:
            engine.connect()
            yield engine
        finally:
            engine.stop()
