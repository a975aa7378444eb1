"""Measures what a pass on a cluster costs, and estimates large ones: python benchmarks/cluster.py

The model is ARCTIC's, split to 32 Gaussians and padded with copies to 5,000 senones. Jobs go through
the recipe's own executor to a worker process on loopback, with TLS. docs/clusters.md has the method.
"""

import logging
import pickle
import tempfile
import time
from contextlib import contextmanager
from functools import partial

from distributed import Client, LocalCluster
from workloads import ARCTIC, FRAMES_AN_HOUR, GAUSSIANS, SENONES, large_model, padded

from cytrain.features.extractor import FeatureExtractor
from cytrain.features.settings import FeatureSettings
from cytrain.formats.file_list import read_file_list
from cytrain.formats.transcripts import read_transcripts
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.cluster import parcels
from cytrain.recipe.cluster.executor import ClusterExecutor
from cytrain.recipe.observer import Observer
from cytrain.recipe.snapshots import save_snapshot
from cytrain.recipe.store import FeatureStore, Part
from cytrain.training.accumulate import Accumulator, PassSettings, empty_statistics
from cytrain.training.corpus import Folder
from cytrain.training.update import updated_model
from cytrain.trellis.search import Search

HOURS, WORKERS, CORES = (1000, 10_000), (16, 64, 256), 8
FEATURES = FeatureSettings(cmn="batch")
SETTINGS = PassSettings(
    Search(forward_beam=1e-90, backward_beam=1e-10), GAUSSIANS, variance_floor=1e-4, centred=True
)
_UTTERANCES, _JOBS, _RUNS = 400, 8, 2


def seconds(work):
    """Return the least of a few runs."""
    times = []
    for _ in range(_RUNS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def audio_cost(model):
    """Return one core's seconds for an hour whose features are read from files, and some counts."""
    stem = ARCTIC / "etc/arctic"
    lists = read_file_list(f"{stem}_train.fileids"), read_transcripts(f"{stem}_train.transcription")
    texts = list(zip(*lists, strict=True))[:_UTTERANCES]
    part = Part(FeatureStore(0), texts, Folder(str(ARCTIC / "feat"), "mfc"), FEATURES)
    lexicon = Lexicon([f"{stem}.dic", f"{stem}.filler"], model.definition.phones)
    graph_of = GraphBuilder(lexicon, GraphSettings(multipron=True)).triphone_graph
    accumulator = Accumulator(model, FeatureExtractor(FEATURES), SETTINGS)
    taken = seconds(lambda: accumulator.add(part.with_graphs(graph_of, None), 1, lambda _: None))
    return taken * _RUNS * FRAMES_AN_HOUR / accumulator.tally.frames, accumulator.statistics


class Loopback:
    advice = "the benchmark's worker has died"

    @contextmanager
    def open(self, private_folder):
        with (
            LocalCluster(
                n_workers=1,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                security=True,
                silence_logs=logging.ERROR,
            ) as cluster,
            Client(cluster, direct_to_workers=True) as client,
        ):
            yield client

    def replace_workers(self):
        pass


def give_nothing(job, threads, commit):
    commit(None)


def give_counts(statistics, job, threads, commit):
    commit(statistics)


def measure(folder):
    """Return the costs in seconds, and the bytes of a part's counts."""
    senones, model = large_model()
    hour, counts = audio_cost(model)
    for values in counts.arrays():
        if values is not counts.transitions.values:  # A large corpus reaches every senone.
            values[:] = padded(values[: len(values) // SENONES * senones], senones)
    packed, total = pickle.dumps(model), empty_statistics(model, SETTINGS)

    def on_worker():
        Accumulator(pickle.loads(packed), FeatureExtractor(FEATURES), SETTINGS)
        counts.save(f"{folder}/counts")
        counts.round_as_stored()

    def between_passes():
        updated = updated_model(model, counts)
        save_snapshot(f"{folder}/snapshot", "key", updated, {})
        parcels.pack(updated, folder)

    with ClusterExecutor(Loopback(), f"{folder}/cluster", 1, 60, Observer()) as executor:
        jobs = range(_JOBS)
        task = seconds(lambda: executor.run(give_nothing, jobs, lambda _: None)) / _JOBS
        merge = seconds(lambda: executor.run(partial(give_counts, counts), jobs, total.add)) / _JOBS
    costs = hour, seconds(on_worker), task, merge, seconds(between_passes)
    return costs, sum(4 * len(values) for values in counts.arrays())


def main():
    with tempfile.TemporaryDirectory() as folder:
        (hour, setup, task, merge, update), size = measure(folder)
    print("| cost | seconds |\n| --- | --- |")
    for name, cost in {
        "an hour of audio, on one core": hour,
        "a part, on its worker: preparing the model, saving the counts": setup,
        "a task that does nothing": task,
        f"a part's task, with moving and adding its {size / 1e6:.0f} MB of counts": merge,
        "between passes: updating, saving and sending the model": update,
    }.items():
        print(f"| {name} | {cost:.3f} |")
    print(
        f"\n| hours | workers of {CORES} cores | counting | merging | the pass |\n|{' --- |' * 5}"
    )
    for hours in HOURS:
        for workers in WORKERS:
            counting, merging = hours * hour / (workers * CORES), workers * merge
            whole = setup + counting + merging + update
            print(f"| {hours:,} | {workers} | {counting:.0f} s | {merging:.0f} s | {whole:.0f} s |")


if __name__ == "__main__":
    main()
