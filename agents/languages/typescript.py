"""TypeScript: JavaScript, and the declarations of types."""

import re

from ast_grep_py import SgNode

from agents.languages.javascript import JavaScript
from agents.languages.protocol import SyntaxFault

# Valid and common, but unknown to the grammar.
_NEWER_SYNTAX = re.compile(r"\s*(export type|import defer) \* (as \w+ )?from ([\"'])[^\"']+\3;?\s*")


class TypeScript(JavaScript):
    name = "TypeScript"
    grammar = "typescript"
    extensions: tuple[str, ...] = ("ts", "mts", "cts")
    definition_kinds = {
        **JavaScript.definition_kinds,
        "abstract_class_declaration": "class",
        "interface_declaration": "interface",
        "type_alias_declaration": "type",
        "enum_declaration": "enum",
        "internal_module": "namespace",
        "function_signature": "function",
    }
    wrappers = (*JavaScript.wrappers, "ambient_declaration")
    keywords = (*JavaScript.keywords, "interface", "type")
    identifiers = (*JavaScript.identifiers, "type_identifier")
    endings = (".ts", ".tsx", ".d.ts", *JavaScript.endings)
    syntax_command = """
        while [ "${#FOLDER}" -ge "${#PROJECT}" ]; do
            nearest="$nearest$FOLDER/node_modules/.bin:" FOLDER=${FOLDER%/*}
        done
        PATH=$nearest$PATH
        said=$(tsc --listFilesOnly --noResolve --noLib --jsx preserve --target esnext "$1") && exit
        grep "^$1(.*error TS" <<<"$said" && exit 1
        exit 2
    """

    def faults_in(self, root: SgNode) -> list[SyntaxFault]:
        faults = super().faults_in(root)
        lines = ("\n" * root.range().start.line + root.text()).split("\n") if faults else []
        return [fault for fault in faults if not _NEWER_SYNTAX.fullmatch(lines[fault.line - 1])]


class Tsx(TypeScript):
    grammar = "tsx"
    extensions = ("tsx",)
