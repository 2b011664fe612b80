"""TypeScript: JavaScript, and the declarations of types."""

from agents.languages.javascript import JavaScript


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
    endings = (".ts", ".tsx", ".d.ts", *JavaScript.endings)


class Tsx(TypeScript):
    grammar = "tsx"
    extensions = ("tsx",)
