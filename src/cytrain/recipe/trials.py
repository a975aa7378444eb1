"""A project's copy in tune/, which trains on most of the training set and decodes the rest."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from cytrain.decoding.ngrams import estimate_ngrams
from cytrain.decoding.scoring import Counts, read_alignment_counts
from cytrain.errors import InputError
from cytrain.formats.files import encode_text, read_bytes, read_text, write_files
from cytrain.formats.language_model import encode_arpa
from cytrain.formats.transcripts import read_transcripts
from cytrain.recipe.config import Config, load_config
from cytrain.recipe.decode import results_stem
from cytrain.recipe.front_end import FEATURES
from cytrain.recipe.held_out import hold_out
from cytrain.recipe.new_project.spelling import FILLERS
from cytrain.recipe.observer import Observer
from cytrain.recipe.project import Lists, Project
from cytrain.recipe.runner import run_stages
from cytrain.recipe.setup import with_variables
from cytrain.recipe.stages import Stage, choose_stages
from cytrain.recipe.tied_mixtures import has_tied_mixtures
from cytrain.recipe.tuning import GAUSSIANS, SENONES, WEIGHTS, Axis, Settings

# Variables for what a run writes, with their places in the copy.
_OUTPUTS = {
    "CFG_BASE_DIR": ".",
    "CFG_LOG_DIR": "logdir",
    "CFG_QMGR_DIR": "qmanager",
    "CFG_BWACCUM_DIR": "bwaccumdir",
    "CFG_MODEL_DIR": "model_parameters",
    "CFG_PHSEG_DIR": "phseg",
    "CFG_STSEG_DIR": "stseg",
    "CFG_WDSEG_DIR": "wdseg",
    "DEC_CFG_LOG_DIR": "logdir",
    "DEC_CFG_RESULT_DIR": "result",
}


def axes_of(config: Config) -> list[Axis]:
    """Give the variables that have an effect in this project, the sizes first."""
    has_contexts = config.switch("CFG_CD_TRAIN")
    grows = not has_tied_mixtures(config) and (has_contexts or config.switch("CFG_CI_MGAU"))
    fixed = config.array("DEC_CFG_EXTRA_ARGS")[::2]  # These flags overrule the variables.
    weights = [
        axis for axis, flag in zip(WEIGHTS, ("-lw", "-wip"), strict=True) if flag not in fixed
    ]
    return [*[SENONES] * has_contexts, *[GAUSSIANS] * grows, *weights]


def settings_of(config: Config) -> Settings:
    return {
        axis.variable: (config.integer if axis.is_size else config.number)(axis.variable)
        for axis in axes_of(config)
    }


class Trials:
    """The project's own models, lists and results are never touched, nor is its test set decoded."""

    def __init__(self, config: Config, observer: Observer, threads: int) -> None:
        project = Project(config)
        self.folder = f"{project.folder}/tune"
        self._config, self._observer, self._threads = config, observer, threads
        kept, held = (
            Lists(f"{self.folder}/etc/{part}.fileids", f"{self.folder}/etc/{part}.transcription")
            for part in ("kept", "held_out")
        )
        self.division = hold_out(project.given_lists, kept, held)
        self._copies: set[str] = set()
        self._base = config.changed(
            {
                **self._outputs(project),
                **self._fair_language_model(project.given_lists, kept),
                "CFG_LISTOFFILES": kept.file_list,
                "CFG_TRANSCRIPTFILE": kept.transcripts,
                "DEC_CFG_LISTOFFILES": held.file_list,
                "DEC_CFG_TRANSCRIPTFILE": held.transcripts,
                "DEC_CFG_FEATFILE_EXTENSION": project.feature_folder.extension,
                "CFG_VOCAB_DICT": "no",
                "DEC_CFG_SECOND_PASS": "no",
            }
        )

    @property
    def _has_audio(self) -> bool:
        config = self._config
        return bool(config.text("CFG_WAVFILES_DIR")) and os.path.isdir(
            config.path("CFG_WAVFILES_DIR")
        )

    def _outputs(self, project: Project) -> dict[str, str]:
        config, folder = self._config, self.folder
        paths = {
            name: os.path.normpath(f"{folder}/{place}")
            for name, place in _OUTPUTS.items()
            if config.text(name)
        }
        if config.switch("CFG_MAKE_QUESTS"):
            paths["CFG_QUESTION_SET"] = f"{folder}/model_architecture/tree_questions"
        if (config.text("CFG_FORCE_ALIGN_MODELDIR") or "").startswith(project.models_folder):
            # The project's own has heard the held-out speech.
            aligner = os.path.basename(project.model_folder("falign_ci"))
            paths["CFG_FORCE_ALIGN_MODELDIR"] = f"{folder}/model_parameters/{aligner}"
        features = f"{folder}/feat" if self._has_audio else config.path("CFG_FEATFILES_DIR")
        return paths | dict.fromkeys(("CFG_FEATFILES_DIR", "DEC_CFG_FEATFILES_DIR"), features)

    def _fair_language_model(self, given: Lists, kept: Lists) -> dict[str, str]:
        """One that `setup` made of the training text knows the held-out sentences by heart."""
        if self._config.text("DEC_CFG_GRAMMAR") or self._config.text("DEC_CFG_FSG"):
            return {}
        if read_bytes(self._config.path("DEC_CFG_LANGUAGEMODEL")) != _language_model_of(given):
            return {}
        path = f"{self.folder}/etc/kept.lm"
        write_files({path: _language_model_of(kept)})
        return {"DEC_CFG_LANGUAGEMODEL": path}

    def measure(self, settings: Settings) -> Sequence[Counts]:
        """Decode, after training what no earlier trial has trained."""
        config = self._base.changed(settings)
        senones, gaussians = settings.get(SENONES.variable), settings.get(GAUSSIANS.variable)
        trained = Project(config).model_folder(*(("cd", str(senones)) if senones else ("ci",)))
        copy = f"{trained}.{gaussians}"  # A trial of other Gaussians would replace the original.
        if copy in self._copies:
            self._run(config, copy, choose_stages("decode"))
        else:
            stages = [
                each for each in choose_stages() if each.folder != FEATURES or self._has_audio
            ]
            self._run(config, trained, stages)
            shutil.rmtree(copy, ignore_errors=True)
            self._copies.add(shutil.copytree(trained, copy))
        return read_alignment_counts(f"{results_stem(config)}.align")

    def _run(self, config: Config, model: str, stages: Sequence[Stage]) -> None:
        config = config.changed({"DEC_CFG_MODEL_NAME": os.path.basename(model)})
        run_stages(config, stages, self._observer, self._threads, resume=True)


def _language_model_of(lists: Lists) -> bytes:
    texts = read_transcripts(lists.transcripts)
    sentences = ([word for word in each.words if word not in FILLERS] for each in texts)
    return encode_arpa(estimate_ngrams(sentences))


def write_settings(path: str, settings: Settings) -> None:
    """Change the cfg's own assignments, having made sure that nothing later in it overrules them."""
    wanted = {name: f"{value:g}" for name, value in settings.items()}
    by_hand = f"{path} was left as it is; set " + " ".join(
        f"${k} = {v};" for k, v in wanted.items()
    )
    path = os.path.realpath(path)
    try:
        text = encode_text(with_variables(read_text(path), wanted))
    except KeyError as error:
        raise InputError(f"{error.args[0]}. {by_hand}") from None
    draft = f"{path}.tuned"
    write_files({draft: text})
    try:
        tuned = load_config(draft)
    finally:
        os.remove(draft)
    if overruled := [name for name in wanted if tuned.number(name) != float(wanted[name])]:
        raise InputError(f"${overruled[0]} is set in more than one place. {by_hand}")
    write_files({path: text})
