"""A verify command that runs no tests."""


async def test_a_type_checker_passes_with_no_caveat(bench):
    files = {"calc.py": "ONE = 1\n", "mypy.py": "import calc\n"}
    project = await bench(files, "python -m mypy")
    verdict = await project.check({"calc.py": ("1", "2 - 1")})
    assert verdict.passed and not [found for found in verdict.findings if found.kind == "exit code"]
