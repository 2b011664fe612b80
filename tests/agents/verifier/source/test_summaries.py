"""A file that keeps its definitions and imports is parsed once, and its faults are found all the same."""

from functools import cache

from agents.verifier import snapshots

FEES = "def fee(price):\n    return price\n\n\ndef tax(price):\n    return 0\n"
JOB = "import os\n\nimport fees\n\n\ndef job():\n    print(os.sep)\n    return fees.tax(1)\n"
FILES = {"fees.py": FEES, "job.py": JOB}


async def test_each_version_is_parsed_once_in_all_stages(bench, monkeypatch):
    parsed, parse = [], snapshots._parsed
    recent = cache(lambda *file: parsed.append(file) or parse(*file))
    monkeypatch.setattr(snapshots, "_small_source", recent)
    project = await bench(FILES)
    for stage in ("subtask", "landing", "final"):
        assert (await project.check({"job.py": ("tax(1)", "tax(2)")}, stage=stage)).passed
        recent.cache_clear()  # as a large change would
        snapshots._small_abridged.cache_clear()
    assert len(parsed) == 2


async def test_an_edit_inside_a_function_may_still_use_what_is_gone(bench):
    project = await bench(FILES)
    edits = {"fees.py": ("def fee(", "def charge("), "job.py": ("fees.tax(", "fees.fee(")}
    verdict = await project.check(edits, stage="final")
    assert "job.py:8: uses fees.fee, but fees.py no longer has fee" in verdict.output


async def test_an_edit_inside_a_function_may_still_leave_an_import_unused(bench):
    project = await bench(FILES)
    verdict = await project.check({"job.py": ("os.sep", "1")}, stage="final")
    assert "job.py imports and does not use os." in verdict.notes
