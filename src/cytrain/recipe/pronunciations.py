"""What the recipe adds to multi-pronunciation training, which SphinxTrain does not have."""

from __future__ import annotations

import os

from cytrain.formats.named_counts import NamedCounts
from cytrain.formats.prons import Prons, encode_prons, read_prons
from cytrain.graph.builder import GraphBuilder
from cytrain.model.definition import PhoneSet
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.report import facts
from cytrain.recipe.workspace import Workspace
from cytrain.training.pronunciations import estimate_prons, pruned_dictionary

PRONS = "prons.txt"
PRUNED_DICTIONARY = "pruned.dict"
EXTRAS = (
    "CFG_RETRY_BEAMS",
    "CFG_FALLBACK_PRIOR",
    "CFG_OPTIONAL_FINAL_SILENCE",
    "CFG_OPTIONAL_PAUSES",
    "CFG_PRON_PROBS",
    "CFG_PRUNE_PRONS",
)


class Pronunciations:
    """A stage's graphs, and what it learns of how often each variant is said."""

    def __init__(
        self,
        work: Workspace,
        phones: PhoneSet,
        dictionary: str | None = None,
        earlier_model: str | None = None,
    ) -> None:
        """Weights, if they are used, start from those in the folder `earlier_model`."""
        project, config = work.project, work.config
        self._observer = work.observer
        self.are_learned = project.has_multipron_extras
        self.counts: NamedCounts | None = None
        self._settings = project.graph_settings
        self._lexicon = work.lexicon(phones, dictionary)
        self._weighs = project.multipron_extra("CFG_PRON_PROBS")
        self._prunes = project.multipron_extra("CFG_PRUNE_PRONS")
        if self.are_learned:
            self._words = Lexicon([dictionary or project.dictionary], phones)
        for name in () if self.are_learned else EXTRAS:
            if name in config.variables and config.switch(name):
                work.warn(f"${name} has no effect without $CFG_MULTIPRON_TRAINING, or with parity")
        prons = None
        if self._weighs and earlier_model and os.path.exists(work.use(f"{earlier_model}/{PRONS}")):
            prons = read_prons(f"{earlier_model}/{PRONS}")
        self.builder = GraphBuilder(self._lexicon, self._settings, prons)

    def learn(self, counts: NamedCounts | None) -> None:
        self.counts = counts
        if self._weighs:
            self.builder = GraphBuilder(self._lexicon, self._settings, self._estimate())

    def files(self) -> dict[str, bytes]:
        """Return what belongs in the model's folder, by name."""
        if self.counts is None:
            return {}
        prons = self._estimate()
        self._observer.measured(facts.of_pronunciations(prons, self.counts))
        files = {PRONS: encode_prons(prons)}
        if self._prunes:
            files[PRUNED_DICTIONARY] = pruned_dictionary(self.counts, self._words)
        return files

    def _estimate(self) -> Prons:
        return estimate_prons(self.counts or {}, self._words)
