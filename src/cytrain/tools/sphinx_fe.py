"""sphinx_fe: from audio to feature files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from cytrain.errors import InputError, suggestion
from cytrain.features.conversion import AudioOptions, Features, convert_audio, convert_files
from cytrain.features.front_end import BLOCK_SIZE, FrontEnd
from cytrain.features.front_end_settings import FrontEndSettings
from cytrain.formats.cepstra import encode_cepstra, read_cepstra
from cytrain.formats.cepstra_exports import encode_as_htk, encode_as_text
from cytrain.formats.feat_params import read_feat_params
from cytrain.formats.file_list import Recording, read_file_list
from cytrain.formats.files import path_inside
from cytrain.tools.flags import Flag, Options, boolean, choice, integer, number
from cytrain.tools.program import Program, info, warn
from cytrain.tools.shared_flags import (
    FEATURES,
    PARITY,
    SLICE,
    THREADS,
    chosen_slice,
    thread_count,
    warn_if_given,
)

_SETTINGS = {
    "samprate": "Samples in a second",
    "frate": "Frames in a second",
    "wlen": "A frame's length in seconds",
    "alpha": "The factor of pre-emphasis",
    "remove_dc": "Subtract each frame's mean",
    "dither": "Raise one sample in four by one, at random; this uses one thread",
    "seed": "The seed of the dither",
    "nfft": "Points of the FFT: 512 unless a frame needs more; 0 for the fewest that hold one",
    "nfilt": "Mel filters",
    "lowerf": "The filters' lower edge in Hz",
    "upperf": "The filters' upper edge in Hz",
    "unit_area": "Give the filters equal areas, not equal heights",
    "round_filters": "Move the filters' corners to points of the FFT",
    "doublebw": "Make each filter twice as wide",
    "warp_type": "The frequency warp: inverse_linear, affine or piecewise_linear",
    "warp_params": "Its factor and, for the last two kinds, its offset or knee",
    "remove_noise": "Suppress steady noise in the filters' energies",
    "transform": "The cosine transform: legacy, dct or htk",
    "ncep": "Cepstral coefficients",
    "lifter": "The period of the sine lifter; 0 for none",
    "logspec": "Write the filters' log energies instead of cepstra",
    "smoothspec": "Write log energies that were smoothed by keeping -ncep cepstra",
}
_DEFAULTS = FrontEndSettings().as_feat_params()
del _DEFAULTS["nfft"]  # It depends on the frame's length.
_NO_VAD = "silence is never removed: training needs it, and alignments would lose their times"
_BYTE_ORDER = choice(("little", "big"))

FLAGS = (
    Flag("i", str, None, "One file to convert"),
    Flag("o", str, None, "The file to write for -i"),
    Flag("c", str, None, "A list of files to convert"),
    Flag("di", str, None, "The folder of the listed files"),
    Flag("ei", str, None, "Their extension"),
    Flag("do", str, None, "The folder to write to"),
    Flag("eo", str, None, "The extension to write"),
    Flag("build_outdirs", boolean, "yes", "Create missing folders"),
    *SLICE,
    Flag("argfile", str, None, "A file such as feat.params; its flags override the command line"),
    Flag("mswav", boolean, "no", "The audio has a header, such as WAV's"),
    Flag("nist", boolean, "no", "The audio has a header, such as SPHERE's"),
    Flag("sph2pipe", boolean, "no", "The same as -nist; files compressed with shorten are refused"),
    Flag("sox", boolean, "no", "The audio has a header; resample it and mix it down as needed"),
    Flag("raw", boolean, "no", "The audio is 16-bit samples with no header"),
    Flag("input_endian", _BYTE_ORDER, "little", "The byte order of audio with no header"),
    Flag("nchans", integer(1, 1024), "1", "Channels in the audio"),
    Flag("whichchan", integer(), "0", "The channel to use, from 1; 0 mixes them"),
    # FrontEndSettings parses these itself, as it does for feat.params.
    *(Flag(name, str, _DEFAULTS.get(name), text) for name, text in _SETTINGS.items()),
    Flag("spec2cep", boolean, "no", "Convert files of log spectra to cepstra"),
    Flag(
        "cep2spec", boolean, "no", "Convert files of cepstra made by -transform dct to log spectra"
    ),
    Flag("ofmt", choice(("sphinx", "htk", "text")), "sphinx", "What to write: sphinx, htk or text"),
    Flag(
        "blocksize",
        integer(),
        str(BLOCK_SIZE),
        "Samples that SphinxTrain reads at once, which affects the dither and the last frame",
    ),
    Flag("verbose", boolean, "no", "Log the settings, and each file"),
    THREADS,
    PARITY,
    Flag("mach_endian", _BYTE_ORDER, sys.byteorder, "", refusal="this machine's order is known"),
    Flag("remove_silence", boolean, "no", "", refusal=_NO_VAD),
    Flag("vad_prespeech", integer(), "20", "", refusal=_NO_VAD),
    Flag("vad_postspeech", integer(), "50", "", refusal=_NO_VAD),
    Flag("vad_startspeech", integer(), "10", "", refusal=_NO_VAD),
    Flag("vad_threshold", number(), "3.0", "", refusal=_NO_VAD),
)


def run(options: Options) -> None:
    if options["argfile"]:
        _apply_argument_file(options, options["argfile"])
    settings = FrontEndSettings.from_feat_params({name: options[name] for name in _SETTINGS})
    paths = _single_paths(options) if options.one_of("i", "c") == "i" else _listed_paths(options)
    if not options["build_outdirs"]:
        for folder in dict.fromkeys(os.path.dirname(target) or "." for _, target in paths):
            if not os.path.isdir(folder):
                raise InputError(f"{folder}: there is no such folder, and -build_outdirs is no")
    if options["verbose"]:
        info(" ".join(f"-{name} {value}" for name, value in settings.as_feat_params().items()))
    progress = (lambda path: info(f"Converted {path}")) if options["verbose"] else None
    threads, encode = thread_count(options, options["npart"]), _encoder(options, settings)
    if options["spec2cep"] or options["cep2spec"]:
        notes = convert_files(
            paths, _feature_converter(options, settings), threads, progress, encode
        )
    else:
        front_end = FrontEnd(settings, options["parity"], options["blocksize"])
        notes = convert_audio(paths, front_end, threads, _audio_options(options), progress, encode)
    for note in notes:
        warn(note)
    info(f"Feature files written: {len(set(paths))}")


def _apply_argument_file(options: Options, path: str) -> None:
    values = read_feat_params(path)
    options.supply(values, path, override=True)
    known = [flag.name for flag in (*FLAGS, *FEATURES)] + ["model"]
    for name in values:
        if name not in known:
            warn(f"{path}: -{name} is not a setting of the front end{suggestion(name, known)}")


def _single_paths(options: Options) -> list[tuple[str, str]]:
    options.require("o")
    warn_if_given(options, ("di", "ei", "do", "eo", *(flag.name for flag in SLICE)), "without -c")
    return [(options["i"], options["o"])]


def _listed_paths(options: Options) -> list[tuple[str, str]]:
    if options["o"]:
        raise InputError("-o goes with -i; with -c, give -do and -eo")
    recordings = list(read_file_list(options["c"]))
    return [_paths_of(recordings[place], options) for place in _places(options, len(recordings))]


def _places(options: Options, total: int) -> range:
    part, parts = options["part"], options["npart"]
    if not (part and parts and part <= parts):
        return chosen_slice(options, total)
    if options["nskip"] or options["runlen"] >= 0:
        warn("-nskip and -runlen have no effect with -part and -npart")
    # Unlike bw's, these parts are a share of the whole count, and a short list leaves some empty.
    length = total // parts
    return range((part - 1) * length, total if part == parts else part * length)


def _paths_of(recording: Recording, options: Options) -> tuple[str, str]:
    if not options["ei"]:  # Then the list has whole names, and the outputs are named after those.
        recording = Recording(recording.path + recording.typed_extension)
    if options["do"]:
        path_inside(options["do"], recording.path)
    return (
        recording.locate(options["di"], options["ei"]),
        recording.locate(options["do"], options["eo"]),
    )


def _audio_options(options: Options) -> AudioOptions:
    has_header = any(options[name] for name in ("mswav", "nist", "sph2pipe", "sox"))
    return AudioOptions(
        adapt=options["sox"],
        raw=options["raw"] or (False if has_header else None),
        byte_order=options["input_endian"],
        channels=options["nchans"],
        channel=options["whichchan"],
    )


def _feature_converter(options: Options, settings: FrontEndSettings) -> Callable[[str], Features]:
    if options["spec2cep"] and (options["cep2spec"] or settings.logspec or settings.smoothspec):
        raise InputError("-spec2cep writes cepstra; leave out -cep2spec, -logspec and -smoothspec")
    if settings.lifter:
        warn("-lifter has no effect with -spec2cep or -cep2spec")
    if options["cep2spec"]:
        if settings.transform != "dct":
            warn(f"-cep2spec inverts -transform dct, not -transform {settings.transform}")
        inverse = FrontEnd(settings).to_log_spectra
        return lambda path: Features(inverse(read_cepstra(path, settings.ncep)), [])
    if options["parity"] and settings.transform == "htk":
        settings = settings._replace(transform="dct")  # SphinxTrain forgets htk's scale for c0.
    forward = FrontEnd(settings).to_cepstra
    return lambda path: Features(forward(read_cepstra(path, settings.nfilt)), [])


def _encoder(options: Options, settings: FrontEndSettings) -> Callable[[memoryview], bytes]:
    width, parity = settings.nfilt if options["cep2spec"] else settings.width, options["parity"]
    if options["ofmt"] == "text":
        return lambda values: encode_as_text(values, width)
    if options["ofmt"] == "htk":
        # SphinxTrain labels and reorders smoothed spectra as if they were cepstra.
        spectra = options["cep2spec"] or settings.logspec or (settings.smoothspec and not parity)
        return lambda values: encode_as_htk(values, width, settings.frate, not spectra, parity)
    return encode_cepstra


PROGRAM = Program(
    "Compute mel cepstra, or log mel spectra, from audio.",
    "sphinx_fe -argfile model/feat.params -c etc/train.fileids -di wav -ei wav -do feat -eo mfc",
    FLAGS,
    run,
)
