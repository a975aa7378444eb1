"""The training stages. Each makes a first model and a plan, and hands them to the one loop."""

from __future__ import annotations

import os

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes
from cytrain.formats.gaussians import encode_gaussians
from cytrain.formats.mdef import encode_mdef, read_mdef
from cytrain.formats.phone_list import encode_phone_list, read_phone_list
from cytrain.formats.topology import encode_topology, left_to_right
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.limits import MAX_STATES_PER_PHONE
from cytrain.model.acoustic import AcousticModel
from cytrain.model.definition import ModelDefinition, PhoneSet
from cytrain.recipe.config import Config
from cytrain.recipe.front_end import check_same_transform
from cytrain.recipe.inheritance import read_families
from cytrain.recipe.project import Lists
from cytrain.recipe.store import Part
from cytrain.recipe.tied_mixtures import (
    checked_extractor,
    codebook_size,
    has_tied_mixtures,
    mixture_counts,
    read_codebook,
    tied_stage_parts,
    tying_of,
)
from cytrain.recipe.training import Plan, parts_of, train
from cytrain.recipe.workspace import Workspace
from cytrain.training import inventory
from cytrain.training.corpus import Folder
from cytrain.training.flat_start import codebook_start, flat_start
from cytrain.training.seeding import seed_model

_MAX_UNTIED_PARTS = 15  # SphinxTrain's limit. The parts decide the rounding, so it is ours too.
_MAX_UNTIED_TRIPHONES = 100_000
_GROWN = "grown"  # In the name of stage 48's model.


def phones_of(work: Workspace) -> PhoneSet:
    names = read_phone_list(work.use(work.project.phone_list)).phones
    return inventory.phone_set(names, work.parity)


def states_of(config: Config) -> int:
    return config.integer("CFG_STATESPERHMM", 1, MAX_STATES_PER_PHONE)


def train_for_alignment(work: Workspace) -> None:
    """Stage 10."""
    plan = _ci_plan(work, "falign_ci", work.project.given_lists, "CFG_FALIGN_CI_MGAU")
    plan.dictionary = work.project.dictionary_as_given
    train(work, plan, flat_model(work, plan))


def train_ci(work: Workspace, after_multipron: bool = False) -> None:
    """Stage 20, and with `after_multipron` stage 22."""
    project, config = work.project, work.config
    if after_multipron and not (
        config.switch("CFG_MULTIPRON") and os.path.isfile(project.multipron_transcripts)
    ):
        raise InputError("stage 22 needs stage 21's transcripts; set $CFG_MULTIPRON and run that")
    lists = project.training_lists if after_multipron else project.first_training_lists
    plan = _ci_plan(work, "ci", lists, "CFG_CI_MGAU")
    plan.segments_out = _optional_path(config, "CFG_PHSEG_DIR")
    aligner = _optional_path(config, "CFG_FORCE_ALIGN_MODELDIR")
    if (
        (config.switch("CFG_FORCEDALIGN") or config.switch("CFG_VTLN"))
        and (has_tied_mixtures(config) or not config.switch("CFG_FALIGN_CI_MGAU"))
        and aligner
        and os.path.exists(work.use(f"{aligner}/means"))
    ):
        plan.fewest_passes = None if config.switch("CFG_FALIGN_CI_MGAU") else 0
        mdef = project.architecture_file("falign_ci.mdef")
        model = work.load_model(aligner, mdef)
        check_same_transform(work, aligner)
        work.write({plan.mdef: read_bytes(mdef)})
    else:
        model = flat_model(work, plan)
    train(work, plan, model)


def train_untied(work: Workspace) -> None:
    """Stage 30."""
    project, config = work.project, work.config
    lists, mdef_path = project.training_lists, project.architecture_file("untied.mdef")
    phones = phones_of(work)
    mdef = inventory.untied_mdef(phones, _untied_triphones(work, lists, phones), states_of(config))
    work.write({mdef_path: encode_mdef(mdef, generated=True)})
    work.log("make_alltriphonelist", f"INFO: {mdef.senone_count} senones in {mdef_path}")
    ci_folder = project.model_folder("ci")
    model = _seed_from_ci(work, ModelDefinition(mdef), "copycitocd", ci_folder)
    folder = project.model_folder("cd", "untied")
    parts = min(parts_of(config), _MAX_UNTIED_PARTS)
    plan = Plan(folder, None, folder, mdef_path, lists, parts, sizes=[], earlier_model=ci_folder)
    train(work, plan, model)


