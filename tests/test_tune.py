"""`sphinxtrain tune`: what it holds out, how it searches, and what it writes."""

import math
from itertools import count

import pytest

from cytrain.decoding.scoring import Counts
from cytrain.decoding.significance import error_gap
from cytrain.errors import InputError
from cytrain.formats.file_list import Recording
from cytrain.recipe.config import load_config
from cytrain.recipe.held_out import divide
from cytrain.recipe.new_project.builder import Sources, set_up_from_audio
from cytrain.recipe.trials import write_settings
from cytrain.recipe.tuning import GAUSSIANS, SENONES, WEIGHTS, Search
from projects import DEMO, configure, demo_project, sphinxtrain

AXES = [SENONES, GAUSSIANS, WEIGHTS[0]]
NAMES = [axis.variable for axis in AXES]
START = dict(zip(NAMES, (200, 8, 10), strict=True))


def wrong(errors, words=10):
    return Counts(words - errors, errors, 0, 0)


def bowl(settings):
    """The fewest errors are at 450 senones, 2 Gaussians and a weight of 10."""
    distances = (
        abs(math.log(settings[n] / best)) for n, best in zip(NAMES, (450, 2, 10), strict=True)
    )
    return [wrong(round(100 + 100 * sum(distances)), 1000)]


def test_the_search_walks_each_way_to_the_best():
    search = Search(AXES, START, bowl, 60)
    tried = [tuple(trial.settings.values()) for trial in search]
    assert tuple(search.best.settings.values()) == (450, 2, 10)
    assert len(tried) == len(set(tried)) == 10
    assert not search.cut_short


def test_the_search_keeps_to_its_budget_and_leaves_time_for_the_weights():
    ticks, now = count(1), [0]

    def measure(settings):
        now[0] += 10 if next(ticks) < 3 else 1
        return bowl(settings)

    search = Search(AXES, START, measure, 30, lambda: now[0])
    tried = [tuple(trial.settings.values()) for trial in search]
    assert tried == [(200, 8, 10), (300, 8, 10), (300, 8, 12), (300, 8, 8)]
    assert search.cut_short == [SENONES, GAUSSIANS]


@pytest.mark.parametrize(
    ("folders", "each", "held", "speakers"),
    [(10, 7, 14, 2), (1, 50, 10, 0), (4, 10, 8, 0), (200, 100, 1000, 10)],
)
def test_whole_speakers_are_held_out_if_there_are_enough(folders, each, held, speakers):
    paths = [f"s{folder}/{number}" for number in range(each) for folder in range(folders)]
    division = divide(list(map(Recording, paths)))
    assert (sum(division.is_held), division.speakers) == (held, speakers)


@pytest.mark.parametrize("folders", [1, 12])
def test_the_five_fifths_hold_out_each_utterance_once(folders):
    recordings = [Recording(f"s{number % folders}/{number}") for number in range(63)]
    fifths = [divide(recordings, first).is_held for first in range(5)]
    assert list(map(sum, zip(*fifths, strict=True))) == [1] * 63


def test_the_interval_tells_a_real_gap_from_chance():
    baseline = [wrong(2), wrong(4)] * 50
    assert error_gap([wrong(1), wrong(3)] * 50, baseline) == (-10, -10, -10)
    points, low, high = error_gap(baseline[::-1], baseline)
    # Each utterance differs by 20 points one way or the other, so the standard error is 2.
    assert (points, low, high) == pytest.approx((0, -3.9, 3.9), abs=0.5)


def test_tune_needs_no_test_set_and_changes_only_the_cfg(tmp_path):
    demo_project(tmp_path, CFG_N_TIED_STATES=200, CFG_FINAL_NUM_DENSITIES=8)  # It overfits.
    for path in tmp_path.glob("etc/demo_test.*"):
        path.unlink()
    cfg = tmp_path / "etc/sphinx_train.cfg"
    before = cfg.read_text()
    said = sphinxtrain(tmp_path, "tune", "--write", "--minutes", "1e-9").stdout
    assert "no time to finish with: senones, Gaussians, language weight, word penalty" in said
    assert cfg.read_text() == before

    said = sphinxtrain(tmp_path, "tune", "--write").stdout
    changed = [
        new
        for old, new in zip(before.split("\n"), cfg.read_text().split("\n"), strict=True)
        if old != new
    ]
    assert changed and all(line.strip() in said for line in changed)
    config = load_config(cfg)
    assert config.integer(SENONES.variable) * config.integer(GAUSSIANS.variable) < 1600
    assert {path.name for path in tmp_path.iterdir()} == {"etc", "wav", "tune"}
    kept, held = (
        {line.split("/")[0] for line in (tmp_path / f"tune/etc/{part}.fileids").read_text().split()}
        for part in ("kept", "held_out")
    )
    assert len(held) == 2 and kept.isdisjoint(held)


def test_a_setting_that_a_later_line_overrules_is_not_written(tmp_path):
    configure(demo_project(tmp_path), CFG_DONE="1; $CFG_N_TIED_STATES = 90")
    before = (cfg := tmp_path / "etc/sphinx_train.cfg").read_text()
    with pytest.raises(InputError, match=r"more than one place.*\$CFG_N_TIED_STATES = 105;"):
        write_settings(str(cfg), {"CFG_N_TIED_STATES": 105})
    assert cfg.read_text() == before


def test_a_language_model_that_setup_made_is_made_again_without_the_held_out_text(tmp_path):
    sources = Sources(
        *(str(DEMO / p) for p in ("wav", "etc/demo.dic", "etc/demo_train.transcription"))
    )
    set_up_from_audio(tmp_path, "demo", sources)
    said = sphinxtrain(tmp_path, "tune", "--minutes", "1e-9").stdout
    assert "senones" not in said  # So little speech gets no triphones.
    fair = tmp_path / "tune/etc/kept.lm"
    assert fair.stat().st_size < (tmp_path / "etc/demo.lm").stat().st_size
    assert str(fair) in (tmp_path / "tune/.cytrain/demo.json").read_text()
