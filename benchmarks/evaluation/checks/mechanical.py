"""Checks of the cases that a codemod can do."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.evaluation.checks.searches import calls, files_with, nodes, nowhere


def pyasn1_rename_error() -> None:
    nowhere(r"\bPyAsn1Error\b", "pyasn1", "tests", "docs")
    assert files_with("PyAsn1Error", "CHANGES.rst"), "the history was rewritten"
    error = importlib.import_module("pyasn1.error")
    assert "Asn1Error" in [parent.__name__ for parent in error.PyAsn1UnicodeError.__mro__]


def markdown_register_signature() -> None:
    register = importlib.import_module("markdown.util").Registry.register
    spec = inspect.getfullargspec(register)
    assert (spec.args, spec.kwonlyargs, spec.kwonlydefaults) == (["self", "name", "item"], ["priority"], None)
    uses = calls("markdown", "register")
    assert len(uses) >= 66, f"{len(uses)} calls are left"
    for call in uses:
        assert "priority" in {keyword.arg for keyword in call.keywords}, ast.unparse(call)
        assert not any(isinstance(item, ast.Constant) for item in call.args[1:]), ast.unparse(call)
    nowhere(
        r"\.register\(.*(, \d+|, '\w+', priority=\d+)\)|register\(self, item",
        "docs/extensions/api.md",
        "markdown",
    )


def dateutil_drop_six() -> None:
    nowhere(r"^\s*(from|import) (six|__future__)\b|\bsix\.\w|\bPY2\b", "dateutil", "updatezinfo.py")
    nowhere(r"\bsix\b", "setup.cfg", "requirements-dev.txt", "docs/conf.py")
    assert files_with(r"python_requires *= *>= *3\.8", "setup.cfg")
    assert files_with("import winreg", "dateutil/tz/win.py")
    assert files_with("six four-byte", "dateutil/tz/tz.py"), "a comment about the number was changed"
    sys.modules["six"] = None
    parser, tz = (importlib.import_module(f"dateutil.{name}") for name in ("parser", "tz"))
    assert tz.tzutc() is tz.tzutc(), "a metaclass was lost"
    try:
        parser.parse("2021-04-31")
    except parser.ParserError as error:
        assert error.__cause__, "the error no longer names its cause"
    else:
        raise AssertionError("an impossible date was accepted")


def oauthlib_unittest_to_pytest() -> None:
    nowhere(
        r"^[^#]*(class \w+\(.*TestCase|def (setUp|tearDown)\b|\.assert[A-Z]|tests\.unittest)", "tests/oauth1"
    )
    kept = sum(isinstance(node, ast.Assert) for node in nodes("tests/oauth1")) + len(
        calls("tests/oauth1", "raises")
    )
    assert kept >= 265, f"{kept} assertions are left"
    changed = subprocess.check_output(
        ["git", "diff", "--name-only", "main", "--", ":!tests/oauth1"], text=True
    )
    assert not changed, f"it also changed {changed}"


def click_split_core() -> None:
    sys.path.insert(0, "src")
    core = importlib.import_module("click.core")
    expected = {
        **dict.fromkeys(["Context", "ParameterSource"], "click._context"),
        **dict.fromkeys(
            ["BaseCommand", "Command", "MultiCommand", "Group", "CommandCollection"], "click._commands"
        ),
        **dict.fromkeys(["Parameter", "Option", "Argument"], "click._params"),
    }
    assert {name: getattr(core, name).__module__ for name in expected} == expected
    assert {"batch", "augment_usage_errors", "iter_params_for_processing"} <= set(vars(core))
    nowhere(r"^(class|def) ", "src/click/core.py")
    nowhere(r"^\s*from (click)?\.core import|^\s*from (click|\.) import .*\bcore\b", "src/click")


def fastify_kebab_case_files() -> None:
    listed = subprocess.check_output(["git", "ls-tree", "--name-only", "main:lib"], text=True).split()
    old = [name.removesuffix(".js") for name in listed if name != name.lower()]
    new = [re.sub("[A-Z]", lambda letter: f"-{letter[0].lower()}", name) for name in old]
    assert not any(Path(f"lib/{name}.js").exists() for name in old)
    names = "|".join(old)
    nowhere(
        rf"(\./|lib/)({names})\b|\b({names})\.js\b",
        "fastify.js",
        "package.json",
        ".c8rc.json",
        "lib",
        "build",
        "test",
    )
    assert files_with(r"fastify\.contentTypeParser", "lib/symbols.js"), "a symbol was renamed"
    loads = "".join(f"require('./lib/{name}');" for name in new)
    subprocess.run(["node", "-e", f"{loads}require('./fastify')()"], check=True)


def sqlparse_f_strings() -> None:
    nowhere(r"\bimt\b", "sqlparse", "tests")
    signature = inspect.signature(importlib.import_module("sqlparse.utils").matches_any)
    assert list(signature.parameters) == ["token", "classes", "patterns", "types"]
    assert all(
        k.arg in signature.parameters for call in calls("sqlparse", "matches_any") for k in call.keywords
    )
    receivers = [getattr(call.func, "value", None) for call in calls("sqlparse", "format")]
    left = [ast.unparse(one) for one in receivers if isinstance(one, ast.Constant)]
    assert not left, left


def zod_report_issue() -> None:
    nowhere(r"addIssueToContext|/(parse|error|enum)Util\.js|reportIssue\(\s*\w*[cC]tx\b", "src")
    assert {"parse", "errors", "enums", "partialUtil"} <= {
        path.stem for path in Path("src/v3/helpers").iterdir()
    }
    assert files_with(r"function reportIssue\(\s*issueData\b", "src/v3/helpers/parse.ts")
    assert files_with("namespace errorUtil", "src/v3/helpers/errors.ts")
    options = [
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--target",
        "es2020",
        "--module",
        "nodenext",
        "--types",
        "vitest",
    ]
    subprocess.run(["node_modules/.bin/tsc", *options, "src/v3/index.ts"], check=True)
