"""A project's settings given in Python, with no sphinx_train.cfg and no Perl."""

# ruff: noqa: RUF009  # _sets gives a field.

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from numbers import Real
from typing import Any, Literal

from cytrain.arguments import StrPath
from cytrain.errors import InputError, suggestion
from cytrain.recipe.config import CONFIG_FILE, Config
from cytrain.recipe.template import template_variables
from cytrain.recipe.variables import VARIABLES

_SOURCE = "TrainSettings"
_MODEL_TYPES = (".cont.", ".ptm.", ".semi.")
_ARRAYS = ("DEC_CFG_EXTRA_ARGS",)
_FEAT_PARAMS = os.path.join(os.path.dirname(__file__), "feat.params")


def _sets(variable: str) -> Any:
    return field(default=None, metadata={"variable": variable})


@dataclass(frozen=True)
class TrainSettings:
    """Each setting is a variable of sphinx_train.cfg. None leaves it as a new project has it."""

    folder: StrPath
    name: str
    _: KW_ONLY
    experiment: str | None = _sets("CFG_EXPTNAME")

    audio: StrPath | None = _sets("CFG_WAVFILES_DIR")
    dictionary: StrPath | None = _sets("CFG_DICTIONARY")
    fillers: StrPath | None = _sets("CFG_FILLERDICT")
    phones: StrPath | None = _sets("CFG_RAWPHONEFILE")
    file_list: StrPath | None = _sets("CFG_LISTOFFILES")
    transcripts: StrPath | None = _sets("CFG_TRANSCRIPTFILE")
    test_file_list: StrPath | None = _sets("DEC_CFG_LISTOFFILES")
    test_transcripts: StrPath | None = _sets("DEC_CFG_TRANSCRIPTFILE")
    language_model: StrPath | None = _sets("DEC_CFG_LANGUAGEMODEL")

    sample_rate: float | None = _sets("CFG_WAVFILE_SRATE")
    filters: int | None = _sets("CFG_NUM_FILT")
    lowest_frequency: float | None = _sets("CFG_LO_FILT")
    highest_frequency: float | None = _sets("CFG_HI_FILT")
    lda_mllt: bool | None = _sets("CFG_LDA_MLLT")

    model_type: Literal[".cont.", ".ptm.", ".semi."] | None = _sets("CFG_HMM_TYPE")
    context_dependent: bool | None = _sets("CFG_CD_TRAIN")
    senones: int | None = _sets("CFG_N_TIED_STATES")
    gaussians: int | None = _sets("CFG_FINAL_NUM_DENSITIES")
    multipron: bool | None = _sets("CFG_MULTIPRON_TRAINING")
    max_passes: int | None = _sets("CFG_MAX_ITERATIONS")
    parity: bool | None = _sets("CFG_PARITY")

    # Any others, by name without the $.
    variables: Mapping[str, StrPath | float | Sequence[str]] = field(default_factory=dict)

    def config(self) -> Config:
        """Give every variable its value, refusing unknown ones."""
        given = Config(self._given(), _SOURCE)
        chosen = given.variables
        if "CFG_HMM_TYPE" in chosen and given.choice("CFG_HMM_TYPE", _MODEL_TYPES) != ".cont.":
            # Shared codebooks do not grow, so one number gives both sizes.
            sizes = ("CFG_INITIAL_NUM_DENSITIES", "CFG_FINAL_NUM_DENSITIES")
            chosen = {
                name: chosen[size] for size in sizes if size in chosen for name in sizes
            } | chosen
        if "CFG_CD_TRAIN" in chosen:  # The template compares it with 'yes' to name the model.
            chosen["CFG_CD_TRAIN"] = "yes" if given.switch("CFG_CD_TRAIN") else "no"
        variables = template_variables(os.fspath(self.folder), self.name, chosen)
        if "CFG_FEATPARAMS" not in chosen and not os.path.lexists(variables["CFG_FEATPARAMS"]):
            variables["CFG_FEATPARAMS"] = _FEAT_PARAMS
        arrays = {name: self.variables[name] for name in _ARRAYS if name in self.variables}
        config = Config({**variables, **arrays}, _SOURCE)
        if os.path.exists(unread := os.path.join(self.folder, CONFIG_FILE)):
            config.warnings.append(
                f"{unread} is not read; to use it, give train() load_config(path)"
            )
        return config

    def _given(self) -> dict[str, object]:
        given: dict[str, object] = {}
        for name, value in self.variables.items():
            if name not in VARIABLES:
                raise InputError(
                    f"{_SOURCE}: there is no variable {name}{suggestion(name, VARIABLES)}"
                )
            if isinstance(value, list | tuple) != (name in _ARRAYS):
                raise InputError(
                    f"{_SOURCE}: {name} takes {'a list' if name in _ARRAYS else 'one value'}"
                )
            given[name] = value
        for setting, variable in SETTING_VARIABLES.items():
            if (value := getattr(self, setting)) is not None:
                if variable in given:
                    raise InputError(f"{_SOURCE}: {setting} is {variable}; give only one of them")
                if not isinstance(value, str | os.PathLike | Real):
                    raise InputError(f"{_SOURCE}: {setting} takes one value, not {value!r}")
                given[variable] = value
        return {n: os.fspath(v) if isinstance(v, os.PathLike) else v for n, v in given.items()}


SETTING_VARIABLES: dict[str, str] = {
    each.name: each.metadata["variable"] for each in fields(TrainSettings) if each.metadata
}
