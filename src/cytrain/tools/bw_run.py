"""What bw does with its flags."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import attrgetter

from cytrain.errors import InputError
from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.drafts import finish_pending
from cytrain.formats.file_list import Recording
from cytrain.formats.files import Repeatable, check_writable, encode_text, path_inside, write_file
from cytrain.formats.numbers import all_finite
from cytrain.formats.phone_segments import format_phone_segments
from cytrain.formats.posteriors import format_posteriors
from cytrain.formats.tables import read_transform
from cytrain.formats.transcripts import Transcript, read_sentence_file, read_transcripts
from cytrain.model.acoustic import AcousticModel, ModelFiles
from cytrain.model.definition import PhoneSet
from cytrain.model.statistics import CHECKPOINT
from cytrain.tools.flags import Options
from cytrain.tools.multipron_flags import GRAPH_FLAG_NAMES, graph_builder, require_multipron
from cytrain.tools.program import info, log, warn
from cytrain.tools.reports import report_losses
from cytrain.tools.shared_flags import (
    checked_feature_folder,
    chosen_recordings,
    feature_settings,
    read_lexicon,
    supply_features,
    supply_from_folder,
    thread_count,
    warn_if_idle,
)
from cytrain.training.accumulate import Accumulator, Outcome, PassSettings
from cytrain.training.corpus import Folder, Utterance, prepare_utterances
from cytrain.training.listing import Selection
from cytrain.training.pass_log import PassLog
from cytrain.trellis.search import Search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.graph.stored import StoredGraphs
    from cytrain.training.checkpoint import Checkpoint

_MODEL_FLAGS = ("moddeffn", "meanfn", "varfn", "mixwfn", "tmatfn")
_MULTIPRON_FLAGS = ("retry_beams", "pronreest", "fallback_prior")


def count(options: Options) -> None:
    if options["hmmdir"]:
        _supply_from_folder(options, options["hmmdir"])
    warn_if_idle(
        options, diagfull="fullvar", cb2mllrfn="mllrmat", sentext="sentdir", phsegext="phsegdir"
    )
    features = feature_settings(options)
    model = _load_model(options)
    accumulator = Accumulator(model, FeatureExtractor(features), _pass_settings(options))
    chosen = chosen_recordings(options)
    utterances = _utterances(options, chosen, model.definition.phones, features)
    _check_output_names(options, chosen)
    for flag in ("accumdir", "outphsegdir", "pdumpdir"):
        if options[flag]:
            check_writable(options[flag])
    _run_pass(options, accumulator, utterances, chosen.places)

    if accumulator.tally.rescued:
        info(f"Wider beams rescued {accumulator.tally.rescued} utterances")
    report_losses(accumulator.tally)
    if not accumulator.tally.utterances:
        raise InputError("no utterance was usable, so no counts were written")
    if not all(map(all_finite, accumulator.statistics.arrays())):
        raise InputError("the counts overflowed, so none were written; check the features' scale")
    if options["accumdir"]:
        _report_unseen_senones(accumulator)
        accumulator.statistics.save(options["accumdir"])
        info(f"Counts saved to {options['accumdir']}")
    else:
        warn("Counts NOT saved, since there is no -accumdir")


def _supply_from_folder(options: Options, folder: str) -> None:
    options.supply(dict(zip(_MODEL_FLAGS, ModelFiles.in_folder(folder), strict=True)), folder)
    supply_from_folder(options, folder, {"fdictfn": "noisedict", "lda": "feature_transform"})
    if os.path.exists(path := os.path.join(folder, "feat.params")):
        supply_features(options, path)


def _load_model(options: Options) -> AcousticModel:
    options.require(*_MODEL_FLAGS)
    files = ModelFiles(*(options[flag] for flag in _MODEL_FLAGS))
    model = AcousticModel.load(files, options["ts2cbfn"])
    if model.variances.full and not options["fullvar"]:
        raise InputError(f"{files.variances} holds full covariances; give -fullvar yes")
    if options["mllrmat"]:
        from cytrain.model.mllr import adapt_means

        return model._replace(
            means=adapt_means(model.means, options["mllrmat"], options["cb2mllrfn"])
        )
    return model


def _pass_settings(options: Options) -> PassSettings:
    if not any(options[f"{kind}reest"] for kind in ("mean", "var", "mixw", "tmat", "pron")):
        raise InputError("there is nothing to count: all the -*reest flags are no")
    if options["pdumpdir"] and not (options["meanreest"] or options["varreest"]):
        raise InputError("-pdumpdir needs -meanreest yes or -varreest yes")
    if options["viterbi"] and (options["spthresh"] or options.given("bbeam")):
        info("-viterbi yes has no backward sweep, so -bbeam and -spthresh do not apply")
    return PassSettings(
        search=Search(
            forward_beam=options["abeam"],
            backward_beam=options["bbeam"],
            floor=options["spthresh"],
            viterbi=options["viterbi"],
            keeps_best_path=bool(options["outphsegdir"]),
            retries=options["retry_beams"],
        ),
        top_n=options["topn"],
        weight_floor=options["mwfloor"],
        transition_floor=options["tpfloor"],
        variance_floor=options["varfloor"],
        weights=options["mixwreest"],
        transitions=options["tmatreest"],
        means=options["meanreest"],
        variances=options["varreest"],
        centred=options["2passvar"],
        full_covariances=options["fullvar"],
        diagonal_scores=options["diagfull"],
        keeps_posteriors=bool(options["pdumpdir"]),
        timed=options["timing"],
        pronunciations=options["pronreest"],
        fallbacks=options["fallback_prior"],
    )


def _folder(path: str, extension: str) -> Folder:
    """SphinxTrain lets a folder's name end in ,FLAT or ,CTL to say how it is laid out."""
    return Folder(
        path.removesuffix(",FLAT").removesuffix(",CTL"), extension, path.endswith(",FLAT")
    )