def grow_mixtures(work: Workspace) -> None:
    """Stage 48."""
    project, config = work.project, work.config
    source = project.model_folder("ci")
    plan = Plan(
        folder=project.model_folder("ci", _GROWN),
        start_folder=None,
        initial_folder=project.model_folder("ci", f"{_GROWN}_initial"),
        mdef=project.architecture_file("ci.mdef"),
        lists=project.training_lists,
        parts=parts_of(config),
        sizes=_sizes(config, grows=True),
        top_n=_top_n(config, "CFG_CI_TOPN"),
        earlier_model=source,
    )
    model = _load_ci(work, source)
    if model.means.shape.densities > 1:
        raise InputError(f"{source} has mixtures already; run the recipe again from stage 20")
    train(work, plan, model)


def train_tied(work: Workspace) -> None:
    """Stage 50."""
    project, config = work.project, work.config
    senones = config.integer("CFG_N_TIED_STATES", 1)
    inherits = config.switch("CFG_INHERIT_MIXTURES")
    source = project.model_folder("ci", _GROWN if inherits else "")
    plan = Plan(
        folder=project.model_folder("cd", str(senones)),
        start_folder=project.model_folder("cd", "initial"),
        initial_folder=project.model_folder("cd", "initial"),
        mdef=project.architecture_file(f"{senones}.mdef"),
        lists=project.training_lists,
        parts=tied_stage_parts(work),
        sizes=_sizes(config, grows=True),
        top_n=_top_n(config, "CFG_CD_TOPN"),
        first_pass_scores_all=True,
        earlier_model=source,
        weight_floor=1e-5,
        transition_floor=1e-5,
        viterbi=config.switch("CFG_CD_VITERBI"),
        segments_in=_optional_path(config, "CFG_PHSEG_DIR"),
        packs_weights=has_tied_mixtures(config),
    )
    if plan.segments_in:
        work.use_listed(plan.lists.file_list, Folder(plan.segments_in, "phseg"))
    definition = ModelDefinition(read_mdef(work.use(plan.mdef)))
    if inherits:
        if not os.path.isdir(source):
            raise InputError(f"{source} is missing; run stage 48 first")
        plan.sizes = plan.sizes[-1:]
        plan.families = read_families(work, definition.mdef, senones)
    model = _seed_from_ci(work, definition, "copy.ci.2.cd", source)
    if plan.families and (grown := model.means.shape.densities) != plan.sizes[0]:
        raise InputError(
            f"{source} has {grown} Gaussians a mixture, but $CFG_FINAL_NUM_DENSITIES is "
            f"{plan.sizes[0]}; run stage 48 again"
        )
    if (extra := model.means.shape.densities - plan.sizes[0]) > 0:
        work.warn(
            f"As in SphinxTrain, the tied model starts with the CI model's mixtures, and so ends "
            f"with {plan.sizes[-1] + extra} Gaussians in each, not {plan.sizes[-1]}"
        )
    train(work, plan, model)
    if has_tied_mixtures(config):
        for path in mixture_counts(work):
            work.produced(path)
    work.result(f"The model is in {plan.folder}")


def _ci_plan(work: Workspace, kind: str, lists: Lists, growth_switch: str) -> Plan:
    project, config = work.project, work.config
    return Plan(
        folder=project.model_folder(kind),
        start_folder=project.model_folder("ci", "flatinitial"),
        initial_folder=project.model_folder(kind, "initial"),
        mdef=project.architecture_file(f"{kind}.mdef"),
        lists=lists,
        parts=parts_of(config),
        sizes=_sizes(config, config.switch(growth_switch)),
        top_n=_top_n(config, "CFG_CI_TOPN"),
    )


