"""CODEOWNERS, as GitHub and GitLab document it."""

import pytest

from agents.codemap.ownership import Ownership
from supervisor.git.store import Store
from tests.support.repos import make_repo, project_of

GITHUB = """\
* @all  # not @this
*.js @js
/docs/* docs@example.com
lib/deep/ @org/deep
/apps/ @a @b
/apps/free
/my\\ files/ @spaces
/broken[ @nobody
/apps/ nobody
"""
GITLAB = """\
* @all
!*.lock
[Docs][2] @org/docs
docs/
docs/api/ @api
^[Database] @org/data
model/db/
!/model/db/generated/
/model/db/generated/one.rb @late
[DOCS]
README.md @writer
"""


def ownership(folder, files):
    project, _, tree = project_of(make_repo(folder / "repo", files), folder)
    store = Store(project.store)
    return Ownership(store, store.entries(tree))


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_on_github_the_last_match_wins_and_bad_lines_are_named(tmp_path, saved):
    found = ownership(tmp_path, {".github/CODEOWNERS": saved(GITHUB), "CODEOWNERS": "* @other\n"})
    expected = {
        "x.py": "@all",
        "src/x.js": "@js",
        "docs/a b.md": "docs@example.com",
        "docs/sub/a.md": "@all",
        "lib/deep/x.js": "@org/deep",
        "src/lib/deep/x.py": "@all",
        "apps/x.py": "@a @b",
        "apps/free/x.py": "",
        "my files/x.py": "@spaces",
    }
    assert {path: " ".join(found.owners(path)) for path in expected} == expected
    assert [line.split(" of ")[0] for line in found.skipped] == ["Line 8", "Line 9"]


def test_on_gitlab_each_section_adds_its_owners_and_an_exclusion_is_final(tmp_path):
    found = ownership(tmp_path, {"CODEOWNERS": GITLAB})
    expected = {
        "uv.lock": "",
        "docs/a.md": "@all @org/docs",
        "docs/api/a.md": "@all @api",
        "docs/README.md": "@all @writer",
        "ee/model/db/a.rb": "@all @org/data",
        "model/db/generated/one.rb": "@all",
    }
    assert {path: " ".join(found.owners(path)) for path in expected} == expected
