# The codemods that the refactors are made with.

tidy_python() {
    ruff check -q --isolated --no-cache --exit-zero --preview --fix-only --unsafe-fixes --target-version py38 \
        --select UP,SIM,C4,RET,PLR,PIE,FURB,E7 --ignore SIM118,SIM103,PLR6201,FURB189,FURB116 "$@"
}

tidy_javascript() {
    for file in "$@"; do
        lebab --replace "$file" --transform let,arrow,arrow-return,obj-shorthand,template,includes >/dev/null 2>&1
    done
}

tidy_rust() {
    cargo clippy -q --lib --fix --allow-dirty -- -W clippy::pedantic -W clippy::use_self \
        -A clippy::must_use_candidate -A clippy::doc_markdown "$@" 2>/dev/null
}

# rename OLD NEW FILE...
rename() {
    sed -i "s/\b$1\b/$2/g" "${@:3}"
}

# move_python FROM TO IMPORTS NAME...: top-level definitions go to a new module, and are imported back.
move_python() {
    python - "$@" <<'PYTHON'
import ast, pathlib, re, sys
source, target, imports, *names = sys.argv[1:]
text = pathlib.Path(source).read_text()
lines, moved = text.splitlines(keepends=True), []
nodes = [node for node in ast.parse(text).body if getattr(node, "name", "") in names]
for node in reversed(nodes):
    first = min(part.lineno for part in [node, *node.decorator_list]) - 1
    moved.insert(0, "".join(lines[first : node.end_lineno]))
    del lines[first : node.end_lineno + 2]
lines.insert(first, f"from .{pathlib.Path(target).stem} import {', '.join(names)}\n\n\n")
pathlib.Path(source).write_text("".join(lines))
licence = re.match(r"(#.*\n|\n)*", text)[0]
pathlib.Path(target).write_text(licence + "\n\n".join([imports.replace("; ", "\n") + "\n", *moved]))
PYTHON
}