def _utterances(
    options: Options, chosen: Selection, phones: PhoneSet, features: FeatureSettings
) -> Iterator[Utterance]:
    """Check all that can be checked cheaply now; the utterances are then read as they are needed."""
    folder, limit = checked_feature_folder(options, chosen), options["maxuttlen"]
    if options.one_of("lsnfn", "sentdir", "graphfn") == "graphfn":
        stored = _stored_graphs(options, phones)
        graphs = chosen.paired_with(stored.file.graphs, stored.path)
        stored.check(graph for _, graph in graphs)
        utterances = prepare_utterances(graphs, stored.triphone_graph, folder, features, limit)
    else:
        lexicon = read_lexicon(options, phones)
        require_multipron(options, _MULTIPRON_FLAGS, options["multipron"], options["parity"])
        texts = _transcripts(options, chosen)
        builder = graph_builder(
            options, lexicon, (text.words for _, text in texts), options["parity"]
        )
        words = ((recording, text.words) for recording, text in texts)
        utterances = prepare_utterances(words, builder.triphone_graph, folder, features, limit)
    if options["phsegdir"]:
        from cytrain.training.confinement import confine_to_segments, read_segment_phones

        segments = _folder(options["phsegdir"], options["phsegext"])
        for recording in chosen:
            read_segment_phones(recording, segments, phones)
        return confine_to_segments(utterances, segments, phones)
    return utterances


def _stored_graphs(options: Options, phones: PhoneSet) -> StoredGraphs:
    """Read -graphfn, and refuse the flags that its graphs have already decided."""
    from cytrain.graph.stored import StoredGraphs

    stored = StoredGraphs(options["graphfn"], phones, options["parity"])
    if options.given("multipron") and options["multipron"] != stored.file.multipron:
        raise InputError(f"{stored.path} was made with another setting of -multipron")
    require_multipron(options, _MULTIPRON_FLAGS, stored.file.multipron, options["parity"])
    if flag := next(filter(options.changed, GRAPH_FLAG_NAMES), None):
        raise InputError(f"-{flag} cannot change the graphs of -graphfn; give it to mk_phone_graph")
    if options.given("dictfn"):
        warn("-dictfn has no effect with -graphfn, whose graphs hold the pronunciations")
    return stored


