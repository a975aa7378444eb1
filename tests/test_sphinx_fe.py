"""sphinx_fe and sphinx_cepview as programs, beside Debian's."""

import shlex
import struct

import numpy as np
import pytest
import soundfile

from support import contents, execute, flags, needs_debian, refusal, run

LISTED = flags(c="list", di="wav", ei="wav", eo="mfc")
ONE = flags(i="wav/s/0.wav", o="one")
# With 3,770 samples, a full frame is still waiting for its batch when the audio ends.
LENGTHS = (9000, 3770, 6144, 5371, 7001)


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wav/s").mkdir(parents=True)
    random = np.random.default_rng(2)
    for index, length in enumerate(LENGTHS):
        bursts = 3000 * np.sin(np.arange(length) / 700) ** 8 + 4 * index
        samples = (random.normal(0, 1, (2, length)) * bursts).T.astype(np.int16)
        soundfile.write(f"wav/s/{index}.wav", samples[:, 0], 16000)
        soundfile.write(f"wav/s/{index}.sph", samples, 16000, format="NIST")
    (tmp_path / "list").write_text("".join(f"s/{index}\n" for index in (0, 1, 2, 1, 3, 4)))


def assert_same_as_debian(*arguments):
    run("sphinx_fe", *arguments, "-do", "ours")
    execute(["/usr/bin/sphinx_fe", *arguments, "-do", "theirs", "-remove_silence", "no"])
    assert contents("ours") and contents("ours") == contents("theirs")


@needs_debian
@pytest.mark.parametrize(
    "arguments",
    [
        "-mswav yes",
        "-lowerf 130 -upperf 6800 -nfilt 25 -transform dct -lifter 22",
        "-transform htk -ncep 20 -lifter 7 -frate 80 -alpha 0 -wlen 0.0250625 -nfft 1024",
        "-remove_noise no -remove_dc yes -unit_area no -round_filters no -doublebw yes",
        "-dither yes -seed 7",
        "-dither yes -seed 0 -blocksize 900 -part 2 -npart 4",
        "-logspec yes -lifter 22 -nskip 1 -runlen 2",
        "-warp_params 0.9 -part 4 -npart 4",
        "-warp_type affine -warp_params '1.1 40' -ofmt text",
        "-warp_type piecewise_linear -warp_params '1.12 3000'",
        "-ei sph -nist yes -nchans 2",
        "-ei sph -nchans 2 -whichchan 2",
    ],
)
def test_bytes_are_debians(arguments):
    words = shlex.split(arguments)
    assert_same_as_debian(*(LISTED[:4] + LISTED[6:] if "-ei" in words else LISTED), *words)


@needs_debian
@pytest.mark.parametrize("transform", ["legacy", "dct"])
def test_spectra_and_cepstra_convert_as_debians_do(transform):
    run("sphinx_fe", *LISTED, *flags(do="spectra", logspec=True))
    files = flags(c="list", ei="mfc", transform=transform)
    assert_same_as_debian(*files, *flags(di="spectra", eo="mfc", spec2cep=True))
    assert_same_as_debian(*files, *flags(di="ours", eo="spec", cep2spec=True))


def values(path, width, order="=", offset=4):
    return np.fromfile(path, f"{order}f4", offset=offset).reshape(-1, width)


def test_smoothed_spectra_are_the_inverse_of_the_cepstra_in_every_frame():
    run("sphinx_fe", *ONE, "-transform", "dct")
    run("sphinx_fe", *flags(i="one", o="inverse", cep2spec=True, transform="dct"))
    run("sphinx_fe", *ONE, "-smoothspec", "yes")
    assert np.array_equal(values("one", 40), values("inverse", 40))


def test_spec2cep_scales_c0_as_htk_does_unless_for_parity():
    run("sphinx_fe", *ONE, "-logspec", "yes")
    for parity, transform in ((False, "htk"), (True, "dct")):
        run("sphinx_fe", *flags(i="one", o="a", spec2cep=True, transform="htk", parity=parity))
        run("sphinx_fe", *flags(i="wav/s/0.wav", o="b", transform=transform))
        np.testing.assert_allclose(values("a", 13), values("b", 13), atol=1e-4)


