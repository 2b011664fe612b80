import pytest

from agents.codemap.imports import Imports

PATHS = """src/pkg/__init__.py src/pkg/types.py src/pkg/sub/__init__.py src/pkg/sub/b.py
web/a.d.ts web/a.js web/b.ts web/ui/index.tsx store/db.go store/db_test.go src/main/java/x/B.java
core/src/lib.rs core/src/net/mod.rs core/src/net/tcp.rs""".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("importer", "source", "expected"),
    [
        ("t.py", "import os, pkg.types as t", ["src/pkg/types.py"]),
        ("t.py", "from pkg import (\n types,\n name)", ["src/pkg/types.py", "src/pkg/__init__.py"]),
        (
            "src/pkg/sub/a.py",
            "from ..types import *\nfrom . import b",
            ["src/pkg/types.py", "src/pkg/sub/b.py"],
        ),
        ("src/pkg/a.py", "import types", []),
        ("web/c.js", "require('./a'); require('b')", ["web/a.js"]),
        ("web/c.ts", "import b from './b.js'\nexport * from '@/ui'", ["web/b.ts", "web/ui/index.tsx"]),
        ("main.go", 'package m\nimport (\n"fmt"\nd "example.com/app/store"\n)', ["store/db.go"]),
        ("A.java", "import static x.B.run;", ["src/main/java/x/B.java"]),
        ("core/src/lib.rs", "pub mod net;", ["core/src/net/mod.rs"]),
        ("core/src/a.rs", "use crate::net::{tcp, Kind};", ["core/src/net/tcp.rs", "core/src/net/mod.rs"]),
        ("core/src/net/udp.rs", "use super::tcp::Stream;", ["core/src/net/tcp.rs"]),
    ],
)
def test_imports_lead_to_files(importer, source, expected, trees, stored):
    imports = Imports(trees, stored(dict.fromkeys(PATHS, "")))
    assert imports.of(importer, source.encode()).paths == expected
