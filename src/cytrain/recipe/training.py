"""The one loop of expectation and maximisation, which every training stage runs."""

from __future__ import annotations

import shutil
from dataclasses import asdict, dataclass, replace
from glob import escape, glob
from typing import TYPE_CHECKING

from cytrain.features.settings import FeatureSettings
from cytrain.formats.files import read_bytes
from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.sendump import encode_sendump
from cytrain.formats.tables import Table, lifted
from cytrain.model.acoustic import CONTINUOUS, AcousticModel, ModelFiles
from cytrain.recipe.config import Config
from cytrain.recipe.convergence import Convergence
from cytrain.recipe.front_end import model_feat_params
from cytrain.recipe.passes import Corpus, Pass
from cytrain.recipe.project import Lists
from cytrain.recipe.pronunciations import PRONS, PRUNED_DICTIONARY, Pronunciations
from cytrain.recipe.report import facts
from cytrain.recipe.snapshots import load_snapshot, save_snapshot
from cytrain.recipe.store import Part
from cytrain.recipe.workspace import Workspace
from cytrain.training.accumulate import PassSettings
from cytrain.training.listing import part_of
from cytrain.training.splitting import split_model
from cytrain.training.update import updated_model
from cytrain.trellis.search import Search

if TYPE_CHECKING:
    from cytrain.adaptation.inheritance import Family

_USUAL_PASSES = 5  # At one size; only for telling the time left.
_MAX_PARTS = 10_000
_PACKED_FLOOR = 1e-7
OPTIONAL_FILES = ("feature_transform", PRONS, PRUNED_DICTIONARY)  # Of a model's folder.


@dataclass
class Plan:
    """What sets one training stage apart from the others."""

    folder: str  # For the finished model. Smaller ones on the way go beside it.
    start_folder: str | None  # For the model that the stage starts from.
    initial_folder: str  # For each model that has just been split.
    mdef: str
    lists: Lists
    parts: int
    sizes: list[int]  # Gaussians a mixture, as the logs count them; empty if they do not.
    top_n: int | None = None  # At most so many Gaussians score a frame.
    first_pass_scores_all: bool = False
    weight_floor: float = 1e-8
    transition_floor: float = 1e-4
    viterbi: bool = False
    fewest_passes: int | None = None  # If not the cfg's.
    earlier_model: str | None = None  # The folder of the last stage's.
    dictionary: str | None = None  # If not the project's.
    segments_in: str | None = None
    segments_out: str | None = None
    features: FeatureSettings | None = None  # If not the project's.
    is_plain: bool = False  # Continuous and diagonal, whatever the cfg says.
    packs_weights: bool = False
    families: list[Family] | None = None  # If senones inherit from their kin.


def parts_of(config: Config) -> int:
    return config.integer("CFG_NPART", 1, _MAX_PARTS)


def variance_smoothing(config: Config) -> float:
    """Give the weight of the prior for variances, in frames."""
    frames = config.number("CFG_VARIANCE_SMOOTHING")
    if frames < 0:
        raise config.bad_value("CFG_VARIANCE_SMOOTHING", "0 or more")
    if frames and (config.switch("CFG_FULLVAR") or config.text("CFG_HMM_TYPE") != CONTINUOUS):
        raise config.bad_value(
            "CFG_VARIANCE_SMOOTHING", "0 unless the model is continuous, without $CFG_FULLVAR"
        )
    return frames


def buffer_folders(work: Workspace) -> list[str]:
    """List the folders of counts that there are, in the order of their numbers."""
    found = glob(f"{escape(work.project.buffer_folder(1)[:-1])}[0-9]*")
    return sorted(found, key=lambda path: (len(path), path))


def packed_weights(weights: Table, parity: bool) -> dict[str, bytes]:
    """Return the file that PocketSphinx prefers to mixture_weights, by name."""
    return {
        "sendump": encode_sendump(
            Table(weights.shape, lifted(weights.values)), _PACKED_FLOOR, parity
        )
    }


def train(work: Workspace, plan: Plan, model: AcousticModel) -> None:
    """Re-estimate a model until it converges, split it, and so on; then write its folder."""
    _Trainer(work, plan, model).run()


