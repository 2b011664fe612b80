"""Repositories as people have them: dependencies, submodules, LFS, shallow clones and toolchains."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest

from core.globs import Globs
from sandbox.api import Command, SandboxUnavailable
from sandbox.environments import activated
from sandbox.fingerprint import fingerprint
from sandbox.ignored import mentioned_ignored_files
from sandbox.policy import Policy
from tests.support.repos import commit_files, git, make_repo, project_of, write_files
from tests.support.sandboxes import open_rig, until

PYTHON = os.path.realpath(sys.executable)


def make_venv(folder):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", folder], check=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))


def write_program(path, text):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


@pytest.mark.parametrize("settings", ["bubblewrap", "docker", "none"], indirect=True)
async def test_an_editable_install_imports_the_workspaces_copy(settings, tmp_path):
    checkout = make_repo(
        tmp_path / "repo", {"src/calc/__init__.py": "ANSWER = 42\n", ".gitignore": ".venv\n"}
    )
    (make_venv(checkout / ".venv") / "__editable__.calc.pth").write_text(f"{checkout}/src\n")
    async with open_rig(project_of(checkout, tmp_path)[0], **settings) as rig:
        broken = rig.edited({"src/calc/__init__.py": "ANSWER = 0\n"})
        assert await rig.output("python -c 'import calc; print(calc.ANSWER)'", broken) == "0\n"
        assert await rig.changes("true") == {}


async def test_a_fixed_copy_in_the_users_environment_does_not_hide_a_change(tmp_path):
    checkout = make_repo(tmp_path / "repo", {"src/calc.py": "ANSWER = 42\n", ".gitignore": ".venv\n"})
    origin = json.dumps({"dir_info": {}, "url": checkout.as_uri()})
    installed = {"calc.py": "ANSWER = 42\n", "calc-1.dist-info/direct_url.json": origin}
    write_files(make_venv(checkout / ".venv"), installed)
    async with open_rig(project_of(checkout, tmp_path)[0]) as rig:
        broken = rig.edited({"src/calc.py": "ANSWER = 0\n"})
        assert await rig.output("python -c 'import calc; print(calc.ANSWER)'", broken) == "0\n"


async def test_a_release_in_a_python_on_the_path_does_not_hide_a_change(tmp_path, monkeypatch):
    checkout = make_repo(tmp_path / "repo", {"src/calc/__init__.py": "ANSWER = 42\n"})
    write_files(make_venv(tmp_path / "conda"), {"calc/__init__.py": "ANSWER = 42\n"})
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}/conda/bin:/usr/bin:/bin")
    async with open_rig(project_of(checkout, tmp_path)[0]) as rig:
        broken = rig.edited({"src/calc/__init__.py": "ANSWER = 0\n"})
        assert await rig.output("python -c 'import calc; print(calc.ANSWER)'", broken) == "0\n"


@pytest.mark.parametrize("settings", ["bubblewrap", "docker"], indirect=True)
async def test_dependency_folders_are_read_only_and_stay_in_place(settings, tmp_path):
    checkout = make_repo(tmp_path / "repo", {"web/app/index.js": "1\n"})
    write_files(checkout, {"web/app/node_modules/left/index.js": "left\n"})
    write_program(checkout / "node_modules/.bin/lint", "echo linted")
    (outside := tmp_path / "outside").mkdir()
    async with open_rig(project_of(checkout, tmp_path)[0], **settings) as rig, rig.session() as session:
        moved = await session.run(
            rig.tree, Command(f"mv web old; ln -s {outside} web; ! touch node_modules/x")
        )
        after = await session.run(rig.tree, Command("lint; cat web/app/node_modules/left/index.js"))
        assert await rig.changes("true") == {}
    assert (moved.exit_code, after.stdout) == (0, "linted\nleft\n")
    assert os.listdir(outside) == [] and os.listdir(checkout / "node_modules") == [".bin"]


async def test_test_runners_can_keep_their_caches_in_node_modules(tmp_path):
    checkout = make_repo(tmp_path / "repo", {"index.js": "1\n"})
    write_files(checkout, {"node_modules/.vite-temp/old": "", "node_modules/left/index.js": ""})
    async with open_rig(project_of(checkout, tmp_path)[0]) as rig:
        assert await rig.output("cd node_modules/.vite-temp; touch new; ls") == "new\n"
    assert os.listdir(checkout / "node_modules/.vite-temp") == ["old"]


@pytest.mark.skipif(
    "--ro-overlay" not in subprocess.getoutput("bwrap --help"), reason="needs bubblewrap 0.11"
)
async def test_a_cache_folder_that_node_modules_lacks_can_be_written(tmp_path):
    checkout = make_repo(tmp_path / "repo", {"index.js": "1\n"})
    write_files(checkout, {"node_modules/left/index.js": "left\n"})
    async with open_rig(project_of(checkout, tmp_path)[0]) as rig:
        script = "cd node_modules; mkdir -p .vite-temp; touch .vite-temp/new && ! touch left/x && cat left/index.js"
        assert await rig.output(script) == "left\n"
    assert os.listdir(checkout / "node_modules") == ["left"]


async def test_a_submodule_is_there_read_only_without_its_denied_files(tmp_path):
    library = make_repo(tmp_path / "library", {"lib/code.py": "shared\n", ".env": "secret"})
    checkout = make_repo(tmp_path / "repo", {"a.txt": "a\n"})
    git(checkout, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor/library")
    commit_files(checkout, {})
    async with open_rig(project_of(checkout, tmp_path, denied=Globs([".env"], loose=True))[0]) as rig:
        script = "git status --short; cd vendor/library; ls -A; cat lib/code.py; ! touch lib/code.py"
        assert await rig.output(script) == "lib\nshared\n"
        assert await rig.changes("echo b >a.txt") == {"a.txt": "b\n"}


async def test_lfs_files_have_their_content_and_stay_pointers(tmp_path):
    oid = hashlib.sha256(b"large\n").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 6\n"
    checkout = make_repo(tmp_path / "repo", {"model.bin": pointer})
    write_files(checkout, {"model.bin": "large\n"})
    async with open_rig(project_of(checkout, tmp_path)[0]) as rig:
        assert await rig.output("cat model.bin; git status --short") == "large\n"
        assert await rig.changes("touch model.bin") == {}
        assert await rig.changes("git mv model.bin m.bin") == {"model.bin": None, "m.bin": pointer}


async def test_files_that_git_checks_out_with_crlf_have_it_but_their_blobs_do_not(tmp_path):
    files = {"win/.gitattributes": "*.txt eol=crlf\n", "win/a.txt": "a\r\n", "b.txt": "b\n"}
    async with open_rig(project_of(make_repo(tmp_path / "repo", files), tmp_path)[0]) as rig:
        assert await rig.output("cat win/a.txt b.txt; git status --short") == "a\r\nb\n"
        changes = await rig.changes("printf 'c\\r\\n' | tee -a win/a.txt b.txt")
    assert changes == {"win/a.txt": "a\nc\n", "b.txt": "b\nc\r\n"}


async def test_generated_files_go_with_a_package_that_is_renamed(tmp_path):
    checkout = make_repo(tmp_path / "repo", {"old/__init__.py": "1\n", ".gitignore": "*.so\n*.egg-info\n"})
    write_files(checkout, {"old/fast.so": "", "old.egg-info/PKG-INFO": ""})
    async with open_rig(project_of(checkout, tmp_path)[0]) as rig, rig.session() as session:
        before = await session.run(rig.tree, Command("ls old old.egg-info; mkdir old/__pycache__"))
        after = await session.run(
            rig.edited({"old/__init__.py": None, "new/__init__.py": "1\n"}), Command("ls")
        )
    assert "fast.so" in before.stdout and "PKG-INFO" in before.stdout
    assert after.stdout == "new\nold.egg-info\n"


@pytest.mark.parametrize("sees_denied", [False, True])
async def test_a_shallow_clone_has_a_working_history(sees_denied, tmp_path):
    origin = make_repo(tmp_path / "origin", {"a.txt": "1", ".env": "secret"})
    commit_files(origin, {"a.txt": "2"}, "Second")
    commit_files(origin, {"a.txt": "3"}, "Third")
    git(tmp_path, "clone", "-q", "--depth=2", f"file://{origin}", "repo")
    async with open_rig(project_of(tmp_path / "repo", tmp_path, denied=Globs([".env"]))[0]) as rig:
        output = await rig.output("git log --format=%s; git fsck --no-dangling", sees_denied=sees_denied)
    assert output == "Third\nSecond\n"


async def test_a_later_run_extends_the_censored_history_and_cuts_it_short(tmp_path, monkeypatch):
    monkeypatch.setattr("sandbox.workspace.history.COPIED_COMMITS", 2)
    checkout = make_repo(tmp_path / "repo", {"a.txt": "1", ".env": "secret"})
    project = project_of(checkout, tmp_path, denied=Globs([".env"]))[0]
    for number, expected in ((2, "2\nStart\n"), (3, "3\n2\nStart\n"), (6, "6\n5\n")):
        while (count := int(git(checkout, "rev-list", "--count", "HEAD"))) < number:
            commit_files(checkout, {"a.txt": str(count + 1), ".env": f"secret {count}"}, str(count + 1))
        git(project.store, "fetch", "-q", str(checkout), "main:main")
        if number == 6:
            git(project.store, "prune")
        async with open_rig(replace(project, base=git(checkout, "rev-parse", "HEAD"))) as rig:
            assert await rig.output("git log --format=%s && git fsck --no-dangling") == expected
            assert "secret" not in await rig.output("git cat-file --batch-all-objects --batch")


async def test_toolchains_on_the_path_work_and_the_rest_of_home_is_hidden(tmp_path, monkeypatch):
    home = tmp_path / "home"
    write_program(home / ".pyenv/shims/snake", f"exec {home}/.pyenv/versions/9/bin/snake")
    write_program(home / ".pyenv/versions/9/bin/snake", "echo snake")
    write_program(home / ".nvm/versions/node/v9/bin/knot", 'cat "${0%/*}/../lib/word"')
    write_program(home / ".local/share/tools/lint/bin/lint", "echo lint")
    write_program(home / ".cargo/bin/crate", "echo crate")
    secrets = [
        ".ssh/id",
        ".cargo/credentials.toml",
        ".local/share/keyring",
        ".nvm/versions/node/v9/etc/npmrc",
    ]
    write_files(home, {".nvm/versions/node/v9/lib/word": "knot\n", ".local/lib/x": "", "lib/x": ""})
    write_files(home, dict.fromkeys([*secrets, "notes"], "secret") | {"bin/x": ""})
    (home / ".local/bin").mkdir()
    (home / ".local/bin/lint").symlink_to("../share/tools/lint/bin/lint")
    folders = [".pyenv/shims", ".nvm/versions/node/v9/bin", ".local/bin", ".cargo/bin", "bin", ""]
    checkout = make_repo(home / "code/repo", {"a.txt": ""})
    project = project_of(checkout, home / ".local/share")[0]
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", ":".join([*(f"{home}/{name}" for name in folders), "/usr/bin", "/bin"]))
    async with open_rig(project) as rig:
        script = "snake; knot; lint; crate; grep -rl secret ~; ls ~/.local/share; ! touch ~/.cargo/bin/x"
        assert await rig.output(script) == "snake\nknot\nlint\ncrate\ntools\n"


async def test_a_maven_outside_the_system_has_settings_that_it_can_read_and_no_secret(tmp_path, monkeypatch):
    write_program(tmp_path / "maven/bin/build", 'cat "${0%/*}/../conf/settings.xml"')
    write_files(tmp_path / "maven", {"lib/x": "", "conf/settings.xml": "<settings>secret</settings>"})
    project = project_of(make_repo(tmp_path / "repo", {"a.txt": ""}), tmp_path / "state")[0]
    monkeypatch.setenv("PATH", f"{tmp_path}/maven/bin:/usr/bin:/bin")
    async with open_rig(project) as rig:
        assert await rig.output("build") == "<settings/>\n"


async def test_the_active_environment_is_used_and_oxherds_own_shadows_nothing(tmp_path, monkeypatch):
    write_files(make_venv(tmp_path / "active"), {"only_here.py": ""})
    write_program(tmp_path / "users/python", "echo users")
    project = project_of(make_repo(tmp_path / "repo", {"a.txt": ""}), tmp_path)[0]
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{tmp_path}/users:/usr/bin:/bin")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setattr("sandbox.toolchain._launcher", lambda: "uv")
    async with open_rig(project) as rig:
        assert await rig.output("python") == "users\n"
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    async with open_rig(project) as rig:
        await rig.output("python -c 'import only_here'")


async def test_extra_mounts_are_read_only_and_may_not_hold_the_checkout(tmp_path):
    write_files(tmp_path, {"data/table.csv": "1,2\n"})
    project = project_of(make_repo(tmp_path / "repo", {"a.txt": ""}), tmp_path)[0]
    async with open_rig(project, mounts=[tmp_path / "data"]) as rig:
        assert await rig.output("cat ../data/table.csv; ! touch ../data/x") == "1,2\n"
    for mount, cause in ((tmp_path, "which holds"), (tmp_path / "missing", "does not exist")):
        with pytest.raises(SandboxUnavailable, match=cause):
            async with open_rig(project, mounts=[mount]):
                pass


def test_a_failure_names_the_ignored_files_that_it_mentions(tmp_path):
    checkout = make_repo(tmp_path / "repo", {".gitignore": "*.json\n*_pb2.py\ngen/\n*.log\n", "app/a.py": ""})
    ignored = ["config/local.json", "app/api_pb2.py", "gen/table.js", "other.log", "app/sent.json"]
    write_files(checkout, dict.fromkeys(ignored, ""))
    output = f"""FileNotFoundError: '{checkout}/config/local.json' while reading app/sent.json
        ModuleNotFoundError: No module named 'app.api_pb2'; Cannot find module '../gen/table'; other things"""
    project = project_of(checkout, tmp_path, include=Globs(["app/sent.json"]))[0]
    assert sorted(mentioned_ignored_files(project, output)) == sorted(ignored[:3])


async def test_progress_is_reported_while_a_command_runs(tmp_path):
    project = project_of(make_repo(tmp_path / "repo", {"a.txt": "a"}), tmp_path)[0]
    sizes = []
    async with open_rig(project) as rig:
        script = 'cd "$OXHERD_EXCHANGE"; printf .. >progress-1; printf . >progress-2; sleep 100'
        running = asyncio.ensure_future(rig.run(script, progress=sizes.append))
        await until(lambda: 3 in sizes)
        running.cancel()
    assert sizes[0] == 0


async def test_the_fingerprint_changes_with_the_dependencies_and_settings_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    checkout = make_repo(tmp_path / "repo", {".gitignore": ".venv\n"})
    site = make_venv(checkout / ".venv")
    project = project_of(checkout, tmp_path)[0]
    first = fingerprint(Policy(), project)
    write_files(site, {"__pycache__/a.pyc": ""})
    assert fingerprint(Policy(), project) == first
    assert fingerprint(Policy(), replace(project, env={"A": "1"})) != first
    write_files(site, {"new.py": ""})
    assert fingerprint(Policy(), project) not in (first, None)
    assert fingerprint(Policy(ports=[5432]), project) is None


def test_the_environments_of_pipenv_and_conda_are_found(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    pipenv, conda = tmp_path / ".local/share/virtualenvs/a-1", tmp_path / "conda/envs/shop"
    write_files(pipenv, {".project": str(tmp_path / "a"), "pyvenv.cfg": ""})
    write_files(conda, {"conda-meta/history": ""})
    files = {"a/Pipfile": "", "b/Pipfile": "", "c/environment.yml": "\ufeffname: shop\r\n"}
    write_files(tmp_path, files | {".conda/environments.txt": f"{conda}\n"})
    assert activated(tmp_path / "a", {}) == {"VIRTUAL_ENV": str(pipenv)}
    assert activated(tmp_path / "a", {"VIRTUAL_ENV": "/mine"}) == {"VIRTUAL_ENV": "/mine"}
    assert activated(tmp_path / "b", {}) == {}
    assert activated(tmp_path / "c", {"PATH": "/bin"})["PATH"] == f"{conda}/bin:/bin"


async def test_cargo_and_maven_get_the_users_mirrors_without_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CARGO_HOME", raising=False)
    url = "https://me:hunter2@mirror.example/all"
    mirror = f"<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror></mirrors>"
    settings = {
        ".cargo/config.toml": f'[registries.own]\nindex = "sparse+{url}"\ntoken = "hunter2"\n',
        ".m2/settings.xml": f"<settings>{mirror}<servers><password>hunter2</password></servers></settings>",
    }
    write_files(tmp_path / "home", settings)
    async with open_rig(project_of(make_repo(tmp_path / "repo", {"a.txt": "a"}), tmp_path)[0]) as rig:
        seen = await rig.output("cat /.cargo/config.toml ~/.m2/settings.xml")
    assert seen.count("https://mirror.example/all") == 2 and "hunter2" not in seen


async def test_tools_keep_the_users_harmless_options_and_find_their_moved_downloads(tmp_path, monkeypatch):
    downloads = {
        "jars/a.jar": "maven ",
        "pack/v1/a": "corepack ",
        "pnpm/.tools/a": "pnpm ",
        "pnpm/rc": "hunter2",
    }
    settings = {
        ".npmrc": "_authToken=hunter2\r\nmanage-package-manager-versions = false\r\n",
        ".m2/settings.xml": "<settings><localRepository>${user.home}/jars</localRepository></settings>",
    }
    home = tmp_path / "home"
    write_files(home, downloads | settings)
    variables = {
        "HOME": home,
        "COREPACK_HOME": home / "pack",
        "PNPM_HOME": home / "pnpm",
        "NODE_OPTIONS": "--require /opt/agent.js --experimental-vm-modules",
        "MAVEN_OPTS": "-Xmx2g -Dhttps.proxyPassword=hunter2",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    script = """cat "${MAVEN_OPTS#-Xmx2g -Dmaven.repo.local=}/a.jar" "$COREPACK_HOME/v1/a" "$PNPM_HOME/.tools/a"
        echo "$NODE_OPTIONS"; cat ~/.npmrc; test ! -e "$PNPM_HOME/rc\""""
    async with open_rig(project_of(make_repo(tmp_path / "repo", {"a.txt": "a"}), tmp_path)[0]) as rig:
        seen = await rig.output(script)
    assert seen == "maven corepack pnpm --experimental-vm-modules\nmanage-package-manager-versions=false\n"


async def test_a_librarys_ignored_cargo_lock_comes_along_and_is_no_build(tmp_path):
    checkout = make_repo(tmp_path / "repo", {"Cargo.toml": "", ".gitignore": "Cargo.lock\n"})
    write_files(checkout, {"Cargo.lock": "pinned"})
    async with open_rig(project_of(checkout, tmp_path)[0]) as rig:
        outcome = await rig.run("cat Cargo.lock", rig.edited({"Cargo.toml": "# Edited."}), sees_denied=True)
    assert (outcome.stdout, outcome.stale_builds) == ("pinned", {})
