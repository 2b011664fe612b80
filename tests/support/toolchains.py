"""Real test runners, installed once into a cache, and a tiny project for each.

Every project has `add` and `sub`, written `a + b` and `a - b`, and one test for each. The test of `add`
expects 3.
"""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs
import pytest

from supervisor.home import Home
from tests.support import calculator
from tests.support.repos import make_repo, write_files

CACHE = Path(platformdirs.user_cache_dir("oxherd-tests"))
REAL_HOME = Path.home()
NODE_PACKAGES = {"jest": "30", "vitest": "3", "mocha": "11", "pnpm": "9", "yarn": "1"}
PYTHON_PACKAGES = ["pytest", "tox", "nox", "poetry", "uv"]
CONDA_PACKAGES = ["gradle", "cargo-nextest"]


def cached(name, recipe, fill):
    """A folder that `fill` has filled, once for this recipe, however many processes ask."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not Path(f"{folder}.done").exists() or not folder.exists():
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            Path(f"{folder}.done").touch()
    return folder


def require(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


def _run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def node_modules(packages=NODE_PACKAGES):
    def fill(folder):
        write_files(folder, {"package.json": json.dumps({"dependencies": packages})})
        _run("npm", "install", "--ignore-scripts", cwd=folder)
        for name in (".cache", ".vite", ".vite-temp"):
            (folder / "node_modules" / name).mkdir(exist_ok=True)

    require("npm")
    return cached("node", packages, fill) / "node_modules"


def python_tools():
    """The program folder of a virtual environment with pytest and the tools that start it."""

    def fill(folder):
        _run(sys.executable, "-m", "venv", str(folder))
        _run(f"{folder}/bin/pip", "install", "-q", *PYTHON_PACKAGES)

    return cached("python", PYTHON_PACKAGES, fill) / "bin"


def conda_program(name):
    """The folder that holds it: the machine's own copy, or else conda-forge's."""

    def fill(folder):
        _run(
            "micromamba", "create", "-y", "-p", str(folder), "-c", "conda-forge", "--no-deps", *CONDA_PACKAGES
        )

    if found := shutil.which(name):
        return Path(found).parent
    require("micromamba")
    return cached("conda", CONDA_PACKAGES, fill) / "bin"


def maven_repository():
    """Holds Maven's plugins and JUnit. Gradle reads it too, as `mavenLocal()`."""

    def fill(folder):
        write_files(folder / "project", MAVEN.files)
        _run("mvn", "-q", "-B", f"-Dmaven.repo.local={folder}/repository", "test", cwd=folder / "project")

    require("mvn")
    return cached("maven", POM, fill) / "repository"


@dataclass(frozen=True)
class Kit:
    files: dict
    command: str
    source: str  # the file that defines `add` and `sub`
    tests: str  # the file that tests them
    needs: str = ""  # a program without which its tests are skipped
    programs: Callable | None = None  # gives a folder for the PATH
    modules: Callable | None = None  # gives its node_modules
    packages: Callable | None = None  # gives its Maven repository
    variables: dict = field(default_factory=dict)
    shares_builds: bool = False  # with every other test, since Go would compile its library afresh for each

    @property
    def break_add(self):
        return {self.source: ("a + b", "a - b")}

    def with_files(self, files, command=None):
        """None as a file's content removes it."""
        kept = {name: text for name, text in (self.files | files).items() if text is not None}
        return replace(self, files=kept, command=command or self.command)

    def make_repo(self, folder):
        make_repo(folder, {".gitignore": IGNORED} | self.files)
        if self.modules:
            (folder / "node_modules").symlink_to(self.modules())
        return folder

    def environment(self, home, path):
        """The variables of a person who has these tools, and whose home folder and PATH these are."""
        if self.needs:
            require(self.needs)
        if self.packages and not (home / ".m2").exists():
            (home / ".m2").mkdir(parents=True)
            (home / ".m2" / "repository").symlink_to(self.packages())
        if self.programs:
            path = f"{self.programs()}{os.pathsep}{path}"
        return {"HOME": str(home), "PATH": path} | self.variables

    def share_builds(self, scratch):
        if self.shares_builds:
            scratch.mkdir(parents=True, exist_ok=True)
            (scratch / "builds").symlink_to(cached("builds", self.needs, Path.mkdir))

    def set_up(self, oxherd):
        """Makes this the project of the `oxherd` fixture."""
        oxherd.env |= self.environment(Path(oxherd.env["HOME"]), oxherd.env["PATH"])
        self.share_builds(
            Home(oxherd.home, oxherd.home / "config.toml").project(str(oxherd.repo)) / "scratch"
        )
        return self.make_repo(oxherd.repo)


IGNORED = "node_modules\ntarget/\nbuild/\n.gradle/\n.tox/\n.nox/\n__pycache__/\n"

PYTEST = Kit(calculator.PYTEST_PROJECT, calculator.PYTEST, "calc.py", "tests/test_calc.py")
UNITTEST = Kit(calculator.UNITTEST_PROJECT, calculator.UNITTEST, "calc.py", "tests/test_calc.py")