def test_htk_files_have_a_true_header_and_c0_last(tmp_path):
    run("sphinx_fe", *ONE)
    cepstra = values("one", 13)
    for parity, header, order in (
        (False, (len(cepstra), 100_000), [*range(1, 13), 0]),
        (True, (cepstra.size, -(2**31)), [0, *range(11), 0]),
    ):
        run("sphinx_fe", *ONE, *flags(ofmt="htk", parity=parity))
        assert struct.unpack_from(">iihh", (tmp_path / "one").read_bytes()) == (*header, 52, 8198)
        assert np.array_equal(values("one", 13, ">", 12), cepstra[:, order])


def test_an_argument_file_overrides_the_command_line(tmp_path):
    (tmp_path / "feat.params").write_text("-ncep 7\n-cmn batch\n-nfilts 3\n")
    log = run("sphinx_fe", *ONE, *flags(ncep=9, argfile="feat.params")).stderr
    assert "did you mean nfilt" in log and "cmn" not in log
    assert values("one", 7).shape == (55, 7)


def test_sox_resamples_and_says_so():
    log = run("sphinx_fe", *LISTED, *flags(do="out", sox=True, samprate=8000, upperf=3500)).stderr
    assert log.count("Resampled from 16000 to 8000 Hz: 5 of 5 files") == 1
    assert len(values("out/s/0.mfc", 13)) == 55


def test_a_file_with_no_header_is_never_taken_as_raw_in_silence(tmp_path):
    (tmp_path / "a").write_bytes((tmp_path / "wav/s/0.wav").read_bytes()[44:])
    assert "declared raw" in refusal("sphinx_fe", *flags(i="a", o="b", mswav=True))
    assert "WARN: Read as raw" in run("sphinx_fe", *flags(i="a", o="b")).stderr
    assert "WARN" not in run("sphinx_fe", *flags(i="a", o="b", raw=True)).stderr
    run("sphinx_fe", *ONE, "-raw", "yes")
    assert np.array_equal(values("one", 13), values("b", 13))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([*ONE, "-remove_silence", "yes"], "-remove_silence"),
        ([*ONE, "-samprate", "22050"], "its rate is 16000 Hz"),
        ([*ONE, "-nchans", "2"], "-nchans is 2"),
        ([*ONE, "-whichchan", "2"], "no channel 2"),
        ([*ONE, "-spec2cep", "yes", "-cep2spec", "yes"], "leave out"),
        ([*LISTED, "-part", "3", "-npart", "2"], "-part 3"),
        (flags(i="wav/s/0.wav", o="new/one", build_outdirs=False), "no such folder"),
        (flags(i="wav/s/0.wav", o="wav/s/0.wav"), "an input too"),
    ],
)
def test_refusals_change_nothing(arguments, cause):
    before = contents(".")
    assert cause in refusal("sphinx_fe", *arguments)
    assert contents(".") == before


def test_a_listed_name_cannot_leave_the_output_folder(tmp_path):
    (tmp_path / "list").write_text("../wav/s/0\n")
    assert "outside" in refusal("sphinx_fe", *LISTED, "-do", "out")


@needs_debian
@pytest.mark.parametrize(
    "arguments", ["", "-d 20 -header 1", "-b 3 -e 9 -header 1 -describe 1", "-i 5 -d 2 -b 100"]
)
def test_cepview_prints_what_debians_does(arguments):
    run("sphinx_fe", *ONE)
    words = ["-f", "one", *arguments.split()]
    printed = run("sphinx_cepview", *words).stdout
    assert printed and printed == execute(["/usr/bin/sphinx_cepview", *words]).stdout


def test_cepview_refuses_the_wrong_width():
    run("sphinx_fe", *ONE)
    assert "whole frames of 12" in refusal("sphinx_cepview", *flags(f="one", i=12))
