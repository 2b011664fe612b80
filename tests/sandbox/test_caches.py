"""Build caches last, never change a result, and cannot be written by a change under test."""

import os
import re
import subprocess

import pytest

from core.globs import Globs
from sandbox.api import Command
from tests.support.repos import make_repo, project_of, write_files
from tests.support.sandboxes import open_rig
from tests.support.toolchains import KITS, require

ENTRY = '"$GOCACHE/ab/entry"'
BUILD = f'mkdir -p "$GOCACHE/ab"; echo %s >{ENTRY}'
LOOK = f"cat {ENTRY} 2>/dev/null; :"

GO = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "shop.go": "package shop\n\nfunc Add(a, b int) int { return a + b }\n",
    "shop_test.go": 'package shop\n\nimport "testing"\n\n'
    "func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
}
CARGO = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    '[dependencies]\nfees = { path = "fees" }\n',
    "src/main.rs": 'fn main() { println!("{} {}", fees::FEE, env!("RATES")); }\n',
    "build.rs": 'fn main() { println!("cargo:rerun-if-changed=build.rs");\n'
    'println!("cargo:rustc-env=RATES={}", std::fs::read_dir("rates").unwrap().count()); }\n',
    "rates/eu": "1",
    "rates/us": "2",
    "fees/Cargo.toml": '[package]\nname = "fees"\nversion = "0.1.0"\n',
    "fees/src/lib.rs": "pub const FEE: u8 = 1;\n",
}


def project_with(tmp_path, files=None, **settings):
    return project_of(make_repo(tmp_path / "repo", files or {"a.txt": "a"}), tmp_path, **settings)[0]


@pytest.mark.parametrize("settings", ["bubblewrap", "docker", "none"], indirect=True)
async def test_only_a_check_of_the_starting_tree_writes_the_cache(settings, tmp_path):
    project = project_with(tmp_path)
    async with open_rig(project, **settings) as rig:
        changed = rig.edited({"a.txt": "b"})
        await rig.output(BUILD % "built", sees_denied=True)
        assert (
            await rig.output(f"{LOOK}; touch -r {ENTRY} d; {BUILD % 'wrong'}; touch -r d {ENTRY}")
            == "built\n"
        )
        assert await rig.output(f"{LOOK}; {BUILD % 'wrong'}", changed, sees_denied=True) == "built\n"
        assert await rig.output(f'{LOOK}; mv "$GOCACHE" ~/go; ln -s ~/go "$GOCACHE"') == "built\n"
        assert await rig.output(f'{LOOK}; echo >"$GOCACHE/ab/more"; chmod 0 "$GOCACHE/ab"') == "built\n"
    async with open_rig(project, **settings) as rig:
        assert await rig.output(f'{LOOK}; ls "$GOCACHE/ab"', changed, sees_denied=True) == "built\nentry\n"


async def test_a_folder_that_a_command_removed_is_not_looked_for_in_the_next_tree(tmp_path):
    async with open_rig(project_with(tmp_path)) as rig:
        await rig.output(BUILD % "built", sees_denied=True)
        await rig.output("rm -r examples", rig.edited({"examples/deep/probe.rs": "probe"}), sees_denied=True)
        assert await rig.output(f"{LOOK}; ls", sees_denied=True) == "built\na.txt\n"


async def test_coders_do_not_get_what_was_built_from_denied_files(tmp_path):
    project = project_with(tmp_path, {"a.txt": "a", "prod.go": "secret"}, denied=Globs(["prod.go"]))
    async with open_rig(project) as rig:
        await rig.output(BUILD % "$(cat prod.go)", sees_denied=True)
        assert await rig.output(f"grep -rs secret /oxherd/builds; {BUILD % 'ours'}") == ""
        assert await rig.output(LOOK) == "ours\n"
        assert await rig.output(LOOK, sees_denied=True) == "secret\n"


async def test_a_cache_past_its_size_is_emptied(tmp_path):
    project = project_with(tmp_path)
    async with open_rig(project, cache_size="1MiB") as rig:
        await rig.output(BUILD % "built", sees_denied=True)
        await rig.output('head -c 2000000 /dev/zero >"$GOCACHE/ab/large"', sees_denied=True)
        assert await rig.output(LOOK) == ""
    assert not list(project.scratch.glob("builds/*/files/*"))


async def test_two_checks_at_once_both_add_to_the_cache(tmp_path):
    async with open_rig(project_with(tmp_path)) as rig, rig.session(sees_denied=True) as early:
        await early.run(rig.tree, Command(":"))
        await rig.output(BUILD % "built", sees_denied=True)
        await early.run(
            rig.tree, Command('mkdir -p "$GOCACHE/cd"; cd "$GOCACHE/cd"; echo other >entry; mkdir empty')
        )
        assert await rig.output('cat "$GOCACHE"/*/entry; rmdir "$GOCACHE/cd/empty"') == "built\nother\n"


async def test_go_compiles_only_what_changed_and_always_runs_the_tests(tmp_path):
    test = "go test -x -vet=off ./... 2>&1"
    async with open_rig(project_with(tmp_path, GO)) as rig:
        await rig.output(test, sees_denied=True)
        again = await rig.output(test, sees_denied=True)
        broken = await rig.run(
            test, rig.edited({"shop.go": GO["shop.go"].replace("+", "-")}), sees_denied=True
        )
    assert "ok  \tshop" in again and "(cached)" not in again and "/compile " not in again
    assert "--- FAIL: TestAdd" in broken.stdout and " -p runtime " not in broken.stdout


