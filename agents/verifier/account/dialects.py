"""The meaning of each language's syntax."""

import builtins
import re
import sys

from ast_grep_py import SgNode

from agents.languages.nodes import children_of_kind, field_text, parts, unquoted
from agents.verifier.account.meaning import Meaning, slots, words

# python
_COMPREHENSIONS = "list_comprehension set_comprehension dictionary_comprehension generator_expression"
_BUILT_IN_TYPES = (str, bytes, int, float, list, dict, set, BaseException)


def _listed_in_all(statement: SgNode) -> dict[str, str] | None:
    if not statement.text().startswith("__all__"):
        return None
    assignment = parts(statement)[0]
    listed = assignment.field("right")
    if assignment.kind() != "assignment" or listed is None or listed.kind() not in ("list", "tuple"):
        return None
    if not all(re.fullmatch(r"""['"]\w+['"]""", item.text()) for item in parts(listed)):
        return None
    return {unquoted(item): unquoted(item) for item in parts(listed)}


PYTHON = Meaning(
    slots=slots(
        BIND="assignment.left augmented_assignment.left for_statement.left for_in_clause.left "
        "named_expression.name as_pattern.alias",
        BIND_SEEN="function_definition.name class_definition.name",
        KEYWORDS="function_definition.parameters lambda.parameters",
        USE="default_parameter.value typed_default_parameter.value",
        GLOBAL="global_statement.",
        WORD="keyword_argument.name",
        KEY="keyword_pattern.",
        ANNOTATION="typed_parameter.type typed_default_parameter.type function_definition.return_type "
        "assignment.type",
        BODY="function_definition.body lambda.body for_statement.body",
        LAST=" ".join(f"{kind}.body" for kind in _COMPREHENSIONS.split()),
    ),
    functions=words("function_definition lambda"),
    blocks=words(_COMPREHENSIONS),
    classes=words("class_definition"),
    chains=words("attribute dotted_name"),
    strings=words("string"),
    calls=words("call await"),
    patterns=words(
        "parameters lambda_parameters default_parameter typed_parameter typed_default_parameter pattern_list "
        "tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern as_pattern_target tuple"
    ),
    lists=words("argument_list parameters list set dictionary tuple"),
    brackets=words("parenthesized_expression typed_parameter typed_default_parameter default_parameter"),
    keeps_semicolons=frozenset(),
    verbatim=words("format_specifier"),
    supertypes=r"^class \w+\s*(\[.*\])?\((?!(object)?\))",
    directive=r"#!|#.*coding[:=](?!\s*utf-?8)",
    docstrings=True,
    import_kinds=words("import_statement import_from_statement future_import_statement"),
    only_for_types=r"if (\w+\.)?TYPE_CHECKING:",
    exports_in=_listed_in_all,
    facade=r"(^|/)__init__\.py$",
    last_binding_wins=True,
    quiet_statement=r"if __name__ ==|pass$|try:\s+(import|from) ",
    quiet_module=rf"(?!readline|this|antigravity|site)({'|'.join(sys.stdlib_module_names)})\b",
    lazy_annotations=r"from __future__ import .*annotations",
    sees_order=r"__init_subclass__|__subclasses__|metaclass=",
    special_path=r"(^|/)(conftest|__main__|setup|sitecustomize)\.py$|\.pyi$|/migrations/.*|/management/commands/.*",
    plain_attribute=r"@(\w+\.)*(staticmethod|classmethod|property|setter|getter|deleter|cached_property|cache"
    r"|lru_cache|wraps|(async)?contextmanager|abstractmethod|overload|override|final|total_ordering|dataclass"
    r"|runtime_checkable|mark\.\w+)\b",
    plain_base=rf"(\w+\.)?({'|'.join(dir(builtins))}|ABC|ABCMeta|Generic|Protocol|\w*Enum|NamedTuple|TypedDict)$",
    special_name=r"__\w+__$|_\w+_$|pytest_|(set_?up|tear_?down|setUp|tearDown)|load_tests$",
    common_members=frozenset(name for kind in _BUILT_IN_TYPES for name in dir(kind))
    | words("read readline write close flush seek open name match search group put send result exists"),
    private_name=r"_",
    sees_locals=r"(?<![.\w])(locals|vars|dir)\(\)|(?<![.\w])(eval|exec)\(|f_locals",
    sees_file=r"(?<![.\w])(__file__|__spec__|__loader__|__name__(?! ?==)|globals|eval|exec)\b"
    r"|\b(__module__|_getframe|currentframe)\b",
    sees_folder=r"\b(__package__|__path__)\b",
    sees_own_name=r"(cls|__class__)\.__(qual)?name__\b|type\(\w+\)\.__(qual)?name__",
    reflection=r"\b(getattr|hasattr|setattr|globals|vars|attrgetter|methodcaller|import_module|__import__|eval"
    r"|getmembers|patch\.object)\(|__dict__",
    reads_annotations=r"__annotations__|get_type_hints|get_annotations|\.(return_)?annotation\b|\.register\("
    r"|(import|from) (typer|fastapi|fire|injector|typeguard|beartype|tyro|defopt)\b|validate_call",
    rebinds=r"\bglobal [\w, ]*\bNAME\b|\.NAME\s*[-+*/|&]?=(?!=)",
)

