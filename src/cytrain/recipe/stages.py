"""The table of stages, under SphinxTrain's numbers and names."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cytrain.errors import InputError, suggestion
from cytrain.recipe import (
    checks,
    inheritance,
    models,
    realignment,
    second_pass,
    speakers,
    transforms,
    trees,
    vtln,
)
from cytrain.recipe.config import Config
from cytrain.recipe.front_end import FEATURES, compute_features
from cytrain.recipe.project import Project
from cytrain.recipe.tied_mixtures import has_tied_mixtures, quantise, smooth_weights
from cytrain.recipe.workspace import Workspace

Condition = Callable[[Config], bool]


def _any_of(*switches: str) -> Condition:
    return lambda config: any(map(config.switch, switches))


def _always(config: Config) -> bool:
    return True


def _smooths_weights(config: Config) -> bool:
    return has_tied_mixtures(config) and config.switch("CFG_CD_TRAIN")


def _inherits(config: Config) -> bool:
    return config.switch("CFG_INHERIT_MIXTURES") and config.switch("CFG_CD_TRAIN")


def _transforms(config: Config) -> bool:
    return Project(config).transforms_features


def _force_aligns(config: Config) -> bool:
    return config.switch("CFG_FORCEDALIGN") and not config.switch("CFG_VTLN")


class Stage(NamedTuple):
    folder: str
    script: str  # Its entry point for users' own Perl.
    title: str
    is_on: Condition
    run: Callable[[Workspace], None] | None = None  # None if it is not supported yet.
    check_first: Callable[[Workspace], None] | None = None  # Before any stage of the run starts.
    replaces: str | None = None  # The folder of an earlier stage whose model it overwrites.
    only_by_name: bool = False  # A run of the whole recipe leaves it out.

    @property
    def number(self) -> str:
        return self.folder.partition(".")[0]

    @property
    def name(self) -> str:
        return self.folder.rpartition(".")[2]


_CD, _MMIE = _any_of("CFG_CD_TRAIN"), _any_of("CFG_MMIE")

# fmt: off
STAGES = (
    Stage(FEATURES, "slave_feat.pl", "Computing features", _always, compute_features),
    Stage("00.verify", "verify_all.pl", "Verifying the corpus", _always, checks.verify),
    Stage("00a.vocab_dict", "make_vocab_dict.pl", "Restricting the dictionary",
          _any_of("CFG_VOCAB_DICT"), checks.restrict_dictionary),
    Stage("0000.g2p_train", "g2p_train.pl", "Training letter-to-sound rules",
          _any_of("CFG_G2P_MODEL")),
    Stage("01.lda_train", "slave_lda.pl", "Training LDA",
          _transforms, transforms.train_lda, transforms.check_dimension),
    Stage("02.mllt_train", "slave_mllt.pl", "Training MLLT",
          _transforms, transforms.train_mllt, transforms.check_dimension),
    Stage("05.vector_quantize", "slave.VQ.pl", "Vector quantisation", has_tied_mixtures, quantise),
    Stage("10.falign_ci_hmm", "slave_convg.pl", "Training for alignment",
          _any_of("CFG_FORCEDALIGN", "CFG_VTLN"), models.train_for_alignment),
    Stage("11.force_align", "slave_align.pl", "Forced alignment",
          _force_aligns, realignment.force_align),
    Stage("12.vtln_align", "slave_align.pl", "Aligning for VTLN",
          _any_of("CFG_VTLN"), vtln.choose_warps),
    Stage("20.ci_hmm", "slave_convg.pl", "Training the CI model", _always, models.train_ci),
    Stage("21.multipron_align", "slave_align.pl", "Aligning pronunciations",
          _any_of("CFG_MULTIPRON"), realignment.align_pronunciations),
    Stage("22.ci_hmm_multipron", "slave_convg.pl", "Training the CI model again",
          _any_of("CFG_CI_REESTIMATE_AFTER_MULTIPRON"),
          partial(models.train_ci, after_multipron=True), replaces="20.ci_hmm"),
    Stage("30.cd_hmm_untied", "slave_convg.pl", "Training the untied model",
          _CD, models.train_untied),
    Stage("40.buildtrees", "slave.treebuilder.pl", "Building trees",
          _CD, trees.build_trees, trees.check_tying),
    Stage("45.prunetree", "slave.state-tying.pl", "Tying states",
          _CD, trees.prune_and_tie, trees.check_tying),
    Stage("48.ci_mixtures", "slave_convg.pl", "Growing the mixtures that senones inherit",
          _inherits, models.grow_mixtures, inheritance.check_inheritance),
    Stage("50.cd_hmm_tied", "slave_convg.pl", "Training the tied model",
          _CD, models.train_tied, inheritance.check_inheritance),
    Stage("60.lattice_generation", "slave_genlat.pl", "Making lattices", _MMIE),
    Stage("61.lattice_pruning", "slave_prune.pl", "Pruning lattices", _MMIE),
    Stage("62.lattice_conversion", "slave_conv.pl", "Converting lattices", _MMIE),
    Stage("65.mmie_train", "slave_convg.pl", "MMIE training", _MMIE),
    Stage("90.deleted_interpolation", "deleted_interpolation.pl", "Deleted interpolation",
          _smooths_weights, smooth_weights),
    Stage("decode", "slave.pl", "Decoding",
          _always, checks.decode_test_set, checks.check_before_decoding),
    Stage("80.mllr_adapt", "slave_adapt.pl", "Adapting to the test speakers",
          _always, speakers.adapt_to_speakers, only_by_name=True),
    Stage("81.second_pass", "slave.pl", "Decoding again, adapted to each speaker",
          _any_of("DEC_CFG_SECOND_PASS"), second_pass.decode_adapted, second_pass.check_second_pass),
)
# fmt: on


def choose_stages(names: str | None = None, first: str | None = None) -> list[Stage]:
    """Return the stages that a comma-separated list names, or all from the first on, or all."""
    if names:
        return [_find(name.strip()) for name in names.split(",") if name.strip()]
    start, *later = STAGES[STAGES.index(_find(first)) if first else 0 :]
    return [start, *(stage for stage in later if not stage.only_by_name)]


def _find(name: str) -> Stage:
    known = {key: stage for stage in STAGES for key in (stage.number, stage.name, stage.folder)}
    if name not in known:
        hint = suggestion(name, known) or "."
        raise InputError(f"there is no stage {name}{hint} See 'sphinxtrain list'")
    return known[name]
