"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from agents.runtime.tools.mcp import McpServer
from core.plan_format import WrittenEach, WrittenPlan, WrittenSubtask, WrittenTerms
from scripts import write_commands_page
from supervisor.cli.app import app
from supervisor.config import Limits, RepositorySettings, UserConfig
from supervisor.deploy.production import ProductionConfig
from tests.scenarios.test_main_job import FILES, competent
from tests.support.cli import states

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def test_the_page_of_commands_is_current():
    assert write_commands_page.PAGE.read_text() == write_commands_page.page(), "run: make docs"


def test_every_command_has_an_example():
    assert [
        c.command_path for c in write_commands_page.contexts() if f"  {c.command_path}" not in c.get_help()
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_documented_command_line_is_accepted():
    text = "\n".join(block for page in PAGES for block in blocks(page, "sh", "text"))
    lines = re.findall(r"^ *oxherd ([^|>&\n]*)", text.replace("\\\n", " "), re.MULTILINE)
    assert len(lines) > 30
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)


def test_every_documented_toml_is_valid():
    examples = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    assert len(examples) > 8
    for example in examples:
        shapes = (RepositorySettings, UserConfig, WrittenTerms, WrittenPlan, ProductionConfig)
        next(shape for shape in shapes if set(example) <= set(shape.model_fields)).model_validate(example)


@pytest.mark.parametrize(
    ("page", "shapes"),
    [
        ("plans.md", [WrittenPlan, WrittenSubtask, WrittenEach]),
        ("configuration.md", [UserConfig, Limits, McpServer, RepositorySettings]),
    ],
)
def test_every_key_is_documented(page, shapes):
    words = set(re.findall(r"\w+", (ROOT / "docs" / page).read_text()))
    assert {key for shape in shapes for key in shape.model_fields} - words == set()


def test_the_documented_plan_runs(oxherd):
    oxherd.make_repo(FILES)
    oxherd.script = competent
    (oxherd.repo / "plan.toml").write_text(blocks(ROOT / "docs" / "plans.md", "toml")[0])
    status = oxherd.json("run", "--plan", "plan.toml")
    assert states(status) == dict.fromkeys(["new-name", "callers-1", "callers-2", "drop-alias"], "landed")
