"""Languages of which only the syntax and the names of test files are known."""

from ast_grep_py import SgNode

from agents.languages.protocol import Language, SyntaxFault

_CLASS_OF_TESTS = r".*[a-z0-9]Tests?\.\w+"
_FILE_OF_TESTS = r"test([_-].*)?\.\w+|.*_(unit)?test\.\w+"


class Other(Language):
    def __init__(
        self, name: str, grammar: str, extensions: str, test_file_names: str, syntax_command: str = ""
    ) -> None:
        self.name = name
        self.grammar = grammar
        self.extensions = tuple(extensions.split())
        self.test_file_names = test_file_names
        self.syntax_command = syntax_command


class Preprocessed(Other):
    def faults_in(self, root: SgNode) -> list[SyntaxFault]:
        """Macros defeat the grammar in half of all valid files, so it needs a second witness."""
        text = root.text()
        if text.count("{") == text.count("}") and text.count("(") == text.count(")"):
            return []
        return super().faults_in(root)


class Unchecked(Other):
    def faults_in(self, root: SgNode) -> list[SyntaxFault]:
        """The grammar misreads too much valid code for its doubts to be worth a person's time."""
        return []


OTHERS = (
    Preprocessed("C", "c", "c", _FILE_OF_TESTS),
    Preprocessed("C++", "cpp", "cc cpp cxx hpp h", _FILE_OF_TESTS),
    Other("C#", "csharp", "cs", _CLASS_OF_TESTS),
    Other("Kotlin", "kotlin", "kt", _CLASS_OF_TESTS),
    Other("Ruby", "ruby", "rb", r"test([_-].*)?\.rb|.*[._-](test|spec)\.rb", 'ruby -c "$1"'),
    Other("PHP", "php", "php", _CLASS_OF_TESTS, 'php -l "$1"; exit $(($? == 255 ? 1 : $?))'),
    Other("Swift", "swift", "swift", _CLASS_OF_TESTS),
    Other("shell", "bash", "sh bash", _FILE_OF_TESTS, 'bash -O extglob -n "$1" || exit 1'),
    Unchecked("Bats", "bash", "bats", r".*"),
    Unchecked("Scala", "scala", "scala", _CLASS_OF_TESTS),
    Unchecked("Elixir", "elixir", "exs", r".*_test\.exs"),
    Unchecked("Dart", "dart", "dart", r".*_test\.dart"),
)
