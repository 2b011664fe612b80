"""Under a project's own command, every test is seen, and a red one hides no other."""

import json
from dataclasses import replace

import pytest

from tests.support import toolchains
from tests.support.cli import in_turn
from tests.support.forked import GIVE_UP, edits, task
from tests.support.toolchains import CARGO, GO, JEST, MAVEN, MOCHA, NEXTEST, VITEST, package_json


def told_after_breaking(oxherd, kit, path, **terms):
    kit.set_up(oxherd)
    oxherd.configure(limits={"replans": 0})
    oxherd.script = in_turn(change=[edits(path, "a + b", "a - b"), GIVE_UP])
    assert oxherd.run(task("change"), verify=[kit.command], code=3, **terms)["branch"] is None
    return oxherd.requests("change")[1].last


def in_folder(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_a_go_panic_hides_no_later_test(oxherd):
    panics = "func TestFirst(t *testing.T) {\n\tvar m map[int]int\n\tm[1] = 1\n}\n\nfunc TestAdd"
    kit = GO.with_files({GO.tests: GO.files[GO.tests].replace("func TestAdd", panics)})
    told = told_after_breaking(oxherd, kit, GO.source)
    assert "1 failing test" in told and "calc_test.go::TestAdd: calc_test.go:12: got -1" in told


@pytest.mark.parametrize("kit", [CARGO, NEXTEST], ids=["cargo", "nextest"])
def test_a_red_rust_test_hides_no_later_one(oxherd, kit):
    red = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n#[test]\nfn first() {\n    panic!();\n}\n"
    later = "#[test]\nfn adds() {\n    assert_eq!(calc::add(1, 2), 3);\n}\n"
    told = told_after_breaking(
        oxherd, kit.with_files({"src/lib.rs": red, "tests/sums.rs": later}), "src/lib.rs"
    )
    assert "1 failing test" in told and "tests/sums.rs::adds" in told


def test_a_red_maven_module_hides_no_later_one(oxherd):
    def module(name, tests):
        pom = toolchains.POM.replace(">calc<", f">{name}<")
        return in_folder(name, {"pom.xml": pom, MAVEN.source: MAVEN.files[MAVEN.source], MAVEN.tests: tests})

    modules = "<packaging>pom</packaging><modules><module>first</module><module>second</module></modules>"
    files = {"pom.xml": toolchains.POM.replace("<properties>", f"{modules}<properties>")}
    files |= module("first", toolchains.JAVA_TESTS.replace("(4,", "(5,")) | module(
        "second", toolchains.JAVA_TESTS
    )
    kit = MAVEN.with_files(files | {MAVEN.source: None, MAVEN.tests: None})
    kit = replace(kit, command=f"MAVEN_OPTS=-Xmx512m {kit.command}")
    told = told_after_breaking(oxherd, kit, f"second/{MAVEN.source}")
    assert "1 failing test" in told and f"second/{MAVEN.tests}::CalcTest::adds" in told


def test_a_jest_file_that_cannot_load_is_not_passed_over(oxherd):
    JEST.with_files({"test/other.test.js": "require('gone')\n"}).set_up(oxherd)
    said = oxherd("run", "Tidy", "--verify", JEST.command, code=2).stderr
    assert "collection fails for test/other.test.js" in said and "Cannot find module 'gone'" in said


@pytest.mark.parametrize("command", ["pnpm -r test", "yarn workspaces run test", "npm test --workspaces"])
def test_every_package_of_a_workspace_is_seen_though_the_first_is_red(oxherd, command):
    def package(name, tests):
        script = "NODE_OPTIONS=--no-warnings mocha --bail"
        return in_folder(name, MOCHA.files | {"package.json": package_json(script, name), MOCHA.tests: tests})

    files = dict.fromkeys(MOCHA.files) | {
        "package.json": json.dumps({"private": True, "workspaces": ["a", "b"]}),
        "pnpm-workspace.yaml": "packages: [a, b]\n",
    }
    files |= package("a", toolchains.ASSERTING.replace("3)", "0)")) | package("b", toolchains.ASSERTING)
    told = told_after_breaking(oxherd, MOCHA.with_files(files, command), "b/calc.js")
    assert "1 failing test" in told and "b/test/calc.test.js::calc::adds" in told


def test_a_coder_reads_the_failing_tests_with_no_colours_or_build_log(oxherd):
    noisy = package_json("seq -f 'building %g' 900 && FORCE_COLOR=1 vitest run", type="module")
    told = told_after_breaking(oxherd, VITEST.with_files({"package.json": noisy}), VITEST.source)
    assert "test/calc.test.js::calc::adds" in told[:300] and "expected -1 to be 3" in told[:300]
    assert "\x1b" not in told and "building" not in told
