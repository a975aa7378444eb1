"""What verification found: a few lines for the screen, and everything for a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from cytrain.errors import InputError
from cytrain.records import NamedTuple

_EXAMPLES = 3


class Finding(NamedTuple):
    summary: str
    cases: list[str]


class Findings:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self.warnings: list[Finding] = []
        self.errors: list[Finding] = []

    def warn(self, summary: str, cases: Iterable[object] | None = None) -> None:
        """Record a warning, unless it is about cases and there are none."""
        self.warnings += _finding(summary, cases)

    def fail(self, summary: str, cases: Iterable[object] | None = None) -> None:
        """Record an error, unless it is about cases and there are none."""
        self.errors += _finding(summary, cases)

    def screen_lines(self) -> list[str]:
        return list(self._lines(_EXAMPLES))

    def full_report(self) -> str:
        return "".join(f"{line}\n" for line in self._lines(None))

    def refuse_if_faulty(self, report_path: str) -> None:
        if self.errors:
            first = self.errors[0]
            raise InputError(
                f"the corpus cannot be trained on: {(first.cases or [first.summary])[0]}. "
                f"Every fault is listed in {report_path}"
            )

    def _lines(self, most_cases: int | None) -> Iterator[str]:
        yield from self.notes
        for label, findings in (("WARNING", self.warnings), ("ERROR", self.errors)):
            for summary, cases in findings:
                yield f"{label}: {summary} ({len(cases)}):" if cases else f"{label}: {summary}"
                shown = cases[:most_cases]
                yield from (f"  {case}" for case in shown)
                if len(shown) < len(cases):
                    yield f"  and {len(cases) - len(shown)} more"


def _finding(summary: str, cases: Iterable[object] | None) -> list[Finding]:
    listed = [str(case) for case in cases or ()]
    return [Finding(summary, listed)] if listed or cases is None else []