# javascript
_FUNCTION_KINDS = (
    "function_declaration generator_function_declaration function_expression generator_function "
    "arrow_function method_definition"
)
_EXPORTS = r"(?:module\.)?exports"


def _exported_by(statement: SgNode) -> dict[str, str] | None:
    """For a statement that only exports what already has a name. The module itself has the empty name."""
    text = statement.text()
    if not text.startswith(("export", "module.exports")):
        return None
    alone = re.fullmatch(
        rf"(?:export (default)|{_EXPORTS}\.(\w+) =|module\.exports =) ([A-Za-z_$][\w$]*);?", text
    )
    if alone and alone[3] not in ("true", "false", "null", "undefined", "this"):
        return {alone[1] or alone[2] or "": alone[3]}
    for clause in children_of_kind(statement, "export_clause"):
        return {
            field_text(one, "alias") or field_text(one, "name"): field_text(one, "name")
            for one in parts(clause)
        }
    listed = parts(statement)[0].field("right") if text.startswith("module.exports = {") else None
    if listed is None or listed.kind() != "object":
        return None
    pairs = [re.fullmatch(r"(?:(\w+): )?([A-Za-z_$][\w$]*)", part.text()) for part in parts(listed)]
    if any(not pair or pair[2] in ("true", "false", "null", "undefined", "this") for pair in pairs):
        return None
    return {pair[1] or pair[2]: pair[2] for pair in pairs if pair}


