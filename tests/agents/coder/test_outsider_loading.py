import sys

import pytest

from agents.coder.outsider_loading import load_custom_coder
from core.errors import UsageError


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("setting", "source", "words"),
    [
        ("{file}", "", "must be an absolute path and a function"),
        ("coder.py:make", "", "must be an absolute path and a function"),
        ("{file}.py:make", "", "does not exist"),
        ("{file}:make", "make = 5", "coder.py does not define make"),
        ("{file}:make", "def make(): ...", "must take two arguments"),
        ("{file}:make", "def make(:", "SyntaxError.*line 1"),
        ("{file}:make", "\nimport not_installed", r"not_installed' \(coder.py, line 2\)"),
        ("{file}:make", "raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_bad_file_or_function_is_named(tmp_path, setting, source, words):
    (tmp_path / "coder.py").write_text(source)
    with pytest.raises(UsageError, match=f"config.toml.*{words}"):
        load_custom_coder(setting.format(file=tmp_path / "coder.py"))


def test_a_file_from_windows_can_import_its_neighbour(tmp_path):
    (tmp_path / "house_rules.py").write_text("RULE = 'Be kind.'")
    source = "\ufeffimport house_rules\r\ndef make(client, tools):\r\n    return house_rules.RULE\r\n"
    (tmp_path / "coder.py").write_bytes(source.encode())
    assert load_custom_coder(f"{tmp_path}/coder.py:make").function(None, []) == "Be kind."
