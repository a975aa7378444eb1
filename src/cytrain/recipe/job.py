"""The recipe run from Python, and what it made."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cytrain.arguments import chosen_threads
from cytrain.errors import InputError
from cytrain.recipe.config import Config
from cytrain.recipe.observer import Observer
from cytrain.recipe.project import Project
from cytrain.recipe.report.facts import Facts
from cytrain.recipe.runner import run_stages
from cytrain.recipe.settings import TrainSettings
from cytrain.recipe.stages import choose_stages


@dataclass(frozen=True)
class Training:
    project: Project
    stages: dict[str, Facts]  # What each stage of the run measured, under names such as 20.ci_hmm.
    warnings: list[str]  # Such as the utterances that were lost.

    @property
    def model(self) -> Path:
        """The folder of the finished model. A run that stopped short of it has not written it."""
        config = self.project.config
        if config.switch("CFG_CD_TRAIN"):
            return Path(self.project.model_folder("cd", str(config.integer("CFG_N_TIED_STATES"))))
        return Path(self.project.model_folder("ci"))

    @property
    def report(self) -> Path:
        return Path(self.project.report)

    @property
    def word_error(self) -> float | None:
        """On the test set, as a share of its words. None if the run had no decode stage."""
        counts = self.stages.get("decode", Facts()).get("word_error")
        if not counts or not counts["units"]:
            return None
        return (counts["substitutions"] + counts["deletions"] + counts["insertions"]) / counts[
            "units"
        ]


def train(
    settings: TrainSettings | Config,
    *,
    stages: str | None = None,
    first_stage: str | None = None,
    resume: bool = False,
    threads: int | None = None,
    observer: Observer | None = None,
) -> Training:
    """Do as `sphinxtrain run`. `stages`, such as "000,00,20", and `first_stage` are its -s and -f."""
    if stages is not None and (first_stage or not stages):
        raise InputError("give either some stages or first_stage")
    config = settings if isinstance(settings, Config) else settings.config()
    chosen = choose_stages(stages, first_stage)
    run, measured = run_stages(
        config, chosen, observer or Observer(), chosen_threads(threads), resume
    )
    warnings = [text for facts in (run, *measured.values()) for text in facts.get("warnings", [])]
    return Training(Project(config), measured, warnings)