def _optional_path(config: Config, name: str) -> str | None:
    return config.path(name) if config.text(name) else None


def _top_n(config: Config, name: str) -> int | None:
    return (
        config.integer(name, 1) if config.text(name) and not config.switch("CFG_FULLVAR") else None
    )


def _sizes(config: Config, grows: bool) -> list[int]:
    """Double the Gaussians until there are enough. Shared codebooks start at their full size."""
    if has_tied_mixtures(config):
        return [codebook_size(config)]
    if config.integer("CFG_INITIAL_NUM_DENSITIES") != 1:
        raise config.bad_value("CFG_INITIAL_NUM_DENSITIES", "1 for a continuous model")
    sizes = [1]
    while grows and sizes[-1] < (final := config.integer("CFG_FINAL_NUM_DENSITIES", 1)):
        sizes.append(min(2 * sizes[-1], final))
    return sizes


def flat_model(work: Workspace, plan: Plan) -> AcousticModel:
    project, config, mdef_path = work.project, work.config, plan.mdef
    names = read_phone_list(work.use(project.phone_list)).phones
    mdef = inventory.untied_mdef(phones_of(work), (), states_of(config))
    topology = left_to_right(mdef.states, config.switch("CFG_SKIPSTATE"))
    work.write({mdef_path: encode_mdef(mdef, generated=True)})
    work.log("make_ci_mdef_fromphonelist", f"INFO: {len(mdef.phones)} phones in {mdef_path}")
    by_products = {
        project.architecture_file("phonelist"): encode_phone_list(names),
        project.architecture_file("topology"): encode_topology(topology),
    }
    work.write(by_products, product=False)
    if has_tied_mixtures(config) and not plan.is_plain:
        return codebook_start(
            ModelDefinition(mdef), topology, *read_codebook(work), tying_of(config)
        )

    features, lists = plan.features or project.feature_settings, project.given_lists
    extractor = checked_extractor(work, features)
    folder = work.use_listed(lists.file_list, project.feature_folder)
    corpus = Part(work.store, work.texts(lists), folder, features)
    start = flat_start(
        ModelDefinition(mdef),
        topology,
        corpus,
        extractor,
        config.switch("CFG_FULLVAR") and not plan.is_plain,
        work.parity,
    )
    kept = plan.start_folder
    by_products = {
        f"{kept}/globalmean": encode_gaussians(start.mean),
        f"{kept}/globalvar": encode_gaussians(start.variance),
    }
    work.write(by_products, product=False)
    work.log("makeflat_cihmm", f"INFO: Mean and variance of {start.tally.frames} frames in {kept}")
    return start.model


def _load_ci(work: Workspace, folder: str) -> AcousticModel:
    model = work.load_model(folder, work.project.architecture_file("ci.mdef"))
    check_same_transform(work, folder)
    return model


def _seed_from_ci(
    work: Workspace, definition: ModelDefinition, log: str, folder: str
) -> AcousticModel:
    source = _load_ci(work, folder)
    work.log(log, f"INFO: {definition.mdef.senone_count} senones start from {folder}")
    return seed_model(source, definition, tying_of(work.config))


def _untied_triphones(work: Workspace, lists: Lists, phones: PhoneSet) -> list[int]:
    settings = work.project.graph_settings
    chosen = work.config.text("CFG_UNTIED_INVENTORY")
    if chosen:
        work.config.choice("CFG_UNTIED_INVENTORY", inventory.INVENTORIES)
    kind = inventory.choose_inventory(chosen or None, settings)
    if kind == inventory.EVERY:
        return inventory.every_triphone(phones)
    if kind == inventory.LINEAR:
        settings = GraphSettings(multipron=False, parity=settings.parity)
    builder = GraphBuilder(work.lexicon(phones), settings)
    found = inventory.count_transcripts((text.words for _, text in work.texts(lists)), builder)
    return list(found.at_least(found.threshold(1, _MAX_UNTIED_TRIPHONES)))
