"""The real command on a real cluster."""

import json
import socket
from types import SimpleNamespace

from tests.support.cli import Oxherd, finish, shell, wait_until, write
from tests.support.model_server import Reply
from tests.support.ray_cluster import ray_cluster
from tests.support.repos import git
from tests.support.sandboxes import Nap

NAMES = ("a", "b", "c", "d")


def coder(request):
    name = request.subtask
    return Reply(shell(f"sed -i s/old/new/ {name}.txt"), write(f"{name}.md", "Notes\n"), finish())


def prepare(folder, pause):
    folder.mkdir()
    oxherd = Oxherd(folder)
    oxherd.script = coder
    oxherd.make_repo({f"{name}.txt": "old\n" for name in NAMES})
    subtasks = [{"id": n, "files": [f"{n}.*"], "verify": [f"{pause} && grep new {n}.txt"]} for n in NAMES]
    return oxherd, oxherd.plan(*subtasks, verify=["test -s a.txt"], done=[{"absent": "old", "in": ["*.txt"]}])


def move_into(cluster, remote, monkeypatch):
    remote.server.socket.close()
    remote.server.socket = cluster.listen()
    remote.server.url = f"http://127.0.0.1:{remote.server.socket.getsockname()[1]}"
    remote.configure(sandbox={"backend": "ray", "address": cluster.address})
    remote.env |= cluster.env
    monkeypatch.setattr("tests.support.cli.sys", SimpleNamespace(executable=cluster.python))


def result_tree(oxherd, status):
    assert status["status"] == "done" and len(oxherd.requests("coder")) == len(NAMES)
    assert [subtask["attempts"] for subtask in status["subtasks"]] == [1] * len(NAMES)
    return git(oxherd.repo, "rev-parse", f"{status['branch']}^{{tree}}")


def test_a_run_that_loses_a_node_gives_the_same_tree_as_a_local_one(cluster, tmp_path, monkeypatch):
    local, plan = prepare(tmp_path / "local", "true")
    with local.server:
        expected = result_tree(local, local.json("run", "--plan", plan))

    remote, plan = prepare(tmp_path / "remote", nap := Nap(seconds=1))
    move_into(cluster, remote, monkeypatch)
    with remote.server:
        run = remote.start("run", "--plan", plan, "--json")
        checks = wait_until(lambda: remote.server.count and nap.processes())
        checks[0].suspend()
        cluster.kill(cluster.node_of(checks[0]))
        stdout, stderr = run.communicate()
    cluster.add_nodes("spare")
    assert run.returncode == 0 and "was lost" in stderr, stderr
    assert result_tree(remote, json.loads(stdout)) == expected
    assert f"{socket.gethostname()}-" in remote("transcript", "last", "a").stdout


def test_a_lost_cluster_pauses_the_run_which_resumes_elsewhere(tmp_path, monkeypatch):
    remote, plan = prepare(tmp_path / "remote", nap := Nap(seconds=1))
    with ray_cluster("only") as cluster:
        move_into(cluster, remote, monkeypatch)
        with remote.server:
            run = remote.start("run", "--plan", plan, "--json")
            wait_until(lambda: remote.server.count == len(NAMES) and nap.processes())[0].suspend()
            cluster.kill("head")
            paused = json.loads(run.communicate()[0])
            assert (run.returncode, paused["status"]) == (3, "paused") and "Ray cluster" in paused["reason"]
    monkeypatch.undo()
    remote.configure()
    result_tree(remote, remote.json("resume", "last"))