JAVASCRIPT = Meaning(
    slots=slots(
        BIND="variable_declarator.name catch_clause.parameter arrow_function.parameter function_declaration.name "
        + " ".join(f"{kind}.parameters" for kind in _FUNCTION_KINDS.split()),
        BIND_IF_DECLARED="for_in_statement.left",
        BIND_SEEN="class_declaration.name",
        USE="assignment_pattern.right object_assignment_pattern.right required_parameter.value "
        "optional_parameter.value",
        STORE="assignment_expression.left augmented_assignment_expression.left update_expression.argument",
        WORD="pair.key pair_pattern.key function_expression.name class.name",
        TAG="jsx_opening_element.name jsx_closing_element.name jsx_self_closing_element.name",
        ANNOTATION="required_parameter.type optional_parameter.type variable_declarator.type "
        + " ".join(f"{kind}.return_type {kind}.type_parameters" for kind in _FUNCTION_KINDS.split()),
        BODY="catch_clause.body for_in_statement.body "
        + " ".join(f"{kind}.body" for kind in _FUNCTION_KINDS.split()),
    ),
    functions=words(_FUNCTION_KINDS),
    blocks=words("statement_block for_statement for_in_statement catch_clause switch_body"),
    chains=words("member_expression nested_type_identifier nested_identifier"),
    strings=words("string template_string"),
    calls=words("call_expression new_expression await_expression assignment_expression update_expression"),
    patterns=words(
        "formal_parameters required_parameter optional_parameter object_pattern array_pattern pair_pattern "
        "rest_pattern assignment_pattern object_assignment_pattern"
    ),
    lists=words("arguments formal_parameters object object_pattern array array_pattern enum_body"),
    names=words("type_identifier"),
    members=words("property_identifier private_property_identifier"),
    shorthands={
        "shorthand_property_identifier": "pair",
        "shorthand_property_identifier_pattern": "pair_pattern",
    },
    brackets=words("parenthesized_expression required_parameter export_statement"),
    keeps_semicolons=words("for_statement empty_statement"),
    supertypes=r"\b(extends|implements)\b",
    directive=r"/// *<|/[/*][\s*]*(@jsx|@(jest|vitest)-environment|[#@]__PURE__|webpack[A-Z]|@vite-ignore|@ngInject)",
    path_strings=True,
    import_kinds=words(
        "import_statement export_statement lexical_declaration variable_declaration expression_statement"
    ),
    plain_import=r"import(?!\s*[(.])[^;]*?['\"][^'\"]+['\"]\)?;?$|export\s[^;(=]*\bfrom\s*['\"][^'\"]+['\"];?$"
    r"|((const|let|var)\s+([\w$]+|\{[\w$\s,:]+\})\s*=\s*|module\.exports = )?require\(['\"][^'\"]+['\"]\)(\.\w+)?;?$",
    exports_in=_exported_by,
    export_prefix=rf"(?s)(?:@.*?)?export\s+(default\s)?|(?={_EXPORTS}\b)",
    own_module=_EXPORTS,
    hides_names=True,
    member_scopes=words("namespace"),
    hoisted=words("function method interface type"),
    quiet_statement=rf"['\"]use \w+['\"]|export\b|{_EXPORTS}\b|declare\b|;",
    quiet_module=r"node:|(assert|child_process|crypto|events|fs|https?|net|os|path|stream|url|util|zlib)\b",
    setting=r"^['\"]use \w+['\"]|^(?=import\s|export\s)|@jsx\w* \S+",
    special_path=r"\.d\.ts$|(^|/)(pages|routes|app)/.*\.[jt]sx$",
    plain_base=r"\w*Error$|Object$",
    special_name=r"(constructor|toString|toJSON|valueOf|then|next|return|throw|handleEvent)$",
    common_members=words(
        "add apply at bind call catch clear close concat delete emit end entries every filter finally find flat "
        "forEach get has includes indexOf join json keys length map match message name off on once pipe pop push "
        "read reduce replace reverse send set shift size slice some sort splice split test text trim values write"
    ),
    sees_locals=r"(?<![.\w])(eval|with)\(|\b(private|protected|public|readonly) \w+[:,)?=]",
    sees_file=r"\b(__filename|import\.meta|require\.main|module\.(id|filename|parent)|eval)\b",
    sees_folder=r"\b__dirname\b|(?<![.\w])(require|import)(\.resolve)? ?\((?!['\"][^'\"]*['\"]\))",
    sees_receiver=r"\bthis\b",
    sees_own_name=r"\b(constructor|target|this)\.name\b",
    reflection=r"[\w)\]]\[[^\]\n]*[A-Za-z][^\]\n]*\]\s*\(|\w\[['\"`]|\b(spyOn|stub|Reflect\.\w+|eval)\(|['\"] in \w",
    rebinds=r"\.NAME\s*[-+*/|&]?=(?!=)|^(export )?(let|var) NAME\b",
)

