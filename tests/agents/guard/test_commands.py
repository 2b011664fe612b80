import pytest

from agents.guard.commands import judge_command

REFUSED = [
    "git push --force origin main",
    "git -C sub -c a=b push origin +main",
    "git push",
    "pytest && /usr/bin/git push -uf origin x",
    "'git' \"push\" -f",
    "npm publish",
    "npm --registry x publish --access public",
    "pnpm -r publish",
    "yarn npm publish",
    "npx -y lerna@8 publish",
    "python3 -m twine upload dist/*",
    "python setup.py sdist upload",
    "uv publish",
    "uv run --with twine twine upload dist/*",
    "cargo publish",
    "docker push a/b",
    "./gradlew clean :lib:publish",
    "mvn -q clean deploy",
    "gh release create v1",
    "A=1 sudo -u root env -i B=2 timeout -k 1 5 nice -n 3 npm publish",
    "bash -euo pipefail -c 'cd x; sh -c \"npm publish\"'",
    "echo main | xargs -n 1 git push -f origin",
    'echo "$(npm publish)"',
    "if true; then (for a in 1; do npm publish >log 2>&1; done); fi",
    "eval 'git push -f'",
    "bash <<'EOF'\ngit push -f\nEOF",
    "bash <<< 'npm publish'",
    "echo 'npm publish' | sh",
    "git \\\n  push --force",
    "rm -rf . ; npm publish",
]
ASKED = [
    "rm -rf /",
    "rm -rf /*",
    "rm -fr .",
    "rm -r -f -- ./*",
    "rm *",
    "rm *.py",
    "rm -rf ~",
    'rm -rf "$HOME"',
    'rm -rf "$(pwd)"',
    'rm -rf "$DIR"/*',
    "rm -rf ../..",
    "rm -rf .git",
    "rm --recursive src/ build",
    "rm -rf $(ls)",
    "cd build && cd .. && rm -rf *",
    "git rm -r .",
    "git clean -fdx",
    "find . -delete",
    "find . -type f -not -name keep -exec rm {} +",
    "find . -name '*.py' -print0 | xargs -0 rm -f",
    "git ls-files | xargs rm",
    "sudo sh -c 'rm -rf /usr'",
    "eval " * 40 + "true",
]
RUN = [
    "",
    "pytest -q",
    'grep -rn "npm publish" .',
    "echo git push --force",
    "git commit -m 'git push --force; rm -rf /'",
    "git log --grep push",
    "git stash push",
    "# npm publish",
    "cat > release.sh <<'EOF'\nnpm publish\nrm -rf /\nEOF",
    "python - <<EOF\nprint('rm -rf /')\nEOF",
    "sed -i 's/npm publish/pnpm publish/' Makefile",
    "npm publish --dry-run",
    "npm test -- publish",
    "uv run pytest -k publish",
    "cargo test publish",
    "./gradlew publishToMavenLocal",
    "command -v twine",
    "rm -rf build __pycache__ /tmp/x",
    "rm -rf build/* dist .pytest_cache *.egg-info node_modules",
    "rm -rf src/vendor/six src/old.py",
    "rm -f *.pyc pkg/legacy/*.py",
    'd=$(mktemp -d); rm -rf "$d"',
    "cd /tmp/x && rm -rf *",
    "git rm -r --cached .",
    "git rm pkg/six.py",
    "git clean -n -fd",
    "find . -name '*.pyc' -delete",
    "find . -type d -name __pycache__ -exec rm -rf {} +",
    "find . -name '*.orig' | xargs rm",
    "rm -rf $(find . -name __pycache__)",
    "find . -type d -empty -delete",
    "find . -name '*.py' | xargs sed -i s/a/b/",
    "echo 'unclosed \udce9",
]


@pytest.mark.parametrize(("scripts", "permission"), [(REFUSED, "refuse"), (ASKED, "ask"), (RUN, "run")])
def test_commands_are_judged_by_what_they_would_start(scripts, permission):
    rulings = {script: judge_command(script) for script in scripts}
    assert {script: r for script, r in rulings.items() if r.permission != permission} == {}
    assert all(bool(ruling.reason) == (permission != "run") for ruling in rulings.values())


def test_the_reason_names_what_was_found():
    assert "force-pushing" in judge_command("git push -f").reason
    assert "`rm -rf .`" in judge_command("make && sudo rm -rf .").reason