COMMONJS = "exports.add = (a, b) => a + b\nexports.sub = (a, b) => a - b\n"
ES_MODULE = "export const add = (a, b) => a + b\nexport const sub = (a, b) => a - b\n"
EXPECTING = """
describe('calc', () => {
  it('adds', () => {
    expect(add(1, 2)).toBe(3)
  })
  it('subtracts', () => {
    expect(sub(5, 1)).toBe(4)
  })
})
"""
ASSERTING = """const assert = require('node:assert')
const { add, sub } = require('../calc')

describe('calc', () => {
  it('adds', () => {
    assert.strictEqual(add(1, 2), 3)
  })
  it('subtracts', () => {
    assert.strictEqual(sub(5, 1), 4)
  })
})
"""


def package_json(test, name="calc", **more):
    return json.dumps({"name": name, "version": "1.0.0", "scripts": {"test": test}} | more, indent=2) + "\n"


def _javascript(script, source, tests, modules=node_modules, **package):
    files = {"package.json": package_json(script, **package), "calc.js": source, "test/calc.test.js": tests}
    return Kit(files, "npm test", "calc.js", "test/calc.test.js", "npm", modules=modules)


JEST = _javascript("jest", COMMONJS, "const { add, sub } = require('../calc')\n" + EXPECTING)
VITEST = _javascript(
    "vitest run",
    ES_MODULE,
    "import { describe, expect, it } from 'vitest'\nimport { add, sub } from '../calc.js'\n" + EXPECTING,
    type="module",
)
MOCHA = _javascript("mocha", COMMONJS, ASSERTING)
NODE = _javascript(
    "node --test", COMMONJS, "const { describe, it } = require('node:test')\n" + ASSERTING, None
)

GO_SOURCE = """package calc

func Add(a, b int) int { return a + b }

func Sub(a, b int) int { return a - b }
"""
GO_TESTS = """package calc

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestSub(t *testing.T) {
	if got := Sub(5, 1); got != 4 {
		t.Errorf("got %d", got)
	}
}
"""
GO = Kit(
    {"go.mod": "module example.com/calc\n\ngo 1.21\n", "calc.go": GO_SOURCE, "calc_test.go": GO_TESTS},
    "go test ./...",
    "calc.go",
    "calc_test.go",
    "go",
    shares_builds=True,
)

RUST_SOURCE = """pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

pub fn sub(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
    }

    #[test]
    fn subtracts() {
        assert_eq!(sub(5, 1), 4);
    }
}
"""
CARGO = Kit(
    {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "Cargo.lock": 'version = 3\n\n[[package]]\nname = "calc"\nversion = "0.1.0"\n',
        "src/lib.rs": RUST_SOURCE,
    },
    "cargo test",
    "src/lib.rs",
    "src/lib.rs",
    "cargo",
    variables={"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(REAL_HOME / ".rustup"))},
)
NEXTEST = replace(CARGO, command="cargo nextest run", programs=lambda: conda_program("cargo-nextest"))

JAVA_SOURCE = """package calc;

public class Calc {
    public static int add(int a, int b) { return a + b; }

    public static int sub(int a, int b) { return a - b; }
}
"""
JAVA_TESTS = """package calc;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CalcTest {
    @Test
    void adds() {
        assertEquals(3, Calc.add(1, 2));
    }

    @Test
    void subtracts() {
        assertEquals(4, Calc.sub(5, 1));
    }
}
"""
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>calc</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.10.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
      <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
    </plugins>
  </build>
</project>
"""
BUILD_GRADLE = """plugins { id 'java' }
repositories { mavenLocal() }
dependencies {
    testImplementation 'org.junit.jupiter:junit-jupiter:5.10.2'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.10.2'
}
test { useJUnitPlatform() }
"""
_CALC_JAVA, _CALC_TEST_JAVA = "src/main/java/calc/Calc.java", "src/test/java/calc/CalcTest.java"
_JAVA = {_CALC_JAVA: JAVA_SOURCE, _CALC_TEST_JAVA: JAVA_TESTS}
MAVEN = Kit(
    _JAVA | {"pom.xml": POM, ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n"},
    "mvn -o -q test",
    _CALC_JAVA,
    _CALC_TEST_JAVA,
    "mvn",
    packages=maven_repository,
)
GRADLE = Kit(
    _JAVA
    | {
        "build.gradle": BUILD_GRADLE,
        "settings.gradle": "rootProject.name = 'calc'\n",
        "gradle.properties": "org.gradle.jvmargs=-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
    },
    "gradle --offline test",
    _CALC_JAVA,
    _CALC_TEST_JAVA,
    "java",
    programs=lambda: conda_program("gradle"),
    packages=maven_repository,
)

KITS = {
    "pytest": PYTEST,
    "unittest": UNITTEST,
    "jest": JEST,
    "vitest": VITEST,
    "mocha": MOCHA,
    "node": NODE,
    "go": GO,
    "cargo": CARGO,
    "nextest": NEXTEST,
    "maven": MAVEN,
    "gradle": GRADLE,
}
