"""A list of findings, with short ways to add to it."""

from collections.abc import Mapping

from core.verdict import TEST_CHANGE, Finding


class Findings(list[Finding]):
    @property
    def refused(self) -> bool:
        return any(finding.severity == "refuse" for finding in self)

    def refuse(self, kind: str, place: str, text: str, witness: str = "") -> None:
        self.append(Finding(kind, place, "refuse", text, witness=witness))

    def refuse_each(self, kind: str, heading: str, texts: Mapping[str, str], witness: str = "") -> None:
        """One refusal for each place in `texts`."""
        for place, text in texts.items():
            self.append(Finding(kind, place, "refuse", text, heading, witness))
            witness = ""

    def hold(self, kind: str, place: str, text: str, *paths: str) -> None:
        self.append(Finding(kind, place, "hold", text, paths=paths))

    def note(self, kind: str, place: str, text: str, *, weakens: bool = False) -> None:
        self.append(Finding(kind, place, "note", text, weakens=weakens))

    def note_test_change(self, text: str) -> None:
        self.note(TEST_CHANGE, "", text)