async def test_the_first_go_cache_takes_this_projects_entries_from_the_users_and_no_others(
    tmp_path, monkeypatch
):
    require("go")
    # With no imports, Go has nothing else to compile.
    files = {"go.mod": GO["go.mod"], "shop.go": GO["shop.go"]}
    project = project_with(tmp_path, files, env={"GOFLAGS": "-toolexec=false"})
    write_files(tmp_path / "other", files | {"shop.go": 'package shop\n\nvar Key = "private-7731"\n'})
    monkeypatch.setenv("GOCACHE", str(tmp_path / "users"))
    for folder in (project.checkout, tmp_path / "other"):
        subprocess.run(["go", "build", "./..."], cwd=folder, check=True)
    async with open_rig(project) as rig:
        built = await rig.output("GOFLAGS= go build -x ./... 2>&1", sees_denied=True)
        assert await rig.output("grep -rl 'private-773[1]' /oxherd; :", sees_denied=True) == ""
    assert "WORK=" in built and "/compile " not in built


async def test_cargo_rebuilds_exactly_what_differs_from_the_cached_tree(tmp_path):
    project = project_with(tmp_path, CARGO)

    async def built(rig, files):
        outcome = await rig.run(
            "test ! -e target/debug/shop && cargo run", rig.edited(files), sees_denied=True
        )
        return outcome.stdout, sorted(re.findall(r"Compiling (\w+)", outcome.stderr))

    async with open_rig(project) as rig:
        async with rig.session() as session:  # This workspace gets its edit before anything is built.
            await session.run(rig.edited({"fees/src/lib.rs": "pub const FEE: u8 = 2;\n"}), Command(":"))
            assert await built(rig, {}) == ("1 2\n", ["fees", "shop"])
        assert await built(rig, {"fees/src/lib.rs": "pub const FEE: u8 = 2;\n"}) == (
            "2 2\n",
            ["fees", "shop"],
        )
        assert await built(rig, {"README.md": "Read me."}) == ("1 2\n", [])
        assert await built(rig, {"rates/us": None}) == ("1 1\n", ["fees", "shop"])
        assert await rig.changes("! grep -r rustc_info . && git diff --exit-code; git status --short") == {}
        assert await rig.output("git status --short") == ""


async def test_a_maven_module_gets_its_classes_back_only_if_the_change_cannot_affect_it(tmp_path):
    def pom(name, uses=""):
        dependency = f"<dependencies><dependency><artifactId>{uses}</artifactId></dependency></dependencies>"
        return f'<project xmlns="urn:pom"><artifactId>{name}</artifactId>{dependency}</project>'

    files = {
        "pom.xml": pom("all"),
        "a/pom.xml": pom("a"),
        "b/pom.xml": pom("b", "a"),
        "c/pom.xml": pom("c", "b"),
    }
    project = project_with(tmp_path, files | {f"{name}/src/main/A.java": "1" for name in "abc"})
    build = (
        "for m in a b c; do mkdir -p $m/target/{classes,reports}; touch $m/target/{classes,reports}/A; done"
    )

    async def left(rig, files):
        return (
            await rig.output("find . -path '*/target/*' -type f | sort", rig.edited(files), sees_denied=True)
        ).split()

    async with open_rig(project) as rig:
        await rig.output(build, sees_denied=True)
        assert await left(rig, {"c/src/main/A.java": "2"}) == ["./a/target/classes/A", "./b/target/classes/A"]
        assert await left(rig, {"b/src/main/A.java": None}) == ["./a/target/classes/A"]
        assert await left(rig, {"a/src/main/B.java": "1"}) == []
        assert await left(rig, {"pom.xml": pom("every")}) == []


def project_of_kit(kit, tmp_path, monkeypatch):
    for name, value in kit.environment(tmp_path / "person", os.environ["PATH"]).items():
        monkeypatch.setenv(name, value)
    return project_of(kit.make_repo(tmp_path / "repo"), tmp_path)[0]


async def test_jest_finds_its_transforms_in_a_later_run(tmp_path, monkeypatch):
    project = project_of_kit(KITS["jest"], tmp_path, monkeypatch)
    async with open_rig(project) as rig:
        await rig.output("jest", sees_denied=True)
    async with open_rig(project) as rig:
        assert "calc" in await rig.output("find /tmp/jest_*/ -path '*/jest-transform-cache-*' -type f")


@pytest.mark.thorough
async def test_gradle_compiles_only_what_changed_and_always_runs_the_tests(tmp_path, monkeypatch):
    project = project_of_kit(KITS["gradle"], tmp_path, monkeypatch)
    test = "gradle --offline --console=plain test"
    async with open_rig(project) as rig:
        await rig.output(test, sees_denied=True)
    async with open_rig(project) as rig:
        again = await rig.output(test, rig.edited({"README.md": "Read me."}), sees_denied=True)
    assert ":compileJava FROM-CACHE" in again and "> Task :test\n" in again
