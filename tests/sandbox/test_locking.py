"""Lock files follow their manifests, with the real package managers and a mirror on loopback."""

import re
import tomllib
from dataclasses import replace

import pytest

from sandbox.api import Command
from sandbox.locking.managers import MANAGERS
from sandbox.locking.manifests import Manifests
from sandbox.locking.relock import manifests_of, relock
from sandbox.locking.session import RelockingSession
from sandbox.network.registries import registry_variables, suggested_mirrors
from tests.support.locked_projects import LOCKED, PYPROJECT
from tests.support.mirror import packages
from tests.support.repos import git, make_repo, project_of, write_files
from tests.support.sandboxes import open_rig


@pytest.fixture(scope="module")
def mirror():
    with packages() as url:
        yield url


@pytest.mark.parametrize("manager", LOCKED)
async def test_an_upgrade_is_locked_and_installed_while_the_base_keeps_its_own(
    manager, mirror, tmp_path, monkeypatch
):
    locked, repo = LOCKED[manager], tmp_path / "repo"
    env = locked.set_up(repo, tmp_path / "home", mirror)
    for name in ("VIRTUAL_ENV", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    project, trees, base = project_of(repo, tmp_path)
    async with open_rig(project, mirrors=[mirror]) as rig:
        edited = rig.edited({locked.manifest: (repo / locked.manifest).read_text().replace(*locked.upgrade)})
        result = await relock(rig.sandbox, trees, project, base, edited)
        assert result.problem == "", result.output
        assert [change.path for change in trees.changes(edited, result.tree)] == [locked.lock]
        again = await relock(rig.sandbox, trees, project, base, edited)
        assert (again.tree, again.ran) == (result.tree, [])
        files = manifests_of(trees, result.tree, project)
        (lock,) = files.locks
        assert manager == "go" or re.search(lock.manager.format, files.text(lock.path), re.MULTILINE)[1]
        checked = await relock(rig.sandbox, trees, project, base, result.tree, only_check=True)
        assert (checked.tree, checked.problem) == (result.tree, "")
        assert await rig.output(locked.show, result.tree, sees_denied=True) == "2\n"
        assert await rig.output(locked.show, sees_denied=True) == "1\n"
    assert git(repo, "status", "--short") == ""
    assert mirror in suggested_mirrors(repo, files.blobs, env)


async def test_a_crate_that_locks_offline_and_cannot_be_fetched_names_the_mirror(
    mirror, tmp_path, monkeypatch
):
    locked, repo = LOCKED["cargo"], tmp_path / "repo"
    for name, value in locked.set_up(repo, tmp_path / "home", mirror).items():
        monkeypatch.setenv(name, value)
    project, trees, base = project_of(repo, tmp_path)
    async with open_rig(project) as rig:
        edited = rig.edited({locked.manifest: locked.files[locked.manifest].replace(*locked.upgrade)})
        result = await relock(rig.sandbox, trees, project, base, edited)
        outcome = await rig.sandbox.session(sees_denied=True).run(result.tree, Command(locked.show))
    assert not result.problem and outcome.exit_code and f'mirrors = ["{mirror}"]' in outcome.stderr


@pytest.mark.parametrize("installer", ["pip", "uv"])
async def test_setuptools_that_came_with_the_environment_is_in_the_new_one(
    installer, mirror, tmp_path, monkeypatch
):
    locked, repo = LOCKED["uv"], tmp_path / "repo"
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    for name, value in locked.set_up(repo, tmp_path / "home", mirror).items():
        monkeypatch.setenv(name, value)
    write_files(
        next(repo.glob(".venv/lib/*/site-packages")), {"setuptools-65.dist-info/INSTALLER": installer}
    )
    project, trees, base = project_of(repo, tmp_path)
    async with open_rig(project, mirrors=[mirror]) as rig:
        edited = rig.edited({locked.manifest: PYPROJECT.replace(*locked.upgrade)})
        result = await relock(rig.sandbox, trees, project, base, edited)
        # Python seeds an environment with pip, and before 3.12 with setuptools too.
        installed = await rig.output("ls .venv/lib/*/site-packages", result.tree, sees_denied=True)
        assert ("pip" in installed.split()) == (installer == "pip")


async def test_a_projects_own_command_locks_and_a_conflicted_lock_file_starts_again(tmp_path):
    files = {"pyproject.toml": PYPROJECT, "uv.lock": "landed\n", "a.py": ""}
    script = "echo fresh >>uv.lock; echo stray | tee a.py >b.py"
    project, trees, base = project_of(make_repo(tmp_path / "repo", files), tmp_path, lock=script)
    async with open_rig(project) as rig:
        upgrade = {"pyproject.toml": PYPROJECT.replace("==1", "==2")}
        conflicted = rig.edited(upgrade | {"uv.lock": "<<<<<<< ours\n"})
        result = await relock(rig.sandbox, trees, project, base, conflicted)
        assert result.tree == rig.edited(upgrade | {"uv.lock": "landed\nfresh\n"})


async def test_a_manifest_is_locked_once_for_a_coders_commands_and_what_it_hands_in(tmp_path, monkeypatch):
    # It writes something new each time that it is asked to lock what it has not locked.
    uv = '#!/bin/sh\ngrep -q locked uv.lock && ! [ -e again ] || echo "# locked $(date +%N)" >>uv.lock\n'
    files = {"pyproject.toml": PYPROJECT, "uv.lock": "", "tools/uv": uv}
    repo = make_repo(tmp_path / "repo", files)
    project, trees, base = project_of(repo, tmp_path)
    stand_in = replace(MANAGERS[0], lock="sh tools/uv")
    monkeypatch.setattr("sandbox.locking.manifests.MANAGERS", [stand_in])
    upgrade = {"pyproject.toml": PYPROJECT.replace("==1", "==2")}
    async with open_rig(project) as rig:
        session = RelockingSession(rig.sandbox.session(), rig.sandbox, trees, project, base)
        seen = await session.run(rig.edited(upgrade), Command("cat uv.lock; echo >a.py", capture=True))
        assert "locked" in seen.stdout and seen.tree == rig.edited(upgrade | {"a.py": "\n"})

        restyled = {"pyproject.toml": upgrade["pyproject.toml"] + "[tool.ruff]\n", "again": "yes"}
        result = await relock(rig.sandbox, trees, project, base, rig.edited(restyled))
        assert (result.tree, result.ran) == (rig.edited(restyled | {"uv.lock": seen.stdout}), [])
        # The verifier asks the package manager itself, and what that finds stale is not offered again.
        checked = await relock(rig.sandbox, trees, project, base, result.tree, only_check=True)
        assert checked.tree != result.tree
        assert (await relock(rig.sandbox, trees, project, base, rig.edited(restyled))).ran


def manifests(files):
    return Manifests(files, str.encode)


def pins(project, version):
    own = f'[[package]]\nname = "{project}"\nsource = {{ editable = "." }}\n'
    return f'{own}[[package]]\nname = "tiny"\nversion = "{version}"\n'


UV = {"pyproject.toml": PYPROJECT, "uv.lock": pins("shop", 1), "web/package.json": "{}", "web/yarn.lock": "1"}


@pytest.mark.parametrize(
    ("edits", "stale", "installed"),
    [
        ({"pyproject.toml": f"\ufeff{PYPROJECT}[tool.ruff]\nfix = true\n".replace("\n", "\r\n")}, [], []),
        ({"pyproject.toml": f'{PYPROJECT}[project.scripts]\nshop = "a:b"\n'}, [], []),
        (
            {"pyproject.toml": PYPROJECT.replace("shop", "store"), "uv.lock": pins("store", 1)},
            ["uv.lock"],
            [],
        ),
        (
            {"pyproject.toml": PYPROJECT.replace("==", ">="), "uv.lock": pins("shop", 1) + "#"},
            ["uv.lock"],
            [],
        ),
        ({"pyproject.toml": PYPROJECT.replace('"tiny==1"', "")}, ["uv.lock"], ["uv.lock"]),
        ({"pyproject.toml": "not toml"}, ["uv.lock"], ["uv.lock"]),
        ({"uv.lock": pins("shop", 2)}, ["uv.lock"], ["uv.lock"]),
        ({"web/package.json": '{"scripts": {"test": "jest"}}'}, [], []),
        ({"web/ui/package.json": '{"dependencies": {"a": "1"}}'}, ["web/yarn.lock"], ["web/yarn.lock"]),
        ({"web/fixtures/package.json": '{"dependencies": {"a": "1"}}'}, [], []),
        (
            {"web/package.json": None, "web/yarn.lock": None, "app/package.json": "{}", "app/yarn.lock": "1"},
            [],
            [],
        ),
    ],
)
def test_only_what_a_lock_file_records_makes_it_stale(edits, stale, installed):
    before, after = manifests(UV), manifests({path: text for path, text in (UV | edits).items() if text})
    assert [lock.path for lock in after.stale_since(before)] == stale
    assert [lock.path for lock in after.to_install_since(before, unlocked_too=True)] == installed


def test_mirrors_are_suggested_from_the_users_settings_and_the_lock_file_without_credentials(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_files(tmp_path / "home", {".npmrc": "registry=https://me:hunter2@npm.example/all/\n"})
    write_files(
        tmp_path, {"package-lock.json": '{"resolved": "https://files.example:8443/a.tgz?key=hunter2"}'}
    )
    lines = suggested_mirrors(tmp_path, ["package.json"], {})
    assert tomllib.loads(lines) == {
        "sandbox": {"mirrors": ["https://npm.example", "https://files.example:8443"]}
    }
    assert (
        registry_variables(tmp_path, ["https://npm.example"], {})["npm_config_registry"]
        == "https://npm.example/all/"
    )
    assert registry_variables(tmp_path, ["https://other.example"], {}) == {}


@pytest.mark.parametrize(
    ("names", "settings", "expected"),
    [
        (
            "pyproject.toml poetry.lock",
            {".pip/pip.conf": "[global]\nindex-url = https://a.example/s"},
            "https://pypi.org",
        ),
        ("package.json", {".npmrc": "@shop:registry=https://a.example/npm/\n"}, "https://a.example"),
        ("package.json yarn.lock", {".yarnrc": 'registry "https://a.example/npm"\n'}, "https://a.example"),
        (
            "package.json yarn.lock",
            {".yarnrc.yml": "npmRegistryServer: https://a.example\n"},
            "https://a.example",
        ),
    ],
)
def test_the_suggestion_holds_the_registry_that_each_manager_really_asks(
    names, settings, expected, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_files(tmp_path / "home", settings)
    assert expected in tomllib.loads(suggested_mirrors(tmp_path, names.split(), {}))["sandbox"]["mirrors"]
