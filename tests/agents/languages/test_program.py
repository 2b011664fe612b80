import pytest

from agents.languages.files import Files
from agents.languages.program import is_only_named_like_a_test

SETTINGS = "class TestSettings:\n    debug = True\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"app/env/test.py": SETTINGS, "app/config.py": "from app.env.test import TestSettings\n"}, True),
        ({"app/ab_test.py": "def group(): ...\n", "app/views.py": "from . import ab_test\n"}, True),
        ({"src/test.ts": "export const a = 1\n", "src/index.ts": "import { a } from './test'\n"}, True),
        ({"app/test_help.py": SETTINGS, "app/test_a.py": "import app.test_help\n"}, False),
        ({"app/test_a.py": "def test_a(): ...\n", "app/main.py": "import app.test_a\n"}, False),
        ({"tests/help.py": SETTINGS, "app/main.py": "import tests.help\n"}, False),
        ({"app/conftest.py": SETTINGS, "app/main.py": "import app.conftest\n"}, False),
        ({"app/env/test.py": SETTINGS, "app/main.py": "# import app.env.test\n"}, False),
    ],
)
def test_a_module_with_no_tests_that_the_program_imports_is_source(files, expected):
    contents = {path: text.encode() for path, text in files.items()}
    assert is_only_named_like_a_test(Files(contents, contents.get), next(iter(files))) == expected
