"""oxherd.toml must not fail a build that checks each file for its licence."""

import pytest

from supervisor.actions.housekeeping import init
from supervisor.config import repository_settings
from tests.support.repos import make_repo

HEADER = "# Licensed to the Shop Foundation.\n#\n# See the NOTICE file.\n"


@pytest.mark.parametrize(
    ("files", "header"),
    [
        ({"ci.yml": f"{HEADER}\non: push\n", "plain.yml": "on: push\n"}, f"{HEADER}\n"),
        ({"run.sh": f"\ufeff#!/bin/sh\n{HEADER}exit\n".replace("\n", "\r\n")}, f"{HEADER}\n"),
        ({"vendored.py": HEADER, "a.py": "# Adds.\n", "b.py": ""}, ""),
        ({"ci.yml": "# Copyright \x1b[2J\n"}, ""),
    ],
)
def test_init_gives_its_file_the_header_that_the_projects_own_files_have(tmp_path, files, header):
    path, _ = init(make_repo(tmp_path, files | {"pom.xml": ""}))
    assert path.read_text().startswith(f"{header}# The commands")
    assert repository_settings(tmp_path).verify == ["mvn -o -q test"]
