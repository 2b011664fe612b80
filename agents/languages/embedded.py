"""Code in files whose ending does not say so: notebooks, components and scripts."""

import json
import re
from typing import NamedTuple

from agents.languages.files import extension

_SCRIPT = re.compile(r"<script\b[^>]*>(.*?)</script>", re.DOTALL)
_SHEBANG = re.compile(r"#!.*\b(python|node)")
_MAGIC = re.compile(r"^([ \t]*)(?=[%!])", re.MULTILINE)


class Embedded(NamedTuple):
    ending: str  # of a file that would hold only this code
    code: str  # on the lines where it stands; a notebook's cells follow one another


def embedded_in(path: str, text: str) -> Embedded | None:
    ending = extension(path)
    if ending == "ipynb":
        return Embedded("py", _MAGIC.sub(r"\1pass  # ", cells_of(text)))
    if ending in ("vue", "svelte", "astro", "html"):
        code = ""
        for script in _SCRIPT.finditer(text):
            code += "\n" * (text.count("\n", 0, script.start(1)) - code.count("\n")) + script[1] + ";"
        return Embedded("ts", code) if code else None
    shebang = None if ending else _SHEBANG.match(text)
    return Embedded("py" if shebang[1] == "python" else "js", text) if shebang else None


def cells_of(notebook: str) -> str:
    """The code cells, without prose or outputs. Empty if it is not a notebook."""
    try:
        cells = json.loads(notebook)["cells"]
        return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""