# go
GO = Meaning(
    slots=slots(
        BIND="short_var_declaration.left var_spec.name const_spec.name function_declaration.parameters "
        "function_declaration.result method_declaration.receiver method_declaration.parameters "
        "method_declaration.result func_literal.parameters func_literal.result",
        BIND_IF_DECLARED="range_clause.left receive_statement.left",
        KEY="keyed_element.key",
        BODY="function_declaration.body method_declaration.body func_literal.body",
    ),
    functions=words("function_declaration method_declaration func_literal"),
    blocks=words(
        "block if_statement for_statement expression_switch_statement type_switch_statement expression_case "
        "type_case default_case communication_case"
    ),
    chains=words("selector_expression qualified_type"),
    strings=words("interpreted_string_literal raw_string_literal"),
    calls=words("call_expression"),
    patterns=words("expression_list parameter_list parameter_declaration variadic_parameter_declaration"),
    lists=words("argument_list parameter_list literal_value"),
    names=words("type_identifier package_identifier"),
    members=words("field_identifier"),
    brackets=words("parenthesized_expression literal_element"),
    keeps_semicolons=words("for_clause"),
    directive=r"//(go:(?!generate)|export |line | ?\+build)|(?i:// *(unordered )?output:)",
    import_kinds=words("package_clause import_declaration"),
    package=r"^package (\w+)",
    hoisted=words("func type"),
    quiet_module=r"(?!image/|net/http/pprof|time/tzdata|expvar|crypto/)[^.]*$",
    setting=r"^//go:build .*|^// \+build .*|^package main\b|(?s:\A.*^import \"C\")",
    special_path=r"(^|/)[_.][^/]*\.go$"
    r"|(_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm|test))+\.go$",
    special_name=r"(init|main|_|(Go)?String|Error|Format|Unwrap|Is|As|(Unm|M)arshal\w+|Gob\w+|Scan|Value|Len|Less"
    r"|Swap|Read\w{0,4}|Write\w{0,6}|Close|Flush|Seek|ServeHTTP|Timeout|Temporary|IsZero|LogValue)$",
    sees_file=r"\bruntime\.Caller",
    sees_folder=r"//go:embed",
    sees_own_name=r"%T|\breflect\.TypeOf\b",
    reflection=r"\b(Method|Field)ByName\(|\"(text|html)/template\"|\"net/rpc\"",
)

# java
JAVA = Meaning(
    slots=slots(
        BIND="local_variable_declaration.declarator method_declaration.parameters lambda_expression.parameters "
        "constructor_declaration.parameters enhanced_for_statement.name catch_formal_parameter.name resource.name",
        USE="variable_declarator.value",
        NOT_LOCAL="method_invocation.name",
        WORD="element_value_pair.key labeled_statement. break_statement. continue_statement. enum_constant.name",
        MEMBER="method_declaration.name",
        KEY="switch_label.",
        BODY="method_declaration.body constructor_declaration.body lambda_expression.body "
        "enhanced_for_statement.body try_with_resources_statement.body try_with_resources_statement.resources",
        OUTSIDE="try_with_resources_statement.",
    ),
    functions=words("method_declaration constructor_declaration lambda_expression"),
    blocks=words(
        "block for_statement enhanced_for_statement catch_clause try_with_resources_statement switch_block"
    ),
    walls=words("class_body"),
    chains=words("field_access scoped_identifier scoped_type_identifier"),
    strings=words("string_literal"),
    calls=words("method_invocation object_creation_expression assignment_expression update_expression"),
    patterns=words(
        "variable_declarator formal_parameters formal_parameter spread_parameter inferred_parameters"
    ),
    lists=words("array_initializer enum_body"),
    names=words("type_identifier"),
    brackets=words("parenthesized_expression modifiers"),
    supertypes=r"\b(extends|implements|enum|record)\b",
    import_kinds=words("package_declaration import_declaration"),
    package=r"^package ([\w.]+)",
    path_separator=".",
    member_scopes=words("class interface enum record"),
    hoisted=words("class interface enum record method constructor"),
    runs_on_import=False,
    special_path=r"(^|/)src/test/",
    visibilities=("private", "", "protected", "public"),
    plain_attribute=r"@(\w+\.)*(Override|Deprecated|SuppressWarnings|SafeVarargs|FunctionalInterface|Nullable"
    r"|No[nt][Nn]ull|VisibleForTesting|\w*Test|(Before|After)(Each|All|Class)?)\b",
    plain_base=r"(\w+\.)*\w*(Exception|Error|Object|Cloneable|Iterable|Comparable|Closeable|Runnable)$",
    special_name=r"(main|toString|equals|hashCode|clone|finalize|valueOf|(read|write)(Object|Resolve|Replace)"
    r"|serialVersionUID|get(Localized)?Message|getCause|forEach|spliterator)$",
    sees_locals=r"@(?!Override|Nullable|No[nt][Nn]ull|Suppress|Deprecated|\w*Test)\w+(\([^)]*\))?[\w.<>\[\] ,]+[,)]",
    sees_file=r"\b(MethodHandles\.lookup|getStackTrace)\b",
    sees_folder=r"\b(getResource(AsStream)?|getPackage(Name)?)\b",
    sees_own_name=r"\bget(Simple|Canonical)Name\b|(getClass\(\)|class)\.getName\b|Serializable\b",
    reflection=r"\b(get(Declared)?(Method|Field)s?|forName|MethodSource)\(",
    accessor=r"(get|is|set)[A-Z]",
    serialiser=r"jackson|java\.beans|springframework|(javax|jakarta)\.(persistence|xml\.bind|json|el)",
)

