"""An editable install is shown as its project's new manifests describe it."""

import json

import pytest

from core.objects import Objects
from sandbox.editable.layouts import read_layout
from sandbox.workspace.view import View
from tests.sandbox.test_checkouts import make_venv, write_program
from tests.support.repos import make_repo, project_of, write_files
from tests.support.sandboxes import open_rig


def pyproject(backend, tables=""):
    return {
        "pyproject.toml": f'[build-system]\nbuild-backend = "{backend}"\n[project]\nname = "Shop"\n{tables}\n'
    }


@pytest.mark.parametrize(
    ("manifests", "place", "roots"),
    [
        (pyproject("setuptools.build_meta"), "src/", ["src"]),
        (
            pyproject("setuptools.build_meta", '[tool.setuptools.packages.find]\nwhere = ["lib"]'),
            "lib/",
            ["lib"],
        ),
        (pyproject("setuptools.build_meta", '[tool.setuptools]\npackages = ["shop"]'), "src/", []),
        (pyproject("hatchling.build"), "", [""]),
        (
            pyproject("hatchling.build", '[tool.hatch.build.targets.wheel]\npackages = ["py/shop"]'),
            "py/",
            ["py"],
        ),
        (pyproject("flit_core.buildapi"), "src/", ["src"]),
        (pyproject("poetry.core.masonry.api", '[tool.poetry]\npackages = [{include = "shop"}]'), "src/", []),
        (pyproject("uv_build"), "", ["src"]),
        (
            {"setup.cfg": "\ufeff[options]\r\npackages = find:\r\npackage_dir =\r\n  = src\r\n"},
            "src/",
            ["src"],
        ),
        ({"setup.py": "setup(packages=find_packages('src'), package_dir={'': 'src'})"}, "src/", ["src"]),
        ({"setup.py": "setuptools.setup(packages=find_packages())"}, "src/", [""]),
        ({"pyproject.toml": "project = 1"}, "", None),
    ],
)
def test_the_import_path_is_the_one_that_the_backend_would_give(tmp_path, manifests, place, roots):
    project, _, tree = project_of(
        make_repo(tmp_path / "repo", manifests | {f"{place}shop/__init__.py": ""}), tmp_path
    )
    layout = read_layout(View(Objects(project.store / "objects"), tree), "")
    assert (layout and list(layout.roots)) == roots


@pytest.mark.parametrize("settings", ["bubblewrap", "docker", "none"], indirect=True)
async def test_scripts_and_plugins_follow_a_project_into_another_folder(settings, tmp_path):
    code = "def main():\n    print('sold')\n"
    before = pyproject("hatchling.build", 'scripts = { sell = "shop:main", old = "shop:main" }')[
        "pyproject.toml"
    ]
    checkout = make_repo(
        tmp_path / "repo", {"pyproject.toml": before, "shop/__init__.py": code, ".gitignore": ".venv"}
    )
    installed = {
        "_shop.pth": str(checkout),
        "shop-1.dist-info/direct_url.json": json.dumps(
            {"dir_info": {"editable": True}, "url": checkout.as_uri()}
        ),
        "shop-1.dist-info/METADATA": "Name: shop\nVersion: 1\n",
        "shop-1.dist-info/RECORD": "_shop.pth,,\n",
    }
    write_files(make_venv(checkout / ".venv"), installed)
    for name in ("sell", "old"):
        write_program(checkout / ".venv/bin" / name, "echo stale")
    tables = (
        'scripts = { sell = "shop.cli:main", new = "shop.cli:main" }\nentry-points.plugins.one = "shop.cli"'
    )
    moved = {
        "pyproject.toml": None,
        "shop/__init__.py": None,
        "py/src/shop/__init__.py": "#",
        "py/src/shop/cli.py": code,
    }
    moved["py/pyproject.toml"] = pyproject("hatchling.build", tables)["pyproject.toml"]
    plugins = (
        "import importlib.metadata as m; print(m.version('shop'), *m.entry_points(group='plugins').names)"
    )
    async with open_rig(project_of(checkout, tmp_path)[0], **settings) as rig:
        assert (
            await rig.output(f'cd /; sell; new; python -c "{plugins}"; ! old', rig.edited(moved))
            == "sold\nsold\n1 one\n"
        )
        assert await rig.output("sell") == "stale\n"
    assert "stale" in (checkout / ".venv/bin/sell").read_text()