def train_for_covariances(work: Workspace, plan: Plan, model: AcousticModel) -> GaussianCounts:
    """Train, and then count full covariances around the finished means in one more pass."""
    trainer = _Trainer(work, plan, model)
    trainer.run()
    settings = trainer.settings._replace(
        top_n=1, centred=True, full_covariances=True, diagonal_scores=True
    )
    step = Pass(work, trainer.corpus, "N", lambda _: None)
    counts = step.count(trainer.model, trainer.pronunciations.builder, settings).gaussians
    assert counts is not None
    return counts


class _Trainer:
    def __init__(self, work: Workspace, plan: Plan, model: AcousticModel) -> None:
        project, config = work.project, work.config
        self.work, self.plan, self.model = work, plan, model
        self.features = plan.features or project.feature_settings
        self.sizes = plan.sizes or [1]
        self.size_index = 0
        fewest = plan.fewest_passes
        self.unstarted = Convergence(
            config.number("CFG_CONVERGENCE_RATIO"),
            config.integer("CFG_MIN_ITERATIONS") if fewest is None else fewest,
            config.integer("CFG_MAX_ITERATIONS", 1),
        )
        self.convergence = replace(self.unstarted)
        self.parity = work.parity
        self.smoothing = variance_smoothing(config)
        self.pronunciations = Pronunciations(
            work, model.definition.phones, plan.dictionary, plan.earlier_model
        )
        search = Search(
            forward_beam=1e-90,
            backward_beam=1e-10,
            viterbi=plan.viterbi,
            keeps_best_path=bool(plan.segments_out),
            retries=project.multipron_extra("CFG_RETRY_BEAMS"),
        )
        has_triphones = len(model.definition.mdef.matrices) > len(model.definition.phones.names)
        self.settings = PassSettings(
            search,
            pronunciations=self.pronunciations.are_learned,
            fallbacks=has_triphones and project.multipron_extra("CFG_FALLBACK_PRIOR"),
            weight_floor=plan.weight_floor,
            transition_floor=plan.transition_floor,
            variance_floor=1e-4,
            full_covariances=config.switch("CFG_FULLVAR") and not plan.is_plain,
            diagonal_scores=config.switch("CFG_DIAGFULL"),
        )
        self.corpus = self._read_corpus()
        self.companions = self._companions()

    def run(self) -> None:
        work = self.work
        key = work.record.digest_of_inputs()
        if not (work.resume and self._restore(key)) and self.plan.start_folder:
            start = self.model.encode_parameters(ModelFiles.in_folder(self.plan.start_folder))
            work.write(start, product=False)
        last = None
        while True:
            while not self.convergence.is_done:
                last = self._reestimate()
                progress = {
                    "size": self.size_index,
                    "convergence": asdict(self.convergence),
                    "pronunciations": self.pronunciations.counts,
                }
                save_snapshot(work.snapshot_path, key, self.model, progress)
            if self.size_index + 1 == len(self.sizes):
                break
            self._split()
        if last:
            work.report_losses(last.tally, last.lost)
            if last.tally.rescued:
                work.observer.note(f"{last.tally.rescued} utterances needed wider beams")
        folder = self.plan.folder
        named = self.companions | self.pronunciations.files()
        if self.plan.packs_weights:
            named |= packed_weights(self.model.weights, self.parity)
        files = {f"{folder}/{name}": data for name, data in named.items()}
        optional = (f"{folder}/{name}" for name in OPTIONAL_FILES)
        work.write(
            files | self.model.encode_parameters(ModelFiles.in_folder(folder)), stale=optional
        )

    def _read_corpus(self) -> Corpus:
        work, plan, features = self.work, self.plan, self.features
        folder = work.use_listed(plan.lists.file_list, work.project.feature_folder)
        texts = self.texts = work.texts(plan.lists)
        ranges = (part_of(len(texts), part + 1, plan.parts) for part in range(plan.parts))
        parts = [Part(work.store, texts[at.start : at.stop], folder, features) for at in ranges]
        work.store.keep_only(parts)
        # Counts of parts that this stage does not have would be added up by the user's own norm.
        used = {work.project.buffer_folder(n) for n, part in enumerate(parts, 1) if len(part)}
        for stale in set(buffer_folders(work)) - used:
            shutil.rmtree(stale)
        return Corpus(parts, plan.segments_in, plan.segments_out)

    def _companions(self) -> dict[str, bytes]:
        """Return the files that make a model's parameters a whole model."""
        work, project = self.work, self.work.project
        sources = {"mdef": self.plan.mdef, "noisedict": project.filler_dictionary}
        if self.features.lda:
            sources["feature_transform"] = self.features.lda
        files = {name: read_bytes(work.use(path)) for name, path in sources.items()}
        return files | {"feat.params": model_feat_params(work, self.features)}

    def _restore(self, key: str) -> bool:
        if saved := load_snapshot(self.work.snapshot_path, key, self.model):
            self.model, progress = saved
            self.size_index = progress["size"]
            self.pronunciations.learn(progress["pronunciations"])
            self.convergence = Convergence(**progress["convergence"])
            self.work.observer.note(f"Going on after {self._label(self.convergence.passes)}")
        return saved is not None

    def _label(self, number: int) -> str:
        densities = self.model.means.shape.densities
        return f"pass {number} with {densities} Gaussian{'s' * (densities > 1)}"

    def _top_n(self, number: int) -> int:
        plan, size = self.plan, self.sizes[self.size_index]
        return size if number == 1 and plan.first_pass_scores_all else min(size, plan.top_n or size)

    def _reestimate(self) -> Pass:
        plan, number, size = self.plan, self.convergence.passes + 1, self.sizes[self.size_index]
        settings = self.settings._replace(
            top_n=self._top_n(number),
            # After a flat start or a split the old means are no good to measure variances around.
            # Nor are inherited ones, which never reach the means of their own frames.
            centred=(number > 1 or not plan.start_folder) and not plan.families,
        )
        name = f"{size}.{number}" if plan.sizes else str(number)
        step = Pass(self.work, self.corpus, name, self._advance)
        statistics = step.count(self.model, self.pronunciations.builder, settings)
        self.model = self._steadied(updated_model(self.model, statistics, parity=self.parity))
        self.pronunciations.learn(statistics.pronunciations)
        self.convergence.add(step.per_frame)
        self.work.observer.measured(
            facts.of_pass(self.model, statistics.transitions, number, step.per_frame)
            | facts.of_fits(step.worst_fits, self.texts)
        )
        self._report(name)
        return step

    def _steadied(self, plain: AcousticModel) -> AcousticModel:
        """Apply the priors that are asked for. Most runs have none, and so need no numpy."""
        model = plain
        if self.smoothing:
            from cytrain.adaptation.smoothing import smooth_variances

            model = smooth_variances(plain, self.smoothing)
        if self.plan.families:
            from cytrain.adaptation.inheritance import inherit

            model = inherit(plain, model, self.plan.families)
        return model

    def _advance(self, fraction_of_pass: float) -> None:
        costs = [2 + size**0.5 for size in self.sizes]
        passes = self.convergence.passes
        done = (passes + fraction_of_pass) / max(_USUAL_PASSES, passes + 2)
        spent = sum(costs[: self.size_index]) + done * costs[self.size_index]
        self.work.observer.advance(spent / sum(costs))

    def _report(self, name: str) -> None:
        state = self.convergence
        lines = [f"Current Overall Likelihood Per Frame = {state.likelihood:.15g}"]
        detail = f"{self._label(state.passes)}: {state.likelihood:.3f} a frame"
        if state.gain is not None:
            lines.append(f"Convergence ratio = {state.gain:.15g}")
            detail += f" ({state.gain:+.3f})"
        if state.is_done and self.size_index + 1 == len(self.sizes):
            lines.append("TRAINING COMPLETE")
        self.work.log(f"{name}.norm", *lines)
        self.work.observer.detail(detail)
        # Fewer Gaussians give a lower likelihood, whatever the data.
        is_comparable = self._top_n(state.passes) == self._top_n(state.passes - 1)
        if state.gain is not None and state.gain < 0 and is_comparable:
            self.work.warn(
                f"The likelihood fell in {self._label(state.passes)}; if by much, check the audio "
                "and the transcripts"
            )

    def _split(self) -> None:
        size, larger = self.sizes[self.size_index : self.size_index + 2]
        files = self.model.encode_parameters(ModelFiles.in_folder(f"{self.plan.folder}_{size}"))
        self.model = split_model(self.model, larger - size, self.parity)
        files |= self.model.encode_parameters(ModelFiles.in_folder(self.plan.initial_folder))
        self.work.write(files, product=False)
        self.work.log(
            f"split_gaussians.{size}.{larger - size}",
            f"INFO: Wrote {self.model.means.shape.describe()} to {self.plan.initial_folder}",
        )
        self.size_index += 1
        self.convergence = replace(self.unstarted)
