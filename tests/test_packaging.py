"""An installed Oxherd runs its demo anywhere, whatever else is called `agents` there."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.repos import commit_files, git, write_files

ROOT = Path(__file__).parents[1]
UV = shutil.which("uv") or ROOT / ".tools" / "bin" / "uv"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_beside_decoy_packages(tmp_path, source):
    copy, venv, elsewhere = tmp_path / "copy", tmp_path / "venv", tmp_path / "elsewhere"
    names = git(ROOT, "ls-files", "-co", "--exclude-standard", "-z").strip("\0").split("\0")
    write_files(copy, {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()})
    if source == "wheel":
        subprocess.run([UV, "build", "-q", "--wheel"], cwd=copy, check=True)
        wanted = next((copy / "dist").glob("*.whl"))
    else:
        git(copy, "init", "-q")
        commit_files(copy, {})
        wanted = f"git+{copy.as_uri()}"
    subprocess.run([UV, "venv", "-q", "-p", sys.executable, venv], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--no-deps", "-p", venv, wanted], cwd=tmp_path, check=True)
    # The dependencies are borrowed. A plain path does not bring along the editable install beside them.
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert {path.name.partition("-")[0] for path in packages.iterdir() if path.is_dir()} <= {
        "oxherd",
        "__pycache__",
    }
    shutil.rmtree(copy)
    decoy = "raise SystemExit('the decoy was imported')"
    write_files(
        elsewhere, {f"{name}/__init__.py": decoy for name in ("agents", "supervisor", "sandbox", "core")}
    )
    env = {
        "PATH": f"{Path(sys.base_prefix, 'bin')}:/usr/local/bin:/usr/bin:/bin",
        "PYTHONPATH": str(elsewhere),
        "OXHERD_HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path),
    }
    done = subprocess.run(
        [venv / "bin" / "oxherd", "demo", "--json"], cwd=elsewhere, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "replies are recorded" in done.stderr
    status = json.loads(done.stdout)
    assert len([subtask for subtask in status["subtasks"] if subtask["status"] == "landed"]) >= 6
    assert "bookshop/utils.py" not in git(status["repo"], "ls-tree", "-r", "--name-only", status["branch"])
