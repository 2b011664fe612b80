"""Prints digests of what each writer makes of the project's own documents, whole and with lines damaged."""

import hashlib
import io
import random
import zipfile
from pathlib import Path

from docutils.core import publish_string

WRITERS = ("pseudoxml", "html4", "html5", "latex", "manpage", "odt")
VARIANTS = (
    {"math_output": "HTML", "use_latex_citations": True},
    {"math_output": "MathML", "smart_quotes": True, "use_latex_toc": False, "toc_backlinks": "top"},
)


def outcome(path, text, writer, variant):
    messages = io.StringIO()
    settings = {"warning_stream": messages, "halt_level": 5, "report_level": 1, "traceback": True}
    try:
        output = publish_string(
            text,
            str(path),
            writer_name=writer,
            settings_overrides=settings | variant | {"_disable_config": True},
        )
    except Exception as error:
        return type(error).__name__
    if writer == "odt":  # The rest of the archive holds the time.
        output = zipfile.ZipFile(io.BytesIO(output)).read("content.xml")
    return hashlib.sha256(output + messages.getvalue().encode()).hexdigest()[:12]


def damaged(text, chance):
    lines = text.splitlines(keepends=True)
    for _ in range(len(lines) // 12 + 1):
        number = chance.randrange(len(lines))
        line = lines[number]
        lines[number] = chance.choice(["", line[1:], f" {line}", line[:-3] + "\n", chance.choice(lines)])
    return "".join(lines)


inputs = Path("test/functional/input")
documents = [*inputs.glob("data/*.txt"), *inputs.glob("[cflmo]*.txt"), Path("docs/ref/rst/mathematics.txt")]
for path in sorted(documents):
    text, chance = path.read_text(encoding="utf-8", errors="replace"), random.Random(path.name)
    for writer in WRITERS:
        whole = [outcome(path, text, writer, variant) for variant in VARIANTS]
        print(path, writer, *whole, outcome(path, damaged(text, chance), writer, {}))
