"""NAME.html, read as a browser would: by the text of each section."""

import json
import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from html.parser import HTMLParser

import pytest

from cytrain.recipe.config import load_config
from cytrain.recipe.installation import perl_folder
from cytrain.recipe.observer import Observer
from cytrain.recipe.report.charts import likelihood_chart, round_ticks
from cytrain.recipe.runner import run_stages
from cytrain.recipe.stages import choose_stages
from projects import configure, demo_project, sphinxtrain, stopped
from support import execute

MARKUP = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self._texts, self._section = Counter(), defaultdict(list), "top"
        self.feed((folder / "demo.html").read_text("utf-8", "replace"))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self._section = dict(attributes).get("id", self._section)

    def handle_data(self, data):
        self._texts[self._section] += data.split()

    def __getitem__(self, section):
        return " ".join(self._texts[section])

    def figures(self):
        return [self[name] for name in ("likelihood", "errors", "lost", "fits", "pronunciations")]


def project(folder):
    """The first utterance has a word that is missing, and that is markup too."""
    demo_project(folder)
    path = folder / "etc/demo_train.transcription"
    path.write_text(path.read_text().replace("<s> ", f"<s> {MARKUP} ", 1))
    return folder


def run_here(folder, stages=None, observer=None, resume=False):
    config = load_config(folder / "etc/sphinx_train.cfg")
    run_stages(config, choose_stages(stages), observer or Observer(), 2, resume)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("report"))
    return folder, sphinxtrain(folder, "run").stdout


def test_the_page_agrees_with_the_runs_other_outputs(finished):
    folder, screen = finished
    page = Page(folder)
    assert "Finished" in page["top"] and not page["outcome"]
    rate, errors = re.search(r"WORD ERROR RATE: (\S+) \((\d+)/", screen).groups()
    assert f"Word error {rate} {errors} in 50 words" in page["top"]
    logs = list(folder.glob("logdir/*/*.norm.log"))
    assert page.tags["circle"] == len(logs) and page.tags["svg"] == 3
    for log in logs:
        assert f"{float(log.read_text().split()[6]):.2f}" in page["likelihood"]
    assert "a word is missing from the dictionary 1 " in page["lost"]
    for line in (folder / "model_parameters/demo.cd_cont_70/prons.txt").read_text().splitlines():
        _, share, phones = line.split(None, 2)
        assert (f"{phones} {float(share):.1%}" in page["pronunciations"]) == (share != "1")

    said = (folder / "etc/demo_train.transcription").read_text().split("\n", 1)[1].split()
    assert f" TH {said.count('THREE')} " in page["phones"]
    assert f"EITHER {said.count('EITHER')} times" in page["pronunciations"]
    last = max(folder.glob("logdir/50*/demo.2.*.bw.log")).read_text()
    rows = [line.split() for line in last.splitlines() if line.startswith("utt>")]
    fits = sorted((float(row[-2]), row[2]) for row in rows if len(row) > 10)
    assert re.findall(r"/(\w\d_\d\d) <s>", page["fits"]) == [name for _, name in fits[:10]]


def test_words_stay_text_and_nothing_is_fetched(finished):
    page = Page(finished[0])
    assert MARKUP in page["corpus"] and MARKUP in page["lost"]
    assert not page.tags.keys() & {"s", "script", "link", "img"}


def test_stages_run_one_at_a_time_give_the_same_page_and_keep_what_scripts_add(finished, tmp_path):
    configure(project(tmp_path), CFG_BIN_DIR=f"'{os.path.dirname(sys.executable)}'")
    uses = f"use lib '{perl_folder()}/scripts/lib'; use SphinxTrain::Config; use SphinxTrain::Util;"
    execute(["perl", "-e", f"{uses} Log('before <s>')"], cwd=tmp_path)
    run_here(tmp_path, "000,00,20")
    assert "out of date: 21, 30, 40, 45, 50, decode." in Page(tmp_path)["outcome"]
    execute(["perl", "-e", f"{uses} Log('after')"], cwd=tmp_path)
    execute(["perl", f"{perl_folder()}/scripts/21.multipron_align/slave_align.pl"], cwd=tmp_path)
    run_here(tmp_path, resume=True)
    page = Page(tmp_path)
    assert page.figures() == Page(finished[0]).figures() and not page["outcome"]
    assert page["scripts"].endswith("before <s> after") and page.tags["h1"] == 1

    configure(tmp_path, CFG_N_TIED_STATES=71)
    run_here(tmp_path, "45")
    assert "out of date: 00, 50, decode." in Page(tmp_path)["outcome"]
    assert "which is out of date" in Page(tmp_path)["errors"]


def test_an_interrupted_run_says_so_and_is_whole_once_resumed(finished, tmp_path):
    class Impatient(Observer):
        def detail(self, text):
            if text.startswith("pass 2 with 2"):
                assert "still going, or was killed" in Page(tmp_path)["outcome"]
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_here(project(tmp_path), observer=Impatient())
    page = Page(tmp_path)
    assert "was interrupted" in page["outcome"] and page.tags["svg"] == 3
    run_here(tmp_path, resume=True)
    assert Page(tmp_path).figures() == Page(finished[0]).figures()


def test_a_failed_run_has_its_cause_at_the_top(tmp_path):
    project(tmp_path)
    (tmp_path / "etc/demo.lm").unlink()
    cause = stopped(tmp_path, "run").removeprefix("Error: ").strip()
    assert Page(tmp_path)["outcome"].startswith(f"The run failed {cause}")

    (tmp_path / "etc/demo.dic").write_bytes(b"GO G OW\nCAF\xc9\n")
    stopped(tmp_path, "-s", "000,00", "run")
    page = Page(tmp_path)
    assert page["outcome"].startswith("The run failed stage 00: the corpus cannot be trained on")
    assert "Verifying the corpus failed" in page["stages"]
    assert "More than half of the corpus would be skipped" in page["corpus"]

    shutil.copy(tmp_path / "etc/demo.filler", tmp_path / "etc/demo.dic")
    stopped(tmp_path, "-s", "20", "run")
    assert "a word is missing from the dictionary 50 " in Page(tmp_path)["lost"]


def test_trouble_with_the_report_is_a_warning(tmp_path):
    project(tmp_path)
    (tmp_path / "demo.html").mkdir()
    (tmp_path / ".cytrain").mkdir()
    (tmp_path / ".cytrain/demo.report").write_text(json.dumps({"version": 2}))
    said = sphinxtrain(tmp_path, "-s", "000", "run").stdout
    assert "its version is 2" in said and said.count("The report is out of date") == 1
    (tmp_path / "demo.html").rmdir()
    (tmp_path / ".cytrain/demo.report").unlink()
    run_here(tmp_path, "000", resume=True)
    assert "Computing features Its figures have been lost" in Page(tmp_path)["stages"]


@pytest.mark.parametrize("values", [[-150.0], [3.0, 3.0], [-0.01, 0.02], [-158.2, 12.5]])
def test_charts_hold_their_points(values):
    ticks = round_ticks(values)
    assert ticks[0] <= min(values) and max(values) <= ticks[-1] and 2 <= len(ticks) <= 7
    chart = likelihood_chart([{"gaussians": 1, "number": 1, "per_frame": v} for v in values])
    for x, y, _ in chart.bands[0].points:
        assert chart.left < x < chart.right and chart.top <= y <= chart.bottom
