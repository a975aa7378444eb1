"""Stage 12: choose for each utterance the frequency warp under which it aligns best."""

from __future__ import annotations

import os
from collections.abc import Iterable
from glob import escape, glob

from cytrain.alignment.outputs import file_list_line
from cytrain.errors import InputError
from cytrain.formats.file_list import Recording
from cytrain.formats.files import encode_text
from cytrain.recipe.corpus_alignment import Aligned, Realignment, problems_of, tally_of
from cytrain.recipe.realignment import aligner_folder
from cytrain.recipe.workspace import Workspace, has_lost_most
from cytrain.training.corpus import Folder

_Choice = tuple[str, Aligned]  # A warp, and what it gave.


def choose_warps(work: Workspace) -> None:
    project = work.project
    pins = not project.has_multipron_extras  # Else training goes on summing over the variants.
    job = Realignment(
        work, aligner_folder(work), default_beam=1e-100, given_dictionaries=True, pins_variants=pins
    )
    parts, warps = job.parts(), project.warps
    recordings = [recording for part in parts for recording, _ in part]
    folders = [_features_of(work, warp, recordings[0]) for warp in warps]
    files = {project.vtln_file("aligninput"): job.input_text()}
    best: list[_Choice] = []
    for number, (warp, folder) in enumerate(zip(warps, folders, strict=True)):
        # As in SphinxTrain, the scores are relative to each frame's best senone.
        results = job.results(parts, folder, relative_scores=True, turn=(number, len(warps)))
        job.log(f"{warp}.1.vtln", results)
        tried = [(warp, each) for each in results]
        files[project.vtln_file(f"vtlnctl.{warp}")] = _scores_text(tried)
        best = list(map(_better, best or tried, tried))

    kept = _without_losses(work, best)
    lists = project.first_training_lists
    files |= {
        project.vtln_file("vtlnctl"): _scores_text(best),
        lists.file_list: "".join(
            f"{warp}/{file_list_line(each.recording, parity=False)}" for warp, each in kept
        ),
        lists.transcripts: "".join(each.line for _, each in kept),
    }
    earlier = glob(f"{escape(project.vtln_file('vtlnctl'))}.*")
    work.write({path: encode_text(text) for path, text in files.items()}, stale=earlier)
    _report(work, warps, [warp for warp, _ in kept])


def _features_of(work: Workspace, warp: str, first: Recording) -> Folder:
    folder = work.project.warped_feature_folder(warp)
    if not os.path.exists(folder.file_of(first)):
        raise InputError(
            f"{folder.path} lacks the features for the warp {warp}, which are made from the audio; "
            "run 'sphinxtrain -s 000 run' first"
        )
    return folder


def _better(earlier: _Choice, later: _Choice) -> _Choice:
    old, new = earlier[1], later[1]
    return later if old.problem or (not new.problem and new.score > old.score) else earlier


def _scores_text(choices: Iterable[_Choice]) -> str:
    return "".join(
        f"{each.recording.path} {warp} {'FAIL' if each.problem else each.score}\n"
        for warp, each in choices
    )


def _without_losses(work: Workspace, best: list[_Choice]) -> list[_Choice]:
    results = [each for _, each in best]
    tally = tally_of(results)
    work.report_losses(tally, problems_of(results))
    if has_lost_most(tally):
        raise InputError("over half of the corpus aligns under no warp, for the reasons above")
    return [(warp, each) for warp, each in best if not each.problem]


def _report(work: Workspace, warps: list[str], chosen: list[str]) -> None:
    counts = ", ".join(f"{warp}: {chosen.count(warp)}" for warp in warps)
    work.result(f"Utterances for each warp: {counts}")
    work.result(
        "The model learns from warped speech, but the test set is decoded unwarped, which costs "
        "accuracy; a decoder needs each speaker's -warp_params"
    )
