"""A probe in each language, run the way that the examiner's prompt says."""

import pytest

from tests.support.toolchains import node_modules, require

TSC = (
    "tsc probe.ts --outDir .probe --module commonjs --target es2022 --esModuleInterop --skipLibCheck >&2; "
    "echo {} >.probe/package.json; node .probe/probe.js"
)
CASES = {
    "javascript": (
        {"fee.js": "const note = `a\nb`;\nexports.fee = (total) => (total >= 100 ? 0 : note.length);\n"},
        "probe.cjs",
        "const { fee } = require('./fee');\nfor (const n of [99, 100]) console.log(`at ${n}: ${fee(n)}`);\n"
        "console.log(`text: ${require('fs').readFileSync('fee.js', 'utf8').includes('>=')}`);\n",
        "node probe.cjs",
    ),
    "typescript": (
        {
            "fee.ts": "export function fee(total: number): number {\n  return total >= 100 ? 0 : 3;\n}\n",
            "package.json": '{"type": "module"}',
            "tsconfig.json": "{}",
        },
        "probe.ts",
        "import { fee } from './fee';\nfor (const n of [99, 100]) console.log(`at ${n}: ${fee(n)}`);\n",
        TSC,
    ),
    "go": (
        {
            "fee.go": "package shop\n\nconst note = `a\nb`\n\nfunc fee(total int) int {\n"
            "\tif total >= 100 {\n\t\treturn 0\n\t}\n\treturn len(note)\n}\n",
            "go.mod": "module shop\n\ngo 1.20\n",
        },
        "probe_test.go",
        'package shop\n\nimport (\n"fmt"\n"testing"\n)\n\nfunc TestProbe(t *testing.T) {\n'
        'for _, n := range []int{99, 100} {\nfmt.Printf("at %d: %d\\n", n, fee(n))\n}\n}\n',
        "go test -v -vet=off -run '^TestProbe$' ./",
    ),
    "java": (
        {
            "src/main/java/shop/Fees.java": "package shop;\n\nclass Fees {\n    static int fee(int total) {\n"
            '        return total >= 100 ? 0 : "\\u004112".length();\n    }\n}\n'
        },
        "Probe.java",
        "package shop;\nclass Probe { public static void main(String[] a) {\n"
        'for (int n = 99; n <= 100; n++) System.out.println("at " + n + ": " + Fees.fee(n)); } }\n',
        "javac -d $TMPDIR -sourcepath src/main/java Probe.java && java -cp $TMPDIR shop.Probe",
    ),
    "rust": (
        {
            "src/lib.rs": "/// The fee.\npub fn fee(total: usize) -> usize {\n"
            '    if total >= 100 { 0 } else { "a\nb".len() }\n}\n',
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            ".gitignore": "target\n",
        },
        "examples/probe.rs",
        'fn main() { for n in [99, 100] { println!("at {n}: {}", shop::fee(n)); } }\n',
        "cargo run -q --example probe",
    ),
}


@pytest.mark.parametrize("language", CASES)
async def test_a_probe_shows_a_slip(open_rig, language, tmp_path):
    files, path, code, command = CASES[language]
    require("node" if language == "typescript" else command.split()[0])
    if language == "typescript":
        files = files | {".gitignore": "node_modules\n"}
        (tmp_path / "repo").mkdir()
        (tmp_path / "repo/node_modules").symlink_to(node_modules({"typescript": "5.6.3"}))
    rig = await open_rig(files)
    call = "run_probe", {"files": [{"path": path, "content": code}], "command": command}
    found = await rig.examine(
        {next(iter(files)): (">= 100", "> 100")}, [call, ("submit_findings", {"findings": []})]
    )
    assert [(one.label, one.old, one.new) for one in found.regressions] == [("at 100", "0", "3")], rig.told
    assert "at 99: 3" in rig.told
    assert found.probed and not found.left_out
    assert command.removesuffix("shop.Probe") in rig.prompts[0]
    assert ("Write Go 1.20," in rig.prompts[0]) == (language == "go")
