"""A real Ray cluster in a network namespace that has only loopback. Each node has its own data folder."""

import os
import secrets
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil

PORT = 6379
_ROOT = os.geteuid() == 0
_HOLD = "ip link set lo up; echo; read _"
_START = "from ray.scripts.scripts import main; main()"


class RayCluster:
    """`hidden` is a folder that the nodes cannot see, as if it were on another machine."""

    address = f"127.0.0.1:{PORT}"

    def __init__(self, folder, hidden):
        self.folder, self._hidden, self.nodes = Path(folder), hidden, {}
        self.env = {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "500",
            "RAY_gcs_rpc_server_reconnect_timeout_s": "3",
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
        }
        # Every process of the cluster ends with the first one, and that ends with its standard input.
        namespaces = ["--net", "--pid", "--mount-proc", *([] if _ROOT else ["--map-root-user"])]
        self._holder = subprocess.Popen(
            ["unshare", *namespaces, "--kill-child", "sh", "-ec", _HOLD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
        )
        assert self._holder.stdout.readline(), "cannot make a network namespace"
        first = Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children").read_text().strip()
        user = [] if _ROOT else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", "--target", first, *user, "--net", "--pid", "--mount", "--wd=."]
        self.python = self.folder / "python"
        self.python.write_text(f'#!/bin/sh\nexec {shlex.join([*self.enter, sys.executable])} "$@"\n')
        self.python.chmod(0o755)

    def start_head(self):
        """It has no CPUs, like the node on a supervisor's machine."""
        self._start("head", "--head", f"--port={PORT}", "--num-cpus=0", "--include-dashboard=false")
        self._wait("head")

    def add_nodes(self, *names, cpus=1):
        for name in names:
            self._start(name, f"--address={self.address}", f"--num-cpus={cpus}")
        for name in names:
            self._wait(name)

    @contextmanager
    def joined(self):
        """Only a supervisor's driver process talks to Ray, so it alone has to enter the namespace."""
        python = SimpleNamespace(executable=str(self.python))
        with mock.patch.dict(os.environ, self.env), mock.patch("sandbox.cluster.link.sys", python):
            yield

    def listen(self):
        """A listening socket on the namespace's loopback, for a server that runs outside it."""
        program = "import socket as s; server = s.create_server(('127.0.0.1', 0)); "
        program += "s.send_fds(s.socket(fileno=0), [b'.'], [server.fileno()])"
        ours, theirs = socket.socketpair()
        with ours, theirs:
            subprocess.run([self.python, "-c", program], stdin=theirs, check=True)
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])

    def node_of(self, process):
        pids = {parent.pid for parent in process.parents()}
        return next(name for name, node in self.nodes.items() if node.pid in pids)

    def kill(self, name):
        """Like a power cut: Ray's workers are outside the node's process group, and must not finish first."""
        node = self.nodes.pop(name)
        for process in [psutil.Process(node.pid), *psutil.Process(node.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        node.wait()

    def stop(self):
        self._holder.communicate()
        for process in self.nodes.values():
            process.wait()

    def _start(self, name, *options):
        (home := self.folder / name).mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home"), "OXHERD_HOME": str(home)}
        hide = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs none "$0"; exec "$@"', self._hidden]
        small = [f"--object-store-memory={80 << 20}", f"--memory={8 << 30}", "--node-ip-address=127.0.0.1"]
        ports = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        ports += [f"--temp-dir={home}"]
        start = [sys.executable, "-uc", _START, "start", "--block", "--disable-usage-stats"]
        with (home / "log").open("wb") as log:
            self.nodes[name] = subprocess.Popen(
                [*self.enter, *(hide if self._hidden else []), *start, *small, *ports, *options],
                env=env | self.env,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _wait(self, name):
        log, deadline = self.folder / name / "log", time.monotonic() + 120
        while "Ray runtime started" not in log.read_text():
            assert self.nodes[name].poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)


@contextmanager
def ray_cluster(*names, hidden=None):
    # Not under pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="ray-") as folder:
        cluster = RayCluster(folder, hidden)
        try:
            cluster.start_head()
            cluster.add_nodes(*names)
            yield cluster
        finally:
            cluster.stop()
