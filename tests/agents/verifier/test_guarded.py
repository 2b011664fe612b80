import pytest

from agents.verifier.guarded import guarded_edit

RUNNER, CHECKER = "runner configuration", "checker configuration"
POM = (
    '<project xmlns="http://maven.apache.org/POM/4.0.0"><build><plugins><plugin><artifactId>{}</artifactId>'
    "<version>3.1</version><configuration><skip>false</skip></configuration></plugin></plugins></build></project>"
)


@pytest.mark.parametrize(
    ("path", "content", "harmless", "guarded", "kind"),
    [
        (
            "pyproject.toml",
            "[project]\nname='a'\n[tool.pytest.ini_options]\naddopts='-q'\n",
            "'a'",
            "'-q'",
            RUNNER,
        ),
        ("pyproject.toml", "[tool.uv]\nx='a'\n[tool.coverage.report]\nfail_under=90\n", "'a'", "90", RUNNER),
        (
            "pyproject.toml",
            "\ufeff[tool.uv]\r\nx='a'\r\n[tool.mypy]\r\nstrict=true\r\n",
            "'a'",
            "true",
            CHECKER,
        ),
        ("setup.cfg", "[options]\nrequires = six\n[tool:pytest]\naddopts = -q\n", "six", "-q", RUNNER),
        (
            "setup.cfg",
            "[options]\nrequires = six\n[mypy-shop.*]\nignore_errors = no\n",
            "six",
            "no\n",
            CHECKER,
        ),
        ("tox.ini", "[testenv]\ndeps = six\ncommands = pytest\n", "six", "pytest", RUNNER),
        (
            "package.json",
            '{"scripts": {"test": "npm run unit", "unit": "tap", "b": "tsc"}}',
            '"tsc"',
            '"tap"',
            RUNNER,
        ),
        ("package.json", '{"main": "a.js", "scripts": {"lint": "eslint"}}', '"a.js"', '"eslint"', CHECKER),
        ("Makefile", "DIRS = src\ntest:\n\tpytest $(DIRS)\nlatest:\n\tsphinx\n", "sphinx", "src", RUNNER),
        ("Cargo.toml", "[package]\nname='a'\n[lib]\ndoctest=true\n", "'a'", "true", RUNNER),
        ("Cargo.toml", "[package]\nname='a'\n[lints.rust]\nunused='deny'\n", "'a'", "'deny'", CHECKER),
        ("pom.xml", POM.format("maven-surefire-plugin"), "3.1", "false", RUNNER),
        ("pom.xml", POM.format("maven-checkstyle-plugin"), "3.1", "false", CHECKER),
        ("build.gradle", "version = '1'\ntest { filter { include 'a' } }\n", "'1'", "'a'", RUNNER),
        ("vite.config.ts", "export default { base: '/', test: { include: ['a'] } }", "'/'", "'a'", RUNNER),
    ],
)
def test_a_shared_file_is_guarded_only_in_its_part_about_checks(path, content, harmless, guarded, kind):
    def edit(part):
        return guarded_edit(path, content.encode(), content.replace(part, '"other"').encode())

    assert (edit(harmless), edit(guarded)) == (None, kind)
    assert guarded_edit(path, content.encode(), None) == kind


def test_a_shared_file_that_cannot_be_read_is_guarded_whole():
    assert guarded_edit("pyproject.toml", b"[project]\n", b"[project\n") == RUNNER


def test_tests_and_files_of_settings_are_always_guarded():
    assert guarded_edit("tests/test_a.py", b"a", None) == "test"
    assert guarded_edit("src/snapshots/a.snap", b"a", b"b") == "test"
    assert guarded_edit("sub/conftest.py", None, b"") == RUNNER
    assert guarded_edit("web/tsconfig.app.json", b"a", b"b") == CHECKER
    assert guarded_edit("shop/snapshots/store.py", b"a", b"b") is None
