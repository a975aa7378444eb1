"""What a run tells whoever is watching it."""

from __future__ import annotations

from cytrain.recipe.report.facts import Facts


class Observer:
    """Ignores everything; a subclass takes what it wants. Calls come one at a time, on any thread."""

    def begin(self, title: str) -> None:
        """A stage starts."""

    def advance(self, fraction: float) -> None:
        """The stage is about this far along."""

    def detail(self, text: str) -> None:
        """How the stage stands, until the next detail replaces it."""

    def note(self, text: str) -> None:
        """Something worth knowing."""

    def warn(self, text: str) -> None:
        """Something that may harm the model."""

    def result(self, text: str) -> None:
        """What the run was for."""

    def measured(self, facts: Facts) -> None:
        """Figures of the stage, as the report shows them."""

    def end(self) -> None:
        """The stage has finished."""
