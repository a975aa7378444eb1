"""The front end as a library: audio in its many forms, settings, and converting lists of files."""

import struct
from array import array

import numpy as np
import pytest
import soundfile

from cytrain.cpu import usable_kernels
from cytrain.errors import InputError
from cytrain.features.conversion import AudioOptions, audio_features, convert_audio
from cytrain.features.front_end import Dither, FrontEnd
from cytrain.features.front_end_settings import FrontEndSettings
from cytrain.formats.audio import RawFormat, one_channel, open_audio, resample
from cytrain.formats.cepstra import read_cepstra
from cytrain.formats.feat_params import encode_feat_params, read_feat_params
from support import contents

RECIPE = FrontEndSettings(lowerf=130, upperf=6800, nfilt=25, transform="dct", lifter=22)
SAMPLES = np.random.default_rng(1).normal(0, 2000, 8000).astype(np.int16)


def read_samples(path, raw=None):
    return open_audio(path, raw).read()


def save(path, samples=SAMPLES, rate=16000, **form):
    soundfile.write(path, samples, rate, **form)
    return str(path)


def compute(samples, settings=RECIPE, **options):
    values = FrontEnd(settings, **options).compute(samples.data)
    return np.asarray(values).reshape(-1, settings.width)


def tones(rate):
    times = np.arange(rate // 2) / rate
    return sum(np.sin(2 * np.pi * hertz * times + hertz**2) for hertz in range(150, 6800, 70)) / 60


@pytest.mark.parametrize(
    "form",
    [
        {"format": "WAV", "subtype": kind}
        for kind in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
    ]
    + [{"format": kind, "subtype": "PCM_16"} for kind in ("WAVEX", "FLAC", "NIST", "AIFF", "AU")]
    + [{"format": "NIST", "endian": "BIG"}, {"format": "WAV", "endian": "BIG"}],
    ids=str,
)
def test_lossless_forms_give_the_same_samples_and_are_refused_if_cut(tmp_path, form):
    path = tmp_path / "a.wav"
    save(path, SAMPLES / 32768 if form.get("subtype") in ("FLOAT", "DOUBLE") else SAMPLES, **form)
    assert list(read_samples(str(path), RawFormat(8000))) == list(SAMPLES)
    path.write_bytes(path.read_bytes()[:-2400])
    with pytest.raises(InputError, match=r"a\.wav.*(truncated|damaged)"):
        read_samples(str(path))


@pytest.mark.parametrize("subtype", ["PCM_U8", "ULAW", "ALAW"])
def test_eight_bit_forms_keep_their_scale(tmp_path, subtype):
    samples = read_samples(save(tmp_path / "a.wav", subtype=subtype))
    assert abs(np.asarray(samples) - SAMPLES).max() <= 256


def test_extra_chunks_and_unstated_lengths_are_harmless(tmp_path):
    path = tmp_path / "a.wav"
    save(path)
    plain, chunk = path.read_bytes(), b"JUNK\4\0\0\0abcd"
    riff = b"RIFF" + struct.pack("<I", len(plain) - 8 + len(chunk))
    for data in (
        riff + plain[8:36] + chunk + plain[36:],
        riff + plain[8:] + chunk,
        plain[:40] + b"\xff" * 4 + plain[44:],
        plain[:40] + bytes(4) + plain[44:],
        plain[:40] + struct.pack("<I", len(plain)) + plain[44:],
        plain[:36] + chunk + b"data" + b"\xff" * 4 + plain[44:],
    ):
        path.write_bytes(data)
        assert list(read_samples(str(path))) == list(SAMPLES)


@pytest.mark.parametrize("samples", [SAMPLES.astype(float), np.full(900, np.nan)])
def test_floats_off_the_scale_are_refused(tmp_path, samples):
    with pytest.raises(InputError, match="NaN or far outside"):
        read_samples(save(tmp_path / "a.wav", samples, subtype="FLOAT"))


def test_log_spectra_are_those_of_the_textbook():
    settings = RECIPE._replace(logspec=True, lifter=0, remove_noise=False, round_filters=False)
    emphasised = SAMPLES - 0.97 * np.append(0, SAMPLES[:-1])
    frames = np.lib.stride_tricks.sliding_window_view(emphasised, 410)[::160]
    power = abs(np.fft.rfft(frames * np.hamming(410), 512)) ** 2
    corners = np.geomspace(700 + 130, 700 + 6800, 27) - 700
    filters = [
        np.interp(np.arange(257) * 31.25, [left, peak, right], [0, 2 / (right - left), 0])
        for left, peak, right in np.lib.stride_tricks.sliding_window_view(corners, 3)
    ]
    expected = np.log(power @ np.transpose(filters))
    np.testing.assert_allclose(compute(SAMPLES, settings)[:-1], expected, atol=1e-3)


@pytest.mark.parametrize("count, frames", [(0, 0), (1, 1), (409, 1), (410, 2), (1700, 10)])
def test_short_audio_keeps_its_frames(count, frames):
    for settings in (RECIPE, RECIPE._replace(dither=True)):
        assert len(compute(SAMPLES[:count], settings)) == frames


def test_dither_is_the_standard_twister_and_wraps_only_for_parity():
    words = np.random.RandomState(7).randint(2**32, size=2000, dtype=np.uint32)
    assert list(Dither(7).draw(2000)) == list((words >> 1) % 4 == 0)
    loudest, settings = np.full(2000, 32767, np.int16), RECIPE._replace(dither=True)
    assert np.array_equal(compute(loudest, settings), compute(loudest))
    assert not np.array_equal(compute(loudest, settings, parity=True), compute(loudest))


@pytest.mark.parametrize("dither", [False, True])
def test_bytes_depend_on_neither_threads_nor_vector_width(tmp_path, monkeypatch, dither):
    sources = [save(tmp_path / f"{n}.wav", SAMPLES[: 8000 - 333 * n]) for n in range(20)]
    results = []
    for index, (kernels, threads) in enumerate((k, t) for k in usable_kernels() for t in (1, 4)):
        monkeypatch.setenv("CYTRAIN_KERNELS", kernels)
        folder, done = tmp_path / f"out{index}", []
        paths = [(source, f"{folder}/{'x' * 70}{n}") for n, source in enumerate(sources)]
        front_end = FrontEnd(RECIPE._replace(dither=dither))
        assert convert_audio(paths, front_end, threads, progress=done.append) == []
        assert done == sources
        results.append(contents(folder))
    assert len(results[0]) == 20 and all(result == results[0] for result in results)


def test_other_rates_and_stereo_are_adapted_with_one_note_each(tmp_path):
    stereo = np.stack([tones(44100) * 1.5, tones(44100) * 0.5], axis=1)
    sources = [save(tmp_path / "plain.wav", tones(16000))]
    sources += [save(tmp_path / name, stereo, 44100) for name in ("a.wav", "b.flac")]
    notes = convert_audio([(source, f"{source}.mfc") for source in sources], FrontEnd(RECIPE), 2)
    assert notes == [
        f"Mixed down from 2 channels: 2 of 3 files, such as {sources[1]}",
        f"Resampled from 44100 to 16000 Hz: 2 of 3 files, such as {sources[1]}",
    ]
    plain, adapted, _ = (read_cepstra(f"{source}.mfc", 13) for source in sources)
    np.testing.assert_allclose(adapted, plain, atol=0.3)


def test_all_unusable_files_are_named_and_their_outputs_kept(tmp_path):
    (tmp_path / "text.wav").write_text("not audio" * 20)
    (tmp_path / "text.wav.mfc").write_text("old")
    sources = [save(tmp_path / "slow.wav", rate=8000), str(tmp_path / "text.wav")]
    with pytest.raises(InputError, match=r"(?s)slow\.wav.*too low.*text\.wav.*cannot be read as"):
        convert_audio([(source, f"{source}.mfc") for source in sources], FrontEnd(RECIPE), 2)
    assert (tmp_path / "text.wav.mfc").read_text() == "old"


def test_missing_audio_and_clashing_outputs_are_refused_before_any_work(tmp_path):
    a, b, out = save(tmp_path / "a.wav"), save(tmp_path / "b.wav"), str(tmp_path / "out")
    before = contents(tmp_path)
    for second, cause in (
        ((f"{b}.gone", f"{out}2"), "No such file"),
        ((b, out), "made from both"),
        ((b, f"{tmp_path}/./a.wav"), "an input too"),
    ):
        with pytest.raises(InputError, match=cause):
            convert_audio([(a, out), second], FrontEnd(RECIPE), 1)
    assert contents(tmp_path) == before


def test_raw_audio_has_either_byte_order(tmp_path):
    path = tmp_path / "a.raw"
    path.write_bytes(SAMPLES.astype(">i2").tobytes())
    features = audio_features(str(path), FrontEnd(RECIPE), AudioOptions(raw=True, byte_order="big"))
    assert bytes(features.values) == compute(SAMPLES).tobytes()


@pytest.mark.parametrize(
    "params, cause",
    [
        ({"nfilt": "many"}, "a whole number"),
        ({"dither": "maybe"}, "yes or no"),
        ({"alpha": "nan"}, "-alpha is nan"),
        ({"transform": "fft"}, "one of legacy"),
        ({"samprate": 8000}, "above half"),
        ({"lowerf": 7000}, "must be below"),
        ({"nfft": 256}, "at least 410"),
        ({"nfft": 600}, "power of two"),
        ({"frate": 10}, "no gaps"),
        ({"nfilt": 200}, "too narrow"),
        ({"doublebw": "yes", "upperf": 8000}, "beyond the audio's band"),
        ({"warp_params": "0"}, "factor above 0"),
        ({"warp_params": "1 2"}, "factor above 0"),
        ({"warp_type": "affine", "warp_params": "1 -5000"}, "no band"),
    ],
)
def test_impossible_settings_are_refused(params, cause):
    with pytest.raises(InputError, match=cause):
        FrontEnd(FrontEndSettings.from_feat_params(params))


@pytest.mark.parametrize(
    "settings",
    [
        RECIPE,
        RECIPE._replace(samprate=8000, upperf=3500, warp_type="affine", warp_params="1.1 20"),
        FrontEndSettings(remove_noise=False, remove_dc=True, frate=80, wlen=0.04, alpha=0.9),
    ],
)
def test_feat_params_make_pocketsphinx_compute_the_same_features(tmp_path, settings):
    import pocketsphinx

    params = tmp_path / "feat.params"
    streams = {"svspec": "0-12/13-25/26-38"}
    params.write_bytes(encode_feat_params(settings.as_feat_params() | streams))
    reread = FrontEndSettings.from_feat_params(read_feat_params(str(params)))
    assert reread == settings._replace(nfft=settings.fft_size)

    (tmp_path / "words").write_text("a AH\n")
    decoder = pocketsphinx.Decoder(
        featparams=str(params), mfclogdir=str(tmp_path), dict=str(tmp_path / "words"), keyphrase="a"
    )
    decoder.start_utt()
    decoder.process_raw(SAMPLES.tobytes())
    decoder.end_utt()
    (logged,) = tmp_path.glob("*.mfc")
    ours = compute(SAMPLES, settings).ravel()
    np.testing.assert_allclose(read_cepstra(str(logged), 13), array("f", ours), atol=1e-3)


@pytest.mark.parametrize("extension", ["wav", "flac", "mp3"])
def test_the_size_of_the_blocks_never_changes_the_samples(tmp_path, monkeypatch, extension):
    path = str(tmp_path / f"a.{extension}")
    soundfile.write(path, np.random.default_rng(0).uniform(-0.3, 0.3, (30_000, 2)), 44100)
    whole = resample(one_channel(open_audio(path)), 16000).read()
    monkeypatch.setattr("cytrain.formats.audio._BLOCK_SAMPLES", 1001)
    assert resample(one_channel(open_audio(path)), 16000).read() == whole
    assert len(whole) == round(30_000 * 16000 / 44100)
