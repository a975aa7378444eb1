"""The stages that train nothing: verification, the corpus's own dictionary, and decoding."""

from __future__ import annotations

import os
from glob import escape, glob

from cytrain.recipe.report import facts
from cytrain.recipe.tied_mixtures import has_tied_mixtures
from cytrain.recipe.verify import verify_corpus
from cytrain.recipe.vocabulary import write_vocabulary_dictionary
from cytrain.recipe.workspace import Workspace


def verify(work: Workspace) -> None:
    project = work.project
    for path in (project.dictionary_as_given, project.filler_dictionary, project.phone_list):
        work.use(path)
    work.use(project.given_lists.transcripts)
    work.use_listed(project.given_lists.file_list, project.feature_folder)
    findings = verify_corpus(work.config)
    report = work.log("verify", findings.full_report().rstrip("\n"))
    work.observer.measured(facts.of_findings(findings))
    for note in findings.notes:
        work.observer.detail(note)
    if lines := findings.screen_lines()[len(findings.notes) :]:
        work.observer.result(
            "\n".join([*lines, f"The full lists are in {os.path.relpath(report)}"])
        )
    findings.refuse_if_faulty(report)


def restrict_dictionary(work: Workspace) -> None:
    for path in (work.project.dictionary_as_given, work.project.given_lists.transcripts):
        work.use(path)
    vocabulary = write_vocabulary_dictionary(work.config)
    work.produced(vocabulary.dictionary)
    work.observer.detail(f"Wrote {os.path.relpath(vocabulary.dictionary)}")
    if vocabulary.missing:
        work.warn(
            f"The dictionary lacks some of the corpus's words: {' '.join(vocabulary.missing)}"
        )


def _decoded_model(work: Workspace) -> str:
    return f"{work.project.models_folder}/{work.config.required('DEC_CFG_MODEL_NAME')}"


def check_before_decoding(work: Workspace) -> None:
    from cytrain.recipe.decode import check_decode_inputs  # It is slow to import.

    project, config = work.project, work.config
    model = _decoded_model(work)
    trained = [project.model_folder("ci")]
    if config.switch("CFG_CD_TRAIN"):
        senones = config.required("CFG_N_TIED_STATES")
        sizes = ["untied", *[f"{senones}_delinterp"] * has_tied_mixtures(config), senones]
        trained += [project.model_folder("cd", size) for size in sizes]
    if model not in trained and not os.path.isdir(model):
        raise config.bad_value(
            "DEC_CFG_MODEL_NAME", f"a model such as {os.path.basename(trained[-1])}"
        )
    for warning in check_decode_inputs(work.config):
        work.warn(warning)


def decode_test_set(work: Workspace) -> None:
    from cytrain.recipe.decode import decode, decoder_settings

    project, config = work.project, work.config
    settings = decoder_settings(config)
    inputs = [settings.language, settings.dictionary, project.test_lists.transcripts]
    for path in [*inputs, *glob(f"{escape(_decoded_model(work))}/*")]:
        work.use(path)
    work.use_listed(project.test_lists.file_list, project.test_feature_folder)
    score = decode(config, lambda done, total: work.observer.advance(done / total), work.executor)
    for warning in score.warnings:
        work.warn(warning)
    work.produced(
        f"{config.path('DEC_CFG_RESULT_DIR')}/{config.required('DEC_CFG_EXPTNAME')}.align"
    )
    work.observer.measured(facts.of_score(score))
    work.result(score.summary(work.parity))