def _transcripts(options: Options, chosen: Selection) -> Iterable[tuple[Recording, Transcript]]:
    if options["lsnfn"]:
        return chosen.paired_with(read_transcripts(options["lsnfn"]), options["lsnfn"])
    folder = _folder(options["sentdir"], options["sentext"])
    return Repeatable(lambda: ((each, read_sentence_file(folder.file_of(each))) for each in chosen))


def _namer(options: Options) -> Callable[[Recording], str]:
    """Choose what the log and the output files call an utterance."""
    return attrgetter("path" if options["outputfullpath"] else "name")


def _check_output_names(options: Options, recordings: Iterable[Recording]) -> None:
    """Refuse to write one utterance's file over another's, or outside its folder."""
    folder = options["outphsegdir"] or options["pdumpdir"]
    name_of = _namer(options)
    owners: dict[str, Recording] = {}
    for recording in recordings if folder else ():
        path = path_inside(folder, name_of(recording))
        if (owner := owners.setdefault(path, recording)) != recording:
            raise InputError(
                f"{options['ctlfn']}: {owner.path} and {recording.path} would both be written as "
                f"{path}; give -outputfullpath {'no' if options['outputfullpath'] else 'yes'}, or "
                "give them ids of their own"
            )


def _open_checkpoint(
    options: Options, accumulator: Accumulator, utterances: Iterator[Utterance], wanted: range
) -> Checkpoint | None:
    """Resume from a checkpoint, if one was left. Return it only if this pass is to save more."""
    saves = bool(options["ckptintv"])
    if saves:
        options.require("accumdir")
    path = os.path.join(options["accumdir"] or "", CHECKPOINT)
    finish_pending(os.path.dirname(path))
    resumes = options["accumdir"] and os.path.exists(path)
    if not (saves or resumes):
        return None
    from cytrain.training.checkpoint import Checkpoint

    settings = {name: options[name] for name in FeatureSettings._fields}
    settings["lda"] = options["lda"] and read_transform(options["lda"])
    checkpoint = Checkpoint(path, accumulator, ascii((wanted, settings)))
    if resumes:
        checkpoint.resume(utterances)
        info(f"Resuming from {path} at utterance {wanted.start + accumulator.tally.seen}")
    return checkpoint if saves else None


def _run_pass(
    options: Options, accumulator: Accumulator, utterances: Iterator[Utterance], wanted: range
) -> None:
    checkpoint = _open_checkpoint(options, accumulator, utterances, wanted)
    segment_folder, dump_folder = options["outphsegdir"], options["pdumpdir"]
    name_of = _namer(options)
    first = wanted.start + accumulator.tally.seen
    lines = PassLog(_print, log, accumulator.settings, first)

    def report(outcome: Outcome) -> None:
        name = name_of(outcome.utterance.recording)
        lines.utterance(name, outcome)
        if outcome.segments is not None:
            text = format_phone_segments(outcome.segments)
            write_file(path_inside(segment_folder, f"{name}.phseg"), encode_text(text))
        if outcome.posteriors is not None:
            text = format_posteriors(outcome.posteriors)
            write_file(path_inside(dump_folder, f"{name}.pdump"), encode_text(text))
        if checkpoint:
            checkpoint.note(outcome.utterance)

    threads, tally = thread_count(options, options["npart"]), accumulator.tally
    if checkpoint:
        interval = options["ckptintv"]
        for due in range((tally.seen // interval + 1) * interval, len(wanted) + 1, interval):
            accumulator.add(islice(utterances, due - tally.seen), threads, report)
            checkpoint.save()
    accumulator.add(utterances, threads, report)
    lines.overall(accumulator.tally)


def _print(text: str) -> None:
    print(text, end="", flush=True)


def _report_unseen_senones(accumulator: Accumulator) -> None:
    weights = accumulator.statistics.weights
    if weights:
        row = weights.shape[1] * weights.shape[2]
        starts = range(0, len(weights.values), row)
        unseen = sum(not any(weights.values[start : start + row]) for start in starts)
        if unseen:
            warn(
                f"{unseen} of {weights.shape[0]} senones never occur in these utterances. That is "
                "usual for untied models, parts and adaptation"
            )