# rust
RUST = Meaning(
    slots=slots(
        BIND="let_declaration.pattern let_condition.pattern for_expression.pattern match_arm.pattern "
        "function_item.parameters closure_expression.parameters",
        USE="tuple_struct_pattern.type match_pattern.condition",
        NOT_LOCAL="macro_invocation.macro",
        WORD="enum_variant.name",
        MEMBER="field_pattern.name",
        BODY="function_item.body closure_expression.body for_expression.body match_arm.value",
        OUTSIDE="if_expression.alternative",
    ),
    functions=words("function_item closure_expression"),
    blocks=words("block for_expression if_expression while_expression match_arm"),
    walls=words("function_item"),
    chains=words("scoped_identifier scoped_type_identifier field_expression"),
    strings=words("string_literal raw_string_literal"),
    calls=frozenset(),
    patterns=words(
        "parameters parameter closure_parameters match_pattern tuple_pattern tuple_struct_pattern struct_pattern "
        "field_pattern slice_pattern mut_pattern ref_pattern reference_pattern or_pattern captured_pattern"
    ),
    lists=words(
        "arguments parameters array_expression field_initializer_list field_declaration_list enum_variant_list "
        "match_arm type_arguments type_parameters where_clause struct_pattern"
    ),
    names=words("type_identifier crate super self"),
    members=words("field_identifier"),
    shorthands={"shorthand_field_identifier": ""},
    verbatim=words("shorthand_field_initializer"),
    supertypes=r"^(unsafe )?impl\b.*\bfor\b",
    documentation=r"///|/\*\*",
    captured=r"\{(\w+)[:}]|(\w+)\$",
    plain_macro=r"(\w+::)*(e?print(ln)?|format(_args)?|write(ln)?|vec|matches|panic|unreachable|todo|bail|anyhow"
    r"|(debug_)?assert(_eq|_ne)?)$",
    import_kinds=words("use_declaration extern_crate_declaration mod_item"),
    plain_import=r"(?s).*;$",
    path_separator="::",
    member_scopes=words("mod"),
    hoisted=words("fn struct enum union trait impl mod type const static"),
    runs_on_import=False,
    setting=r"^#!\[(?!doc|allow|warn|deny|forbid).*",
    imports_methods=True,
    special_path=r"(^|/)(main|build)\.rs$|(^|/)(bin|examples|benches)/.*",
    visibilities=("", r"pub\(.*\)", "pub"),
    plain_attribute=r"#\[(inline|cold|must_use|allow|expect|warn|deny|doc|test|cfg\(|repr|non_exhaustive|deprecated"
    r"|derive\(((Debug|Clone|Copy|Default|Hash|(Partial)?(Eq|Ord)),?\s*)+\))",
    special_name=r"main$",
    sees_file=r"\b(file|module_path|line|column)!",
    sees_folder=r"\binclude(_str|_bytes)?!",
    sees_own_name=r"\btype_name\b",
)

MEANINGS = {"python": PYTHON, "js": JAVASCRIPT, "go": GO, "java": JAVA, "rust": RUST}
